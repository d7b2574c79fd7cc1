package table_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/odelab/odelab/sciml/table"
)

func ExampleRead() {
	const file = `id,t,a,b,notes
p,2,3,,
p,0,1,5,fasting
p,1,,0,
q,7,4,4,
`
	data, err := table.Read(strings.NewReader(file), table.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(data.Variables, data.LeftOut)
	for _, s := range data.Series {
		fmt.Println(s.ID, s.Times, s.Values)
	}
	// Output:
	// [a b] [column "notes": it holds text]
	// p [0 1 2] [[1 5] [NaN 0] [3 NaN]]
	// q [7] [[4 4]]
}

func ExampleClock_ParseTimes() {
	clock := table.Clock{Dates: true}
	times, err := clock.ParseTimes("2024-02-22:2024-03-10:1w")
	if err != nil {
		log.Fatal(err)
	}
	for _, t := range times {
		fmt.Println(clock.Format(t))
	}
	// Output:
	// 2024-02-22
	// 2024-02-29
	// 2024-03-07
}
