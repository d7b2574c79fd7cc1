package table_test

import (
	"encoding/csv"
	"errors"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/odelab/odelab/sciml/table"
)

// writeName writes a prediction with name as its id and its variable, checks that both read back, and returns the cell.
func writeName(t *testing.T, name string) string {
	t.Helper()
	var out strings.Builder
	one := [][]float64{{-1.5}}
	prediction := table.Prediction{ID: name, Times: []float64{2}, Mean: one, Lower: one, Upper: one}
	err := table.WritePredictions(&out, table.Layout{Variables: []string{name}}, []table.Prediction{prediction})
	if err != nil {
		t.Fatal(err)
	}
	got := mustRead(t, out.String(), table.Options{Variable: "variable", Value: "mean"})
	if show(got.Series) != name+" [2] [[-1.5]]" || got.Variables[0] != name {
		t.Errorf("%q came back as %s of %q", name, show(got.Series), got.Variables)
	}
	records, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	if err != nil || records[1][0] != records[1][2] {
		t.Fatalf("wrote %q: %v", records, err)
	}
	return records[1][0]
}

func TestNamesStayText(t *testing.T) {
	for _, name := range []string{
		"=1+1", "+A1", "-2+3", "@SUM(A1)", `=HYPERLINK("x","y")`, "007", "1.10", "1e5", "1234567890123456", "1-2",
		"3/4", "12:30", "5%", "MAR1", "SEPT2", "1-Mar", "TRUE", "#N/A", "2024-01-31", "'007", "'=1",
	} {
		if got := writeName(t, name); got != "'"+name {
			t.Errorf("%s was written as %s", name, got)
		}
	}
	for _, name := range []string{"p", "0", "12", "132539", "s-01", "O'Neil", "'tis", "'12", "a,b", "José", "May"} {
		if got := writeName(t, name); got != name {
			t.Errorf("%s was written as %s", name, got)
		}
	}
	if got := writeName(t, "a;=1+1"); got != "a;'=1+1" {
		t.Errorf("a formula after a semicolon was written as %s", got)
	}
}

func FuzzNamesReadBack(f *testing.F) {
	f.Add("'=a;''-1")
	f.Add("007")
	f.Fuzz(func(t *testing.T, name string) {
		name = norm.NFC.String(strings.TrimSpace(strings.ReplaceAll(name, "\r", "\n"))) // as Read gives names
		if name != "" && utf8.ValidString(name) && strings.ContainsAny(writeName(t, name)[:1], "=+-@") {
			t.Errorf("%q was written as a formula", name)
		}
	})
}

func TestWriteSeries(t *testing.T) {
	const text = "id,date,'=a,b,dose\n'007,2024-01-31T00:00:00,1e-07,,5\n'007,2024-01-31T08:30:00,0.1,1700000000,5\n"
	got := mustRead(t, text, table.Options{Covariates: []string{"dose"}})
	var out strings.Builder
	if err := table.WriteSeries(&out, got.Layout, got.Series); err != nil || out.String() != text {
		t.Errorf("wrote %q: %v", out.String(), err)
	}
}

func TestWritePerSeries(t *testing.T) {
	var out strings.Builder
	err := table.WritePerSeries(&out, []string{"007", "q"}, []string{"d1", "@d"}, [][]float64{{1, -2}, {0.5, 0}})
	if err != nil || out.String() != "id,d1,'@d\n'007,1,-2\nq,0.5,0\n" {
		t.Errorf("wrote %q: %v", out.String(), err)
	}
	if table.WritePerSeries(io.Discard, []string{"p"}, []string{"d1"}, [][]float64{{1, 2}}) == nil {
		t.Error("two values were written under one name")
	}
	reader, closed := io.Pipe()
	err = errors.Join(reader.Close(), table.WritePerSeries(closed, nil, nil, nil))
	if !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("writing to a closed pipe gave %v", err)
	}
}
