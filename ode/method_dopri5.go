package ode

// Dopri5 is the 5(4) pair of Dormand and Prince, "A family of embedded Runge-Kutta formulae" (1980), and the default.
// As in torchdiffeq and diffrax, the error weights and the quartic interpolant are Shampine's, from "Some practical
// Runge-Kutta formulas" (1986), so a tolerance means the same here as there.
var Dopri5 = &Method{
	Name: "Dopri5", Order: 5,
	Stages: []Stage{
		{},
		{1. / 5, []float64{1. / 5}},
		{3. / 10, []float64{3. / 40, 9. / 40}},
		{4. / 5, []float64{44. / 45, -56. / 15, 32. / 9}},
		{8. / 9, []float64{19372. / 6561, -25360. / 2187, 64448. / 6561, -212. / 729}},
		{1, []float64{9017. / 3168, -355. / 33, 46732. / 5247, 49. / 176, -5103. / 18656}},
	},
	Weights:    []float64{35. / 384, 0, 500. / 1113, 125. / 192, -2187. / 6784, 11. / 84},
	Error:      []float64{71. / 86400, 0, -142. / 50085, 71. / 2880, -5751. / 169600, 44. / 1575, -1. / 60},
	ErrorOrder: 5,
	Dense: [][]float64{{
		-12715105075. / 11282082432, 0, 87487479700. / 32700410799, -10690763975. / 1880347072,
		701980252875. / 199316789632, -1453857185. / 822651844, 69997945. / 29380423,
	}},
}
