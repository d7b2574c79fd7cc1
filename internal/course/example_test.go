package course_test

import (
	"fmt"

	"github.com/odelab/odelab/internal/course"
)

// Course.Grade returns a report like this one.
func ExampleReport() {
	fmt.Println(&course.Report{Exercise: "double", Checks: []course.CheckResult{
		{Tests: []string{"TestDouble"}, Passed: true},
		{Tests: []string{"TestHalf"}, Output: "Half(4) = 0, want 2\x1b[2J"},
	}})
	// Output:
	// PASS TestDouble
	// FAIL TestHalf
	//     | Half(4) = 0, want 2 [2J
	// double: 1 of 2 checks passed
}
