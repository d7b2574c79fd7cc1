package course

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Report is the result of grading one notebook.
type Report struct {
	Exercise string
	Checks   []CheckResult
	Notes    []string // About the student's cells that were missing, left out or failed.
}

// CheckResult is the result of one %test cell.
type CheckResult struct {
	Tests  []string
	Passed bool
	Output string
}

// Passed returns the number of checks that passed.
func (r *Report) Passed() (count int) {
	for _, check := range r.Checks {
		if check.Passed {
			count++
		}
	}
	return count
}

// String gives a line for each check, the start of the output of those that failed, the notes and the score.
func (r *Report) String() string {
	var text strings.Builder
	for _, check := range r.Checks {
		if tests := strings.Join(check.Tests, ", "); check.Passed {
			fmt.Fprintf(&text, "PASS %s\n", tests)
		} else {
			fmt.Fprintf(&text, "FAIL %s\n%s", tests, quote(check.Output))
		}
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&text, "note: %s\n", note)
	}
	fmt.Fprintf(&text, "%s: %d of %d checks passed", r.Exercise, r.Passed(), len(r.Checks))
	return text.String()
}

// quote indents the first lines of what a student's code printed, without the characters that steer a terminal.
func quote(output string) string {
	var text strings.Builder
	lines := strings.Split(strings.TrimSpace(output), "\n")
	for _, line := range lines[:min(len(lines), 12)] {
		fmt.Fprintf(&text, "    | %.200s\n", strings.Map(func(r rune) rune {
			if !unicode.IsPrint(r) {
				return ' '
			}
			return r
		}, line))
	}
	return text.String()
}

// Grade runs the student's code in a handed-in notebook against the original checks. The package's overview says
// what that does and does not guard against.
func (c *Course) Grade(ctx context.Context, path string) (*Report, error) {
	handedIn, err := readNotebook(path)
	if err != nil {
		return nil, err
	}
	report := &Report{Exercise: handedIn.Metadata.Exercise}
	if !slices.Contains(c.Names(), report.Exercise) {
		return nil, fmt.Errorf("%s was not made from one of the exercises %q", path, c.Names())
	}
	solution, _, err := c.load(report.Exercise)
	if err != nil {
		return nil, err
	}
	merged := merge(solution, handedIn, report)
	ran, err := c.run(ctx, merged)
	if err != nil {
		return nil, err
	}
	for _, each := range ran.Cells {
		text, failure := each.printed()
		if number, isStudents := strings.CutPrefix(each.ID, studentPrefix); isStudents && failure != "" {
			report.notef("cell %s failed:\n%s", number, strings.TrimSuffix(quote(failure), "\n"))
		} else if !isStudents && each.isCheck() {
			report.Checks = append(report.Checks, CheckResult{each.tests(), passed(each), failure + text})
		}
	}
	return report, nil
}

func (r *Report) notef(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// studentPrefix starts the id of a student's cell in the merged notebook; its number in their notebook follows.
const studentPrefix = "student-"

// merge returns the solution's code cells, with the student's in place of the answers. A cell that the student added
// follows the original cell that it followed in their notebook.
func merge(solution, handedIn *notebook, report *Report) *notebook {
	original := map[string]cell{}
	for _, c := range solution.Cells {
		original[c.ID] = c
	}
	given := givenNames(solution)
	placed := map[string][]cell{} // The student's cells, by the id of the original that they replace or follow.
	present := map[string]bool{}
	place := ""
	for i, c := range handedIn.Cells {
		was, known := original[c.ID]
		if known {
			place, present[c.ID] = c.ID, true
		}
		// The student's own tests, and their copies of the checks, count for nothing.
		if !c.isCode() || known && was.isCode() && !was.isAnswer() || c.isCheck() && !was.isAnswer() {
			continue
		}
		names := c.declared()
		if k := slices.IndexFunc(names, func(name string) bool { return given[name] }); k >= 0 {
			report.notef("cell %d was left out: it redefines %s", i+1, names[k])
			continue
		}
		placed[place] = append(placed[place], codeCell(fmt.Sprint(studentPrefix, i+1), c.Source))
	}
	merged := *solution
	merged.Cells = placed[""]
	for i, c := range solution.Cells {
		if c.isAnswer() && !present[c.ID] {
			report.notef("the exercise's cell %d, an answer, is missing", i+1)
		} else if c.isCode() && !c.isAnswer() {
			merged.Cells = append(merged.Cells, codeCell(fmt.Sprint("given-", i+1), c.Source))
		}
		merged.Cells = append(merged.Cells, placed[c.ID]...)
	}
	return &merged
}

// givenNames returns the names that a student may not declare: the exercise's own, unless an answer declares them too.
func givenNames(solution *notebook) map[string]bool {
	given := map[string]bool{"TestMain": true}
	free := []string{"_", "main"}
	for _, c := range solution.Cells {
		if c.isAnswer() {
			free = append(free, c.declared()...)
		} else if c.isCode() {
			for _, name := range c.declared() {
				given[name] = true
			}
		}
	}
	for _, name := range free {
		delete(given, name)
	}
	return given
}
