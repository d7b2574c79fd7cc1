package icu

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"

	"github.com/odelab/odelab/sciml/series"
)

// ROC is a receiver operating characteristic: for each threshold on the risk, the share of survivors above it and the
// share of deaths above it.
type ROC struct {
	FalseAlarms, Detections []float64
	// AUC is the area under the curve: the chance that a death has a higher risk than a survivor, with ties as half.
	AUC float64
	// StdError is the AUC's standard error from the number of stays, by Hanley and McNeil's formula.
	StdError float64
}

// NewROC scores a risk for each stay against the stays' outcomes.
func NewROC(risks []float64, stays []series.Series) (ROC, error) {
	if len(risks) != len(stays) || slices.ContainsFunc(risks, math.IsNaN) {
		return ROC{}, fmt.Errorf("icu: each of the %d stays needs one risk, which is a number", len(stays))
	}
	var deaths, survivors float64
	died := make([]bool, len(stays))
	for i, stay := range stays {
		if died[i] = slices.Equal(stay.Labels, []float64{1}); died[i] {
			deaths++
		} else {
			survivors++
		}
	}
	if deaths == 0 || survivors == 0 {
		return ROC{}, errors.New("icu: an AUC needs both deaths and survivors among the stays")
	}
	risks = slices.Clone(risks)
	stat.SortWeightedLabeled(risks, died, nil)
	detections, falseAlarms, _ := stat.ROC(nil, risks, died, nil)
	a := integrate.Trapezoidal(falseAlarms, detections)
	variance := (a*(1-a) + (deaths-1)*(a/(2-a)-a*a) + (survivors-1)*(2*a*a/(1+a)-a*a)) / (deaths * survivors)
	return ROC{falseAlarms, detections, a, math.Sqrt(max(variance, 0))}, nil
}
