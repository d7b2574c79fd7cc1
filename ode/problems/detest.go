package problems

import (
	"fmt"
	"math"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/odelab/odelab/ode"
)

// DETEST returns the 25 non-stiff problems of Hull, Enright, Fellen and Sedgwick, "Comparing numerical methods for
// ordinary differential equations" (1972). They run from 0 to 20, in float64.
func DETEST() []Problem {
	var all []Problem
	add := func(name string, field ode.FieldWithArgs, y0 ...float64) {
		all = append(all, Problem{Name: name, Field: field, Y0: y0, End: 20})
	}
	type parts = []*Node

	add("A1", system(func(_ *Node, y parts) parts { return parts{Neg(y[0])} }), 1)
	add("A2", system(func(_ *Node, y parts) parts { return parts{DivScalar(cube(y[0]), -2)} }), 1)
	add("A3", system(func(t *Node, y parts) parts { return parts{Mul(y[0], Cos(t))} }), 1)
	add("A4", system(func(_ *Node, y parts) parts {
		return parts{Mul(DivScalar(y[0], 4), OneMinus(DivScalar(y[0], 20)))}
	}), 1)
	add("A5", system(func(t *Node, y parts) parts { return parts{Div(Sub(y[0], t), Add(y[0], t))} }), 4)

	add("B1", system(func(_ *Node, y parts) parts {
		return parts{MulScalar(Sub(y[0], Mul(y[0], y[1])), 2), Sub(Mul(y[0], y[1]), y[1])}
	}), 1, 3)
	add("B2", linear([][]float64{{-1, 1, 0}, {1, -2, 1}, {0, 1, -1}}), 2, 0, 1)
	add("B3", system(func(_ *Node, y parts) parts {
		return parts{Neg(y[0]), Sub(y[0], Square(y[1])), Square(y[1])}
	}), 1, 0, 0)
	add("B4", system(func(_ *Node, y parts) parts {
		r := Sqrt(Add(Square(y[0]), Square(y[1])))
		return parts{Neg(Add(y[1], Div(Mul(y[0], y[2]), r))), Sub(y[0], Div(Mul(y[1], y[2]), r)), Div(y[0], r)}
	}), 3, 0, 0)
	add("B5", system(func(_ *Node, y parts) parts {
		return parts{Mul(y[1], y[2]), Neg(Mul(y[0], y[2])), MulScalar(Mul(y[0], y[1]), -0.51)}
	}), 0, 1, 1)

	add("C1", chain(func(int) float64 { return 1 }), unit(10)...)
	add("C2", chain(func(i int) float64 { return float64(i + 1) }), unit(10)...)
	add("C3", diffusion(10), unit(10)...)
	add("C4", diffusion(51), unit(51)...)
	add("C5", outerPlanets, planetsAtStart...)

	for i, e := range []float64{0.1, 0.3, 0.5, 0.7, 0.9} {
		add(fmt.Sprintf("D%d", i+1), system(func(_ *Node, y parts) parts {
			pull := Neg(cube(Rsqrt(Add(Square(y[0]), Square(y[1])))))
			return parts{y[2], y[3], Mul(pull, y[0]), Mul(pull, y[1])}
		}), 1-e, 0, 0, math.Sqrt((1+e)/(1-e)))
	}

	add("E1", secondOrder(func(t, x, v *Node) *Node {
		u := Reciprocal(OnePlus(t))
		return Neg(Add(Mul(u, v), Mul(OneMinus(DivScalar(Square(u), 4)), x)))
	}), 0.671396707141803, 0.0954005144474744)
	add("E2", func(t, y *Node, _ ...*Node) *Node { return VanDerPol(t, y, ConstAs(y, 1)) }, 2, 0)
	add("E3", secondOrder(func(t, x, _ *Node) *Node {
		return Add(Sub(DivScalar(cube(x), 6), x), MulScalar(Sin(MulScalar(t, 2.78535)), 2))
	}), 0, 0)
	add("E4", secondOrder(func(_, _, v *Node) *Node { return AddScalar(MulScalar(Square(v), -0.4), 0.032) }), 30, 0)
	add("E5", secondOrder(func(t, _, v *Node) *Node { return Div(Sqrt(OnePlus(Square(v))), AddScalar(Neg(t), 25)) }), 0, 0)
	return all
}

