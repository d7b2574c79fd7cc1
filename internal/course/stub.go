package course

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"strings"
)

var (
	codeMarker     = regexp.MustCompile(`^(\s*)// (BEGIN|END) SOLUTION\s*$`)
	markdownMarker = regexp.MustCompile(`^(\s*)<!-- (BEGIN|END) SOLUTION -->\s*$`)
	stubLine       = regexp.MustCompile(`^(\s*)// STUB: ?(.*?)\s*$`)
	// A mistyped marker must be an error, or the solution would reach the students.
	nearMarker = regexp.MustCompile(`(?i)(//|/\*|<!--|#)\s*((begin|end)[\s_-]*solution|stub\s*:)`)

	testMagic = regexp.MustCompile(`(?m)^%test\b`)
	mainMagic = regexp.MustCompile(`(?m)^%(%|main\b)`)
	magicLine = regexp.MustCompile(`(?m)^[%!].*$`)
)

// stub returns the cell's source with each solution region replaced.
func (c cell) stub() (multiline, error) {
	marker, placeholder := markdownMarker, "*Your answer here.*"
	if c.isCode() {
		marker, placeholder = codeMarker, `panic("your code here")`
	}
	var kept []string
	begin, keptBefore := 0, 0 // The open region's line, or 0, and the lines kept before it.
	for i, line := range strings.Split(string(c.Source), "\n") {
		mark, stub := marker.FindStringSubmatch(line), stubLine.FindStringSubmatch(line)
		switch {
		case mark != nil && mark[2] == "BEGIN" && begin == 0:
			begin, keptBefore = i+1, len(kept)
		case mark != nil && mark[2] == "END" && begin != 0:
			if begin = 0; len(kept) == keptBefore {
				kept = append(kept, mark[1]+placeholder)
			}
		case stub != nil && begin != 0 && !nearMarker.MatchString(stub[2]):
			kept = append(kept, stub[1]+stub[2])
		case nearMarker.MatchString(line):
			return "", fmt.Errorf("line %d: misplaced or mistyped marker %q", i+1, strings.TrimSpace(line))
		case begin == 0:
			kept = append(kept, line)
		}
	}
	if begin != 0 {
		return "", fmt.Errorf("line %d: BEGIN SOLUTION has no END SOLUTION", begin)
	}
	return multiline(strings.Join(kept, "\n")), nil
}

func (c cell) hasMarker() bool { return nearMarker.MatchString(string(c.Source)) }
func (c cell) isAnswer() bool  { return c.isCode() && c.hasMarker() }
func (c cell) isCheck() bool   { return c.isCode() && testMagic.MatchString(string(c.Source)) }

// declared returns the names that a code cell declares for later cells. A method is "Type.Name".
func (c cell) declared() (names []string) {
	source := magicLine.ReplaceAllString(mainMagic.Split(string(c.Source), 2)[0], "")
	// GoNB refuses a cell with a syntax error, so what is missed after one declares nothing.
	file, _ := parser.ParseFile(token.NewFileSet(), "", "package main\n"+source, parser.SkipObjectResolution)
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.FuncDecl:
			name := node.Name.Name
			if node.Recv.NumFields() > 0 {
				name = strings.TrimPrefix(types.ExprString(node.Recv.List[0].Type), "*") + "." + name
			}
			names = append(names, name)
		case *ast.TypeSpec:
			names = append(names, node.Name.Name)
		case *ast.ValueSpec:
			for _, name := range node.Names {
				names = append(names, name.Name)
			}
		}
		return false
	})
	return names
}

// tests returns the tests that a check runs.
func (c cell) tests() (names []string) {
	for _, name := range c.declared() {
		if strings.HasPrefix(name, "Test") && name != "TestMain" && !strings.Contains(name, ".") {
			names = append(names, name)
		}
	}
	return names
}

// exerciseOf returns the student's version of a solution.
func exerciseOf(name string, solution *notebook) (*notebook, error) {
	exercise := *solution
	exercise.Cells, exercise.Metadata.Exercise = nil, name
	ids := map[string]bool{"": true}
	var hasAnswer, hasCheck bool
	for i, c := range solution.Cells {
		source, err := c.stub()
		switch {
		case err != nil:
		case ids[c.ID]:
			err = errors.New("it needs an id of its own")
		case c.isCheck() && (c.isAnswer() || len(c.tests()) == 0):
			err = errors.New("a %test cell must have a Test function, and no solution region")
		}
		if err != nil {
			return nil, fmt.Errorf("solution %s, cell %d: %w", name, i+1, err)
		}
		ids[c.ID], hasAnswer, hasCheck = true, hasAnswer || c.isAnswer(), hasCheck || c.isCheck()
		c.Source, c.Attachments = source, maps.Clone(c.Attachments)
		// A picture pasted into an answer goes with it.
		maps.DeleteFunc(c.Attachments, func(file string, _ json.RawMessage) bool {
			return !strings.Contains(string(source), "attachment:"+file)
		})
		exercise.Cells = append(exercise.Cells, c.cleared())
	}
	if !hasAnswer || !hasCheck {
		return nil, fmt.Errorf("solution %s needs a solution region in a code cell, and a %%test cell", name)
	}
	return &exercise, nil
}
