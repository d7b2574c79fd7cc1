package train

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
)

// Progress describes the step that was just taken.
type Progress struct {
	// Step and Epoch count from 1.
	Step, Epoch, Epochs int
	// Fraction is how much of the run is done, and Remaining an estimate of the time that the rest will take.
	Fraction           float64
	Elapsed, Remaining time.Duration
	// Measures are the step's own. They are zero if Failure is set, which says why the step was skipped.
	Measures
	Failure error
}

// String gives the progress in one line.
func (p Progress) String() string {
	var line strings.Builder
	fmt.Fprintf(&line, "epoch %d/%d  ", p.Epoch, p.Epochs)
	if p.Failure != nil {
		fmt.Fprintf(&line, "step skipped: %v  ", p.Failure)
	} else {
		fmt.Fprintf(&line, "loss %.5g  ", p.Loss)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Parts)) {
		fmt.Fprintf(&line, "%s %.4g  ", name, p.Parts[name])
	}
	fmt.Fprintf(&line, "%v, about %v left", p.Elapsed.Round(time.Second), p.Remaining.Round(time.Second))
	return line.String()
}

// Printer returns an [Options.OnProgress] that writes a line at each fifteenth of the run, and at least twice a minute.
func Printer(w io.Writer) func(Progress) {
	const lines, longestSilence = 15, 30 * time.Second
	var last Progress
	part := func(p Progress) int { return int(p.Fraction*lines + 1e-9) }
	return func(p Progress) {
		if part(p) > part(last) || p.Elapsed-last.Elapsed > longestSilence {
			fmt.Fprintln(w, p)
			last = p
		}
	}
}

// clock estimates the remaining time from the pace after the first step, which also compiles.
type clock struct {
	start, paceFrom time.Time
	fractionThen    float64
}

func (c *clock) progress(fraction float64) Progress {
	p := Progress{Fraction: fraction, Elapsed: time.Since(c.start)}
	if c.paceFrom.IsZero() {
		c.paceFrom, c.fractionThen = time.Now(), fraction
	} else {
		p.Remaining = time.Duration(float64(time.Since(c.paceFrom)) * (1 - fraction) / (fraction - c.fractionThen))
	}
	return p
}