func cube(x *Node) *Node { return Mul(x, Square(x)) }

func unit(dim int) []float64 { return append([]float64{1}, make([]float64, dim-1)...) }

// system makes a field of a function on the state's components.
func system(f func(t *Node, y []*Node) []*Node) ode.FieldWithArgs {
	return func(t, y *Node, _ ...*Node) *Node { return Concatenate(f(t, Split(y, 0, y.Shape().Dim(0))), 0) }
}

func secondOrder(acceleration func(t, x, v *Node) *Node) ode.FieldWithArgs {
	return system(func(t *Node, y []*Node) []*Node { return []*Node{y[1], acceleration(t, y[0], y[1])} })
}

func linear(matrix [][]float64) ode.FieldWithArgs {
	return func(_, y *Node, _ ...*Node) *Node { return MatMul(ConstAs(y, matrix), y) }
}

func zeroMatrix(dim int) [][]float64 {
	return slices.Collect(slices.Chunk(make([]float64, dim*dim), dim))
}

// chain is a decay chain of ten members, the last of which is stable.
func chain(rate func(member int) float64) ode.FieldWithArgs {
	matrix := zeroMatrix(10)
	for i := range 9 {
		matrix[i][i], matrix[i+1][i] = -rate(i), rate(i)
	}
	return linear(matrix)
}

func diffusion(dim int) ode.FieldWithArgs {
	matrix := zeroMatrix(dim)
	for i := range dim {
		if matrix[i][i] = -2; i > 0 {
			matrix[i][i-1], matrix[i-1][i] = 1, 1
		}
	}
	return linear(matrix)
}

// planetsAtStart holds the positions of the five outer planets about the sun, then their velocities.
var planetsAtStart = []float64{
	3.42947415189, 3.35386959711, 1.35494901715, 6.64145542550, 5.97156957878, 2.18231499728,
	11.2630437207, 14.6952576794, 6.27960525067, -30.1552268759, 1.65699966404, 1.43785752721,
	-21.1238353380, 28.4465098142, 15.3882659679,
	-0.557160570446, 0.505696783289, 0.230578543901, -0.415570776342, 0.365682722812, 0.169143213293,
	-0.325325669158, 0.189706021964, 0.0877265322780, -0.0240476254170, -0.287659532608, -0.117219543175,
	-0.176860753121, -0.216393453025, -0.0148647893090,
}

func outerPlanets(_, y *Node, _ ...*Node) *Node {
	const gravity, sun = 2.95912208286, 1.00000597682
	masses := ConstAs(y, []float64{
		0.000954786104043, 0.000285583733151, 0.0000437273164546, 0.0000517759138449, 0.00000277777777778,
	})
	halves := Split(y, 0, 2)
	positions := Reshape(halves[0], 5, 3)
	gaps := Sub(InsertAxes(positions, 0), InsertAxes(positions, 1)) // [planet, other, 3]
	// The diagonal keeps a planet's zero gap to itself from being divided by zero.
	distances := Add(ReduceSum(Square(gaps), -1), ConvertDType(Diagonal(y.Graph(), 5), y.DType()))
	fromOthers := ReduceSum(Mul(gaps, InsertAxes(Mul(InsertAxes(masses, 0), cube(Rsqrt(distances))), -1)), 1)
	toSun := Mul(positions, cube(Rsqrt(ReduceAndKeep(Square(positions), ReduceSum, -1))))
	sunsOwn := ReduceAndKeep(Mul(InsertAxes(masses, -1), toSun), ReduceSum, 0)
	acceleration := MulScalar(Sub(Sub(fromOthers, MulScalar(toSun, sun)), sunsOwn), gravity)
	return Concatenate([]*Node{halves[1], Reshape(acceleration, -1)}, 0)
}
