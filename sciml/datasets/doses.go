package datasets

import (
	"math"
	"slices"

	"github.com/odelab/odelab/sciml/series"
)

// DoseNoise is the standard deviation, in mg/L, of the Gaussian noise on the values of [Doses].
const DoseNoise = 0.2

// DoseVariables names the variables of [Doses].
func DoseVariables() []string { return []string{"drug", "metabolite"} }

// Doses returns count subjects of an invented trial. Each swallows a dose of 100, 200 or 400 mg at time 0, which is
// the one covariate. A drug and its metabolite are measured in mg/L at 8 to 16 random times in 24 hours, more often
// early on. Each variable is missing at a fifth of the times, and never both.
//
// Labels are the rates per hour of absorption, U[0.8, 2], and of conversion, U[0.15, 0.35], and the volume in litres,
// U[25, 40]. [DoseTruth] gives the values without noise.
func Doses(count int, seed uint64) []series.Series {
	return generateEach(count, seed, func(r sampler) series.Series {
		s := series.Series{
			Times:      make([]float64, 8+r.IntN(9)),
			Covariates: []float64{[]float64{100, 200, 400}[r.IntN(3)]},
			Labels:     []float64{r.between(0.8, 2), r.between(0.15, 0.35), r.between(25, 40)},
		}
		for i := range s.Times {
			s.Times[i] = math.Round(100*24*math.Pow(r.Float64(), 1.5)) / 100
		}
		slices.Sort(s.Times)
		for _, t := range s.Times {
			values := DoseTruth(s, t)
			for i := range values {
				values[i] = math.Round(1000*(values[i]+DoseNoise*r.NormFloat64())) / 1000
			}
			if missing := r.IntN(5); missing < len(values) {
				values[missing] = math.NaN()
			}
			s.Values = append(s.Values, values)
		}
		return s
	})
}

// DoseTruth returns the drug and the metabolite, without noise, of a series from [Doses] at t hours. They solve
//
//	gut' = -a gut,  drug' = a gut - c drug,  metabolite' = c drug - 0.08 metabolite
//
// from gut = dose/volume, where a and c are the rates of absorption and conversion.
func DoseTruth(s series.Series, t float64) []float64 {
	const e = 0.08 // the metabolite's rate of elimination
	a, c, start := s.Labels[0], s.Labels[1], s.Covariates[0]/s.Labels[2]
	t = max(t, 0)
	// chain is the response of a pool that empties at rate to, fed by exp(-from t).
	chain := func(from, to float64) float64 { return (math.Exp(-to*t) - math.Exp(-from*t)) / (from - to) }
	return []float64{start * a * chain(a, c), start * a * c * (chain(c, e) - chain(a, e)) / (a - c)}
}
