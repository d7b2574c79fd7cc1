package icu

import (
	"math"
	"slices"
	"strings"

	"github.com/gomlx/compute/support/xslices"

	"github.com/odelab/odelab/sciml/datasets"
	"github.com/odelab/odelab/sciml/series"
)

// Hours is the span of a stay's record, and the unit of a prepared stay's time.
const Hours = 48

// bins is the number of rows that a model reads and is trained on: one for every two hours.
const bins = 24

// extreme is the number of standard deviations at which a model's inputs are cut off.
const extreme = 3

// Partition is stays to train on, and others to score.
type Partition struct{ Train, Test []series.Series }

// Loader is [datasets.LoadPhysioNet] or [datasets.LoadPhysioNetRaw].
type Loader func(datasets.PhysioNetSet) ([]series.Series, error)

// Load returns one set to train on and one to test on. If they are the same, the stays whose RecordID is a multiple
// of 5 are the test stays, and the others train.
func Load(load Loader, training, test datasets.PhysioNetSet) (Partition, error) {
	stays, err := load(training)
	if err != nil {
		return Partition{}, err
	}
	if test != training {
		others, err := load(test)
		return Partition{stays, others}, err
	}
	return partition(stays, func(i int) bool {
		return strings.HasSuffix(stays[i].ID, "0") || strings.HasSuffix(stays[i].ID, "5")
	}), nil
}

// Fold returns one partition of a cross-validation, counted from 0. Each stay is a test stay in one of the folds.
func Fold(stays []series.Series, fold, folds int) Partition {
	return partition(stays, func(i int) bool { return i%folds == fold })
}

func partition(stays []series.Series, isTest func(i int) bool) (p Partition) {
	for i, stay := range stays {
		if isTest(i) {
			p.Test = append(p.Test, stay)
		} else {
			p.Train = append(p.Train, stay)
		}
	}
	return p
}

func (p Partition) each(change func(series.Series) series.Series) Partition {
	return Partition{xslices.Map(p.Train, change), xslices.Map(p.Test, change)}
}

// skewed has the variables with a long upper tail, and what is added to each before its logarithm is taken.
var skewed = map[string]float64{
	"ALP": 0, "ALT": 0, "AST": 0, "Bilirubin": 0.1, "BUN": 0, "Creatinine": 0, "Glucose": 0, "Lactate": 0.1, "Mg": 0,
	"PaCO2": 0, "PaO2": 0, "Platelets": 0, "TroponinI": 0.1, "TroponinT": 0.01, "Urine": 10, "WBC": 1, "Weight": 0,
}

// Prepare puts stays from [datasets.LoadPhysioNet] on the models' scale. Time runs from 0 to 1. Skewed variables
// become logarithms, and then all variables and covariates are standardised by the training stays alone.
func Prepare(p Partition) Partition {
	p = p.each(logOfSkewed)
	return p.scaled(series.Standardize(p.Train)).each(func(stay series.Series) series.Series {
		for i, c := range stay.Covariates {
			stay.Covariates[i] = min(max(c, -extreme), extreme) // A rare flag would be 30 deviations.
		}
		return stay
	})
}

func logOfSkewed(stay series.Series) series.Series {
	stay.Values = series.Rows(slices.Concat(stay.Values...), stay.Dim())
	for variable, name := range datasets.PhysioNetVariables() {
		if shift, isSkewed := skewed[name]; isSkewed {
			for _, row := range stay.Values {
				row[variable] = math.Log(row[variable] + shift)
			}
		}
	}
	return stay
}

func (p Partition) scaled(scaling series.Scaling) Partition {
	return p.each(func(stay series.Series) series.Series {
		stay = scaling.Apply(stay)
		stay.Times = slices.Clone(stay.Times)
		for i := range stay.Times {
			stay.Times[i] /= Hours
		}
		return stay
	})
}

// Bin averages each prepared stay over spans of two hours, and puts the means at their middles. A variable stays NaN
// in a span where it was not observed.
func Bin(stays []series.Series) []series.Series {
	middles := make([]float64, bins)
	for i := range middles {
		middles[i] = (float64(i) + 0.5) / bins
	}
	return xslices.Map(stays, func(stay series.Series) series.Series {
		// The margin keeps a time on the hour from being rounded into the span before it.
		return average(stay, middles, func(t float64) int { return min(int(t*bins+1e-9), bins-1) })
	})
}

// average returns the stay with a row for each of times: the mean of the observations that rowOf sends there.
func average(stay series.Series, times []float64, rowOf func(t float64) int) series.Series {
	dim := stay.Dim()
	means, counts := make([]float64, len(times)*dim), make([]float64, len(times)*dim)
	for i, values := range stay.Values {
		first := rowOf(stay.Times[i]) * dim
		for variable, v := range values {
			if !math.IsNaN(v) {
				means[first+variable] += v
				counts[first+variable]++
			}
		}
	}
	for i := range means {
		means[i] /= counts[i] // 0/0 is NaN, for not observed.
	}
	stay.Times, stay.Values = times, series.Rows(means, dim)
	return stay
}
