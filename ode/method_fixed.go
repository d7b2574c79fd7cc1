package ode

// These methods have no error estimate, so they need [Options.StepSize] or [Options.Steps].
// The tables are in Hairer, Nørsett and Wanner, Solving Ordinary Differential Equations I, section II.1.
var (
	// Euler is the explicit Euler method, of order 1.
	Euler = &Method{Name: "Euler", Order: 1, Stages: []Stage{{}}, Weights: []float64{1}}

	// Midpoint is Runge's explicit midpoint method, of order 2.
	Midpoint = &Method{
		Name: "Midpoint", Order: 2,
		Stages:  []Stage{{}, {1. / 2, []float64{1. / 2}}},
		Weights: []float64{0, 1},
	}

	// Heun is the explicit trapezoidal rule, of order 2.
	Heun = &Method{
		Name: "Heun", Order: 2,
		Stages:  []Stage{{}, {1, []float64{1}}},
		Weights: []float64{1. / 2, 1. / 2},
	}

	// RK4 is the classical Runge-Kutta method, of order 4.
	RK4 = &Method{
		Name: "RK4", Order: 4,
		Stages:  []Stage{{}, {1. / 2, []float64{1. / 2}}, {1. / 2, []float64{0, 1. / 2}}, {1, []float64{0, 0, 1}}},
		Weights: []float64{1. / 6, 1. / 3, 1. / 3, 1. / 6},
	}

	// RK38 is Kutta's 3/8 rule, of order 4. It is what torchdiffeq calls rk4.
	RK38 = &Method{
		Name: "RK38", Order: 4,
		Stages:  []Stage{{}, {1. / 3, []float64{1. / 3}}, {2. / 3, []float64{-1. / 3, 1}}, {1, []float64{1, -1, 1}}},
		Weights: []float64{1. / 8, 3. / 8, 3. / 8, 1. / 8},
	}
)
