package ode

// Bosh3 is the 3(2) pair of Bogacki and Shampine, "A 3(2) pair of Runge-Kutta formulas" (1989).
// It is the cheapest adaptive method at loose tolerances.
var Bosh3 = &Method{
	Name: "Bosh3", Order: 3,
	Stages:     []Stage{{}, {1. / 2, []float64{1. / 2}}, {3. / 4, []float64{0, 3. / 4}}},
	Weights:    []float64{2. / 9, 1. / 3, 4. / 9},
	Error:      []float64{2./9 - 7./24, 1./3 - 1./4, 4./9 - 1./3, -1. / 8},
	ErrorOrder: 3,
}
