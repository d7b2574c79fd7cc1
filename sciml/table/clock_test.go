package table_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/odelab/odelab/sciml/table"
)

const (
	day       = 86400
	january31 = (54*365 + 13 + 30) * day // of 2024: 54 years and 13 leap days after 1970
	halfPast8 = january31 + 8.5*3600
)

func TestDates(t *testing.T) {
	for text, want := range map[string]float64{
		"2024-01-31": january31, "2024/1/31": january31, "31/01/2024": january31, "1/31/2024": january31,
		"31.01.2024": january31, "1/31/24": january31, "31 JAN 2024": january31, "31-Jan-24": january31,
		"January 31, 2024": january31, "20240131": january31, "2024-02": january31 + day, "1969-12-31": -day,
		"2024-01-31 08:30": halfPast8, "2024-01-31T08:30:00.25": halfPast8 + 0.25, "1/31/2024 8:30 AM": halfPast8,
		"2024-01-31T08:30:00Z": halfPast8, "2024-01-31 10:30:00+02:00": halfPast8, "20240131083000": halfPast8,
	} {
		got := mustRead(t, fmt.Sprintf("when,a\n%q,1\n", text), table.Options{Time: "when"})
		if got.Series[0].Times[0] != want || !got.Clock.Dates {
			t.Errorf("%s: got %f, want %f", text, got.Series[0].Times[0], want)
		}
		if back, err := got.Clock.Parse(got.Clock.Format(want)); back != want {
			t.Errorf("%s: written as %s, which reads as %f: %v", text, got.Clock.Format(want), back, err)
		}
	}
}

func TestDateAndTimeInTwoColumns(t *testing.T) {
	const text = "Date,Time,a\n31/01/2024,8:30,1\n31/01/2024,00:00,2\n"
	first := mustRead(t, text, table.Options{})
	for _, got := range []*table.Table{first, mustRead(t, text, table.Options{Like: &first.Layout})} {
		if times := got.Series[0].Times; !slices.Equal(times, []float64{january31, halfPast8}) || got.LeftOut != nil {
			t.Errorf("got %f, and left out %v", times, got.LeftOut)
		}
	}
}

func TestDateOrder(t *testing.T) {
	const doubtful = "date,a\n01/02/1970,1\n"
	for _, c := range []struct {
		text  string
		order table.DateOrder
		want  float64
	}{
		{doubtful, table.DayFirst, 31 * day}, {doubtful, table.MonthFirst, day},
		{doubtful + "13/02/1970,2\n", "", 31 * day}, {doubtful + "02/13/1970,2\n", "", day},
	} {
		if got := mustRead(t, c.text, table.Options{DateOrder: c.order}).Series[0].Times[0]; got != c.want {
			t.Errorf("%q in order %q: got %v, want %v", c.text, c.order, got, c.want)
		}
	}
}

func TestClockKeepsTheFilesZone(t *testing.T) {
	clock := mustRead(t, "t,a\n2024-01-31T10:00+02:00,1\n2024-01-01T10:00+01:00,2\n", table.Options{}).Clock
	got, err := clock.Parse("2024-01-31 10:30")
	if got != halfPast8 || clock.Format(got) != "2024-01-31T10:30:00+02:00" {
		t.Errorf("got %f, written as %s: %v", got, clock.Format(got), err)
	}
}

func TestParseTimes(t *testing.T) {
	numbers, dates := table.Clock{}, table.Clock{Dates: true}
	for _, c := range []struct {
		parse func(string) ([]float64, error)
		text  string
		want  []float64
		err   error
	}{
		{numbers.ParseTimes, "2, 0,0.5,2", []float64{0, 0.5, 2}, nil},
		{numbers.ParseTimes, "-0.1:0.3:0.1", []float64{-0.1, 0, 0.1, 0.2, 0.3}, nil},
		{numbers.ParseTimes, "1:0:-0.4,9", []float64{0.2, 0.6, 1, 9}, nil},
		{dates.ParseTimes, "1970-01-02:1970-01-04:1d", []float64{day, 2 * day, 3 * day}, nil},
		{dates.ParseTimes, "1970-01-01T01:00:1970-01-01T02:00:00:30min", []float64{3600, 5400, 7200}, nil},
		{dates.ParseSpans, "0:2h:1h,1d12h,1w", []float64{0, 3600, 7200, 1.5 * day, 7 * day}, nil},
		{numbers.ParseTimes, "", nil, table.ErrValue},
		{numbers.ParseTimes, "nan", nil, table.ErrValue},
		{numbers.ParseTimes, "0:1", nil, table.ErrValue},
		{numbers.ParseTimes, "0:1:0", nil, table.ErrValue},
		{numbers.ParseTimes, "1:0:1", nil, table.ErrValue},
		{numbers.ParseTimes, "0:1e300:1e-300", nil, table.ErrTooLarge},
		{numbers.ParseTimes, "2024-01-31", nil, table.ErrValue},
		{numbers.ParseSpans, "2h", nil, table.ErrValue},
		{dates.ParseTimes, "5", nil, table.ErrValue},
		{dates.ParseTimes, "01/02/2024", nil, table.ErrAmbiguous},
		{dates.ParseSpans, "5", nil, table.ErrValue},
		{dates.ParseSpans, "3mo", nil, table.ErrValue},
	} {
		if got, err := c.parse(c.text); !slices.Equal(got, c.want) || !errors.Is(err, c.err) {
			t.Errorf("%q: got %v, %v; want %v, %v", c.text, got, err, c.want, c.err)
		}
	}
}

func FuzzParseTimes(f *testing.F) {
	f.Add("0:1:0.25,7", false)
	f.Add("2024-01-01T08:00:2024-01-02:6h", true)
	f.Add("1d12h", true)
	f.Fuzz(func(t *testing.T, text string, dates bool) {
		clock := table.Clock{Dates: dates}
		for _, parse := range []func(string) ([]float64, error){clock.ParseTimes, clock.ParseSpans} {
			if got, err := parse(text); err == nil && (len(got) == 0 || !slices.IsSorted(got)) {
				t.Fatalf("got %v", got)
			}
		}
	})
}

func TestSpans(t *testing.T) {
	if got := table.AddSpan(0.1, 0.2); got != 0.3 {
		t.Errorf("0.2 after 0.1 is %v", got)
	}
	dates := table.Clock{Dates: true}
	for want, got := range map[string]string{
		"23.9": table.Clock{}.FormatSpan(23.94), "30s": dates.FormatSpan(30), "1.5d": dates.FormatSpan(36 * 3600),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
