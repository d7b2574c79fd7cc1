package course

import (
	"slices"
	"strings"
	"testing"
)

const (
	begin, end = "// BEGIN SOLUTION\n", "// END SOLUTION\n"
	answer     = "func Double(x int) int {\n\t" + begin + "\treturn x + x\n\t// STUB: return 0\n\t" + end + "}"
)

func TestStub(t *testing.T) {
	for _, c := range []struct{ kind, source, want string }{
		{"code", answer, "func Double(x int) int {\n\treturn 0\n}"},
		{"code", "a\n  " + begin + "x\n  " + end + begin + "// STUB: b\ny\n// STUB: c\n" + end,
			"a\n  panic(\"your code here\")\nb\nc\n"},
		{"code", "// BEGIN SOLUTION\r\nx\r\n// STUB: y\r\n// END SOLUTION\r\n", "y\n"},
		{"markdown", "Why?\n<!-- BEGIN SOLUTION -->\nBecause.\n<!-- END SOLUTION -->", "Why?\n*Your answer here.*"},
	} {
		if got, err := (cell{Type: c.kind, Source: multiline(c.source)}).stub(); err != nil || string(got) != c.want {
			t.Errorf("%q gave %q, %v; want %q", c.source, got, err, c.want)
		}
	}
}

func TestBadMarkersAreErrors(t *testing.T) {
	for _, source := range []string{
		begin + "x", end, begin + begin + end + end, "// STUB: x", "//BEGIN SOLUTION\nx\n//END SOLUTION",
		"// begin solution\nx\n// end solution", "x " + begin + "y " + end, "<!-- BEGIN SOLUTION -->",
	} {
		if got, err := codeCell("a", multiline(source)).stub(); err == nil || !strings.Contains(err.Error(), "line ") {
			t.Errorf("%q gave %q, %v", source, got, err)
		}
	}
}

func TestDeclared(t *testing.T) {
	source := "%test\nimport \"fmt\"\nconst (a = 1; b)\ntype T int\nfunc (t *T) M() { var local int }\n!ls\n%%\nvar c int"
	if got, want := codeCell("a", multiline(source)).declared(), []string{"a", "b", "T", "T.M"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzStub(f *testing.F) {
	f.Add(answer)
	f.Add("%test\nfunc () Test(")
	f.Fuzz(func(t *testing.T, source string) {
		c := codeCell("a", multiline(source))
		c.declared()
		once, err := c.stub()
		if err != nil {
			return
		}
		if twice, err := codeCell("a", once).stub(); err != nil || twice != once {
			t.Errorf("the stub %q still has markers: %v", once, err)
		}
	})
}
