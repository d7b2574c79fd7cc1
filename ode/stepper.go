package ode

import (
	"slices"

	"github.com/gomlx/compute/dtypes"
	. "github.com/gomlx/gomlx/core/graph"

	"github.com/odelab/odelab/ode/loop"
)

// running is the status of a group that has neither finished nor failed.
const running Status = -1

// state is what one attempted step passes to the next. Fields that a solve has no use for are nil.
type state struct {
	y, slope           *Node // [groups, width]
	at                 *Node // the offset of y
	status             *Node
	accepted, rejected *Node
	interval           *Node // see clock.intervalAt

	size     *Node    // of the next adaptive step
	logError [2]*Node // of the last two accepted steps, for PID control
	grid     *Node    // the number of fixed grid points passed
}

func (s *state) vars() loop.Vars {
	vars := loop.Vars{
		&s.y, &s.slope, &s.at, &s.status, &s.accepted, &s.rejected, &s.interval,
		&s.size, &s.logError[0], &s.logError[1], &s.grid,
	}
	return slices.DeleteFunc(vars, func(v **Node) bool { return *v == nil })
}

func (s *state) is(status Status) *Node { return Equal(s.status, int32Of(s.status, int(status))) }

// settle gives a status to the running groups where cond holds.
func (s *state) settle(cond *Node, status Status) {
	s.status = Where(And(cond, s.is(running)), int32Of(cond, int(status)), s.status)
}

// controller chooses the steps.
type controller interface {
	// begin sets the controller's part of the first state.
	begin(s *stepper)
	// propose returns the offset at which the next step would end, and by how much it may be stretched to a stop.
	propose(s *stepper) (end, slack *Node)
	// judge returns the groups whose step stands, and prepares the next proposal.
	judge(s *stepper, step *step) (accepted *Node)
}

// stepper advances every group by one attempted Runge-Kutta step at a time.
type stepper struct {
	Options
	*clock
	state
	control controller
	field   Field // on [groups, 1] and [groups, width]
	// norm reduces scaled errors, [groups, width], to float64 [groups, 1].
	norm func(*Node) *Node
	// last is the latest attempt.
	last *step
}

// step is one Runge-Kutta step of every group.
type step struct {
	from, length   *Node   // offsets
	y, next, slope *Node   // slope is the field at next
	increments     []*Node // every slope, times the signed step size
	// Set by stepper.attempt.
	isActive, isFinite, isAccepted, wasCut *Node
}

func newStepper(o Options, c *clock, field Field, y0 *Node) *stepper {
	s := &stepper{Options: o, clock: c, field: field, norm: rms, control: adaptive{}}
	if o.isFixed() {
		s.control = newGrid(o, c)
	}
	s.y, s.at = y0, ZerosLike(c.span)
	s.accepted, s.rejected, s.status = counters(y0), counters(y0), AddScalar(counters(y0), int(running))
	s.interval = c.indexAt(s.at)
	s.slope = field(c.timeAt(s.at, c.intervalAt(s.interval).window), y0)
	s.settle(IsNonNegative(c.badIndex), BadTimes)
	s.settle(Not(rowsAreFinite(y0)), NonFinite)
	s.settle(IsZero(c.span), Success)
	s.settle(Not(rowsAreFinite(s.slope)), NonFinite)
	return s
}

func (s *stepper) isRunning() *Node { return LogicalAny(s.is(running)) }

// take builds the step of the given length from y, whose slope is given.
func (s *stepper) take(from, length, y, slope *Node, w window) *step {
	f := func(fraction float64, y *Node) *Node {
		return s.field(StopGradient(s.timeAt(Add(from, MulScalar(length, fraction)), w)), y)
	}
	if s.stops != nil && s.stops.hasJumps {
		slope = f(0, y) // The last step's may be from the other side of a jump.
	}
	h := ConvertDType(Mul(length, s.direction), y.DType())
	if h.Shape().Size() == 1 {
		h = StopGradient(Reshape(h))
	} else {
		h = StopGradient(BroadcastToShape(h, y.Shape()))
	}
	st := &step{from: from, length: length, y: y}
	st.next, st.increments = s.Method.advance(f, y, slope, h)
	st.slope = f(1, st.next)
	st.increments = runStages(s.Method.DenseStages, f, y, h, append(st.increments, Mul(h, st.slope)))
	return st
}

// attempt tries one step in every running group, and returns whether any was accepted.
func (s *stepper) attempt() *Node {
	isActive, in := s.is(running), s.intervalAt(s.interval)
	end, slack := s.control.propose(s)
	wasCut := GreaterOrEqual(Add(end, slack), in.end)
	end = Where(isActive, Where(wasCut, in.end, end), s.at)

	st := s.take(s.at, Sub(end, s.at), s.y, s.slope, in.window)
	st.isActive, st.wasCut, st.isFinite = isActive, wasCut, s.isFinite(st)
	st.isAccepted = s.control.judge(s, st)
	s.last = st

	s.y, s.slope = Where(st.isAccepted, st.next, s.y), Where(st.isAccepted, st.slope, s.slope)
	s.at = Where(st.isAccepted, end, s.at)
	s.accepted = increment(s.accepted, st.isAccepted)
	s.rejected = increment(s.rejected, And(isActive, Not(st.isAccepted)))
	s.settle(GreaterOrEqual(s.at, s.span), Success)
	s.settle(GreaterOrEqual(Add(s.accepted, s.rejected), int32Of(s.at, s.MaxSteps)), TooManySteps)
	if s.stops != nil {
		s.interval = Add(s.interval, Where(And(st.isAccepted, And(wasCut, s.is(running))),
			ConvertDType(s.direction, dtypes.Int32), int32Of(s.at, 0)))
	}
	return LogicalAny(st.isAccepted)
}

// isFinite checks the new state, and the slopes that it does not already contain.
func (s *stepper) isFinite(st *step) *Node {
	sum := st.next
	for i, term := range st.increments {
		if i >= len(s.Method.Weights) || s.Method.Weights[i] == 0 {
			sum = Add(sum, term)
		}
	}
	return rowsAreFinite(sum)
}

// evaluations counts each group's evaluations of the field.
func (s *stepper) evaluations() *Node {
	initial, perStep := 1, s.Method.slopes()-1
	if !s.isFixed() && s.FirstStep == 0 {
		initial++
	}
	if s.stops != nil && s.stops.hasJumps {
		perStep++
	}
	attempts := ConvertDType(Add(s.accepted, s.rejected), dtypes.Float64)
	return AddScalar(MulScalar(attempts, perStep), initial)
}
