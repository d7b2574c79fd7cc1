package series

import "math"

// Scale is a change of units for one variable: x becomes (x - Center) / Unit.
type Scale struct{ Center, Unit float64 }

// Apply returns x in the scale's units. NaN stays NaN.
func (s Scale) Apply(x float64) float64 { return (x - s.Center) / s.Unit }

// Undo is the inverse of Apply.
func (s Scale) Undo(x float64) float64 { return s.Center + s.Unit*x }

// Scales has a [Scale] for each entry of a row.
type Scales []Scale

// Apply returns a new row in the scales' units.
func (s Scales) Apply(row []float64) []float64 {
	scaled := make([]float64, len(row))
	for i, x := range row {
		scaled[i] = s[i].Apply(x)
	}
	return scaled
}

// Scaling holds the scales of a set's values and covariates.
type Scaling struct{ Values, Covariates Scales }

// Standardize returns the scaling that gives each variable and each covariate of set, which must be valid, a mean of
// 0 and a standard deviation of 1. One that is constant is only centred, and one never observed is left as it is.
func Standardize(set []Series) Scaling {
	values, covariates := make(moments, set[0].Dim()), make(moments, len(set[0].Covariates))
	for _, s := range set {
		covariates.add(s.Covariates)
		for _, row := range s.Values {
			values.add(row)
		}
	}
	return Scaling{values.scales(), covariates.scales()}
}

// Apply returns a copy of s with its values and covariates scaled. It shares the times and labels.
func (c Scaling) Apply(s Series) Series {
	values := make([][]float64, s.Len())
	for i, row := range s.Values {
		values[i] = c.Values.Apply(row)
	}
	s.Values, s.Covariates = values, c.Covariates.Apply(s.Covariates)
	return s
}

// moments follow Welford's method, which stays accurate where the spread is small beside the mean.
type moments []struct{ count, mean, squares float64 }

func (m moments) add(row []float64) {
	for i, x := range row {
		if !math.IsNaN(x) {
			step := x - m[i].mean
			m[i].count++
			m[i].mean += step / m[i].count
			m[i].squares += step * (x - m[i].mean)
		}
	}
}

func (m moments) scales() Scales {
	scales := make(Scales, len(m))
	for i, one := range m {
		scales[i] = Scale{one.mean, 1}
		if one.squares > 0 {
			scales[i].Unit = math.Sqrt(one.squares / one.count)
		}
	}
	return scales
}
