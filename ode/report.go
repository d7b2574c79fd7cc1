package ode

import (
	"errors"
	"fmt"
	"math"

	"github.com/gomlx/compute/dtypes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
)

// Status is how a sample's solve ended. A status is an error too, so errors.Is(err, ode.TooManySteps) works.
type Status int

const (
	// Success means that the last output time was reached.
	Success Status = iota
	// Stopped means that [Options.Event] ended the solve. It is not a failure.
	Stopped
	// TooManySteps means that [Options.MaxSteps] was used up.
	TooManySteps
	// StepTooSmall means that the tolerance needs a step below [Options.MinStep], or below what float64 resolves.
	StepTooSmall
	// NonFinite means that the initial state or the field is NaN or infinite, and no smaller step avoids it.
	NonFinite
	// BadTimes means that the times are not finite, or not in order.
	BadTimes
	// AdjointFailed means that the solve succeeded, but could not be run backward for its gradient, which is NaN.
	AdjointFailed
)

// Failed reports whether the status is a failure.
func (s Status) Failed() bool { return s != Success && s != Stopped }

func (s Status) Error() string {
	names := [...]string{
		"success", "stopped by the event", "too many steps", "step size too small", "non-finite value",
		"times out of order", "the adjoint solve failed",
	}
	if s < 0 || int(s) >= len(names) {
		return fmt.Sprintf("status %d", int(s))
	}
	return names[s]
}

// Stats describe one sample's solve.
type Stats struct {
	Status Status
	// Time is how far the solve got, and StepSize the size of its next adaptive step.
	Time, StepSize float64
	// Magnitude is the largest |y| at that time.
	Magnitude float64
	// Accepted and Rejected count the steps.
	Accepted, Rejected int
	// Evaluations counts the forward solve's evaluations of the field.
	Evaluations int
	// BadIndex is the index of the offending time, where the status is [BadTimes].
	BadIndex int
}

// Error is a failed solve. It wraps its [Status].
type Error struct {
	// Sample is the row of the batch that failed. It is 0 for one system, and for a joint solve.
	Sample int
	Stats
	// Others is how many more samples failed.
	Others int
}

func (e *Error) Unwrap() error { return e.Status }

func (e *Error) Error() string {
	who := fmt.Sprintf("ode: sample %d", e.Sample)
	if e.Others > 0 {
		who += fmt.Sprintf(" (and %d more)", e.Others)
	}
	var advice string
	switch e.Status {
	case BadTimes:
		return fmt.Sprintf("%s: the time at index %d is out of order or not finite; "+
			"times must run one way from the start, and may repeat", who, e.BadIndex)
	case AdjointFailed:
		return fmt.Sprintf("%s: the forward solve succeeded, but the adjoint could not retrace it at t = %.6g; "+
			"damped or chaotic systems cannot be run backward, so use ode.ThroughSteps", who, e.Time)
	case TooManySteps:
		advice = "the system may be stiff, which keeps an explicit method's steps small at any tolerance; " +
			"rescale it or use an implicit solver, or raise MaxSteps if the span is just long"
	case StepTooSmall:
		advice = "the solution probably blows up here, or the field jumps; " +
			"end the solve earlier, declare JumpTimes, or loosen the tolerances or MinStep"
	default:
		advice = "the state, the field or the event is NaN or infinite; check the initial state, the parameters " +
			"(a diverged optimiser leaves NaN) and the field's domain, and with fixed steps try smaller ones"
	}
	return fmt.Sprintf("%s: %v at t = %.6g (step size %.3g, |y| = %.3g, %d steps accepted and %d rejected): %s",
		who, e.Status, e.Time, e.StepSize, e.Magnitude, e.Accepted, e.Rejected, advice)
}

// report holds the fields of Stats, each as float64 [groups, 1].
type report [reportColumns]*Node

const (
	statusColumn = iota
	timeColumn
	stepSizeColumn
	magnitudeColumn
	acceptedColumn
	rejectedColumn
	evaluationsColumn
	badIndexColumn
	reportColumns
)

func newReport(s *stepper) report {
	size := s.size
	if size == nil {
		size = Div(s.at, MaxScalar(ConvertDType(s.accepted, dtypes.Float64), 1))
	}
	magnitude := Where(LogicalAny(IsNaN(s.y), 1), constLike(s.y, math.NaN()), ReduceMax(Abs(s.y), 1))
	r := report{
		s.status, s.timeAt(s.at, s.bounds), size, InsertAxes(magnitude, -1),
		s.accepted, s.rejected, s.evaluations(), s.badIndex,
	}
	for i, column := range r {
		r[i] = ConvertDType(column, dtypes.Float64)
	}
	return r
}

func (r *report) setStatus(where *Node, status Status) {
	r[statusColumn] = Where(where, constLike(r[statusColumn], float64(status)), r[statusColumn])
}

func (r *report) addEventSearch(fired, isLost, evaluations *Node) {
	r.setStatus(fired, Stopped)
	r.setStatus(isLost, NonFinite)
	r[evaluationsColumn] = Add(r[evaluationsColumn], evaluations)
}

// addAdjointFailure marks the groups whose time is not NaN, unless they have failed already.
func (r *report) addAdjointFailure(time *Node) {
	if time.Function() != r[timeColumn].Function() {
		return // The gradient is taken inside a loop, from which only its NaN can get out.
	}
	failed := And(Not(IsNaN(time)), LessOrEqual(r[statusColumn], constLike(time, float64(Stopped))))
	r.setStatus(failed, AdjointFailed)
	r[timeColumn] = Where(failed, time, r[timeColumn])
}

// Report returns each sample's status and statistics as one tensor. Return it from the graph, and pass its value to
// [Check] or [ReadStats]. Called after the gradient is taken, it covers the adjoint solve too.
func (s *Solution) Report() *Node { return StopGradient(Concatenate(s.report[:], 1)) }

// Check returns an [*Error] for the first sample that failed, or nil. Report is the value of [Solution.Report].
func Check(report *tensors.Tensor) error {
	_, err := ReadStats(report)
	return err
}

// ReadStats returns each sample's statistics, and what [Check] returns.
func ReadStats(report *tensors.Tensor) ([]Stats, error) {
	if shape := report.Shape(); shape.Rank() != 2 || shape.Dim(1) != reportColumns || shape.DType != dtypes.Float64 {
		return nil, errors.New("ode: this tensor is not the value of Solution.Report")
	}
	flat, err := tensors.CopyFlatData[float64](report)
	if err != nil {
		return nil, err
	}
	all := make([]Stats, report.Shape().Dim(0))
	var failure *Error
	for i := range all {
		row := flat[i*reportColumns:]
		all[i] = Stats{
			Status: Status(row[statusColumn]), Time: row[timeColumn], StepSize: row[stepSizeColumn],
			Magnitude: row[magnitudeColumn], Accepted: int(row[acceptedColumn]), Rejected: int(row[rejectedColumn]),
			Evaluations: int(row[evaluationsColumn]), BadIndex: int(row[badIndexColumn]),
		}
		switch {
		case !all[i].Status.Failed():
		case failure == nil:
			failure = &Error{Sample: i, Stats: all[i]}
		default:
			failure.Others++
		}
	}
	if failure != nil {
		return all, failure
	}
	return all, nil
}
