package course

import (
	"archive/zip"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	given     = "const want = 4"
	checkCode = "%test\nfunc TestDouble(t *testing.T) { if Double(2) != want { t.Fail() } }"
)

var (
	pass       = []output{{Type: "stream", Text: "--- PASS: TestDouble (0.00s)\n"}}
	fail       = []output{{Type: "stream", Text: "--- FAIL: TestDouble (0s)\n"}, {Type: "error", Error: "exit status 1"}}
	noCompile  = []output{{Type: "error", Error: "./main.go:7:23: undefined: y"}}
	earlyExit  = []output{{Type: "stream", Text: "PASS\n"}}
	initPanics = []output{{Type: "error", Error: "exit status 2"}}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func save(t *testing.T, path, exercise string, cells ...cell) {
	t.Helper()
	n := notebook{Format: 4, FormatMinor: 5, Cells: cells}
	n.Metadata.Exercise = exercise
	data, err := encodeJSON(n)
	must(t, err)
	must(t, writeFile(path, data))
}

// newCourse returns a course with one solution, "double", which has been run and has the word "secret" in its output
// and in a written answer's picture.
func newCourse(t *testing.T) *Course {
	c := New(t.TempDir())
	solved := codeCell("answer", answer)
	solved.Outputs = []output{{Type: "stream", Text: "secret"}}
	save(t, c.path(solutionsDir, "double"), "", codeCell("given", given), solved, codeCell("check", checkCode), cell{
		Type: "markdown", ID: "why", Metadata: []byte("{}"),
		Attachments: map[string]json.RawMessage{"secret.png": []byte("{}")},
		Source:      "<!-- BEGIN SOLUTION -->\n![](attachment:secret.png)\n<!-- END SOLUTION -->",
	})
	return c
}

// runAs stands in for the kernel: in each run, the checks get the next of the given outputs.
func runAs(c *Course, outputs ...[]output) (sources *[]string) {
	sources = new([]string)
	c.run = func(_ context.Context, n *notebook) (*notebook, error) {
		for i, each := range n.Cells {
			if *sources = append(*sources, string(each.Source)); each.isCheck() {
				n.Cells[i].Outputs = outputs[0]
			}
		}
		outputs = outputs[1:]
		return n, nil
	}
	return sources
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func wantNoSolution(t *testing.T, data []byte) {
	t.Helper()
	if text := string(data); !strings.Contains(text, "return 0") || strings.Contains(text, "x + x") ||
		strings.Contains(text, "secret") {
		t.Errorf("not the student's version:\n%s", text)
	}
}

func TestGenerateAndCheckCurrent(t *testing.T) {
	c := newCourse(t)
	wantError(t, c.CheckCurrent(), "missing or out of date")
	must(t, c.Generate())
	must(t, c.CheckCurrent())
	data, err := os.ReadFile(c.path(exercisesDir, "double"))
	must(t, err)
	wantNoSolution(t, data)

	solution := c.path(solutionsDir, "double")
	save(t, solution, "", codeCell("answer", answer), codeCell("check", checkCode))
	wantError(t, c.CheckCurrent(), "missing or out of date")
	save(t, solution, "", codeCell("answer", answer))
	wantError(t, c.Generate(), "a %test cell")
	save(t, solution, "", codeCell("answer", answer), codeCell("answer", checkCode))
	wantError(t, c.Generate(), "cell 2: it needs an id")
	must(t, os.Remove(solution))
	wantError(t, c.CheckCurrent(), "has no solution")
}

func TestCheck(t *testing.T) {
	c := newCourse(t)
	runAs(c, pass, fail)
	must(t, c.Check(t.Context(), "double"))
	for _, bad := range []struct {
		solution, stubs []output
		want            string
	}{
		{fail, fail, "solution double fails in cell 3"},
		{earlyExit, fail, "solution double fails in cell 3"},
		{pass, pass, "no test in cell 3 fails"},
		{pass, initPanics, "no test in cell 3 fails"},
		{pass, noCompile, "does not compile"},
	} {
		runAs(c, bad.solution, bad.stubs)
		wantError(t, c.Check(t.Context(), "double"), bad.want)
	}
}

func TestGradeUsesTheOriginalChecks(t *testing.T) {
	const mine, helper = "func Double(x int) int { return helper }", "var helper = 5"
	c := newCourse(t)
	file := filepath.Join(t.TempDir(), "renamed.ipynb")
	for name, tampered := range map[string][]cell{
		"deleted":   nil,
		"emptied":   {codeCell("check", "%test\nfunc TestDouble(t *testing.T) {}")},
		"copied":    {codeCell("copy", "%test\nfunc TestDouble(t *testing.T) {}")},
		"redefined": {codeCell("new", "const want = 5")},
		"TestMain":  {codeCell("new", "func TestMain(m *testing.M) {}")},
	} {
		cells := []cell{codeCell("given", "const want = 5"), codeCell("added", helper), codeCell("answer", mine)}
		save(t, file, "double", append(cells, tampered...)...)
		sources := runAs(c, fail)
		report, err := c.Grade(t.Context(), file)
		must(t, err)
		if !slices.Equal(*sources, []string{given, helper, mine, checkCode}) {
			t.Errorf("%s: ran %q", name, *sources)
		}
		if len(report.Checks) != 1 || report.Passed() != 0 {
			t.Errorf("%s: %v", name, report)
		}
	}

	save(t, file, "double")
	sources := runAs(c, noCompile)
	report, err := c.Grade(t.Context(), file)
	must(t, err)
	if !slices.Equal(*sources, []string{given, checkCode}) || !strings.Contains(report.String(), "is missing") {
		t.Errorf("an empty notebook ran %q: %v", *sources, report)
	}
	save(t, file, "../solutions/double")
	_, err = c.Grade(t.Context(), file)
	wantError(t, err, "not made from one of the exercises")
	must(t, writeFile(file, []byte("<html>")))
	_, err = c.Grade(t.Context(), file)
	wantError(t, err, "not a notebook")
}

func TestBundleHasNoSolutions(t *testing.T) {
	c := newCourse(t)
	git := func(args ...string) {
		must(t, exec.CommandContext(t.Context(), "git", append([]string{"-C", c.root}, args...)...).Run())
	}
	must(t, writeFile(filepath.Join(c.root, "Makefile"), nil))
	save(t, c.path(exercisesDir, "double"), "double", codeCell("answer", "secret: the instructor's own attempt"))
	git("init")
	git("add", ".")
	must(t, writeFile(filepath.Join(c.root, "marks.csv"), nil))

	path := filepath.Join(t.TempDir(), "bundle.zip")
	must(t, c.Bundle(t.Context(), path))
	archive, err := zip.OpenReader(path)
	must(t, err)
	defer archive.Close()
	if len(archive.File) != 2 || archive.File[0].Name != "odelab/Makefile" {
		t.Errorf("got %d files, want the Makefile and the exercise", len(archive.File))
	}
	data, err := fs.ReadFile(archive, "odelab/notebooks/exercises/double.ipynb")
	must(t, err)
	wantNoSolution(t, data)

	save(t, c.path("notebooks", "copy"), "", codeCell("answer", answer))
	git("add", ".")
	wantError(t, c.Bundle(t.Context(), path), "has a solution marker")
}
