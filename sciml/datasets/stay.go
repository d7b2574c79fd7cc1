package datasets

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/odelab/odelab/sciml/series"
)

// A quantity has wide limits, outside which a value is a slip, a loose sensor or -1, the code for unknown.
type quantity struct {
	name      string
	low, high float64
}

func (q quantity) admits(value float64) bool { return q.low <= value && value <= q.high }

var bodyWeight = quantity{"Weight", 20, 400}

var icuVariables = []quantity{
	{"Albumin", 0.1, 10}, {"ALP", 1, 1e4}, {"ALT", 1, 1e5}, {"AST", 1, 1e5}, {"Bilirubin", 0, 100}, {"BUN", 1, 400},
	{"Cholesterol", 1, 2000}, {"Creatinine", 0.05, 50}, {"DiasABP", 1, 300}, {"FiO2", 0.2, 1}, {"GCS", 3, 15},
	{"Glucose", 1, 3000}, {"HCO3", 1, 80}, {"HCT", 1, 80}, {"HR", 1, 350}, {"K", 1, 15}, {"Lactate", 0, 50},
	{"Mg", 0.1, 30}, {"MAP", 1, 350}, {"MechVent", 0, 1}, {"Na", 80, 220}, {"NIDiasABP", 1, 300}, {"NIMAP", 1, 350},
	{"NISysABP", 1, 400}, {"PaCO2", 5, 250}, {"PaO2", 10, 800}, {"pH", 6.3, 8}, {"Platelets", 1, 3000},
	{"RespRate", 0, 150}, {"SaO2", 1, 100}, {"SysABP", 1, 400}, {"Temp", 20, 45}, {"TroponinI", 0, 1000},
	{"TroponinT", 0, 100}, {"Urine", 0, 20000}, {"WBC", 0, 1000}, bodyWeight,
}

// icuDescriptors are recorded at admission. An unknown one takes a fixed typical value, which, unlike a mean, carries
// nothing over from other stays.
var icuDescriptors = []struct {
	quantity
	typical float64
}{{quantity{"Age", 0, 120}, 65}, {quantity{"Gender", 0, 1}, 0.5}, {quantity{"Height", 100, 250}, 170}, {bodyWeight, 80}}

// icuTypes are ICUType 1 to 4.
var icuTypes = []string{"CoronaryCare", "CardiacSurgery", "MedicalICU", "SurgicalICU"}

var icuVariableIndex = func() map[string]int {
	index := make(map[string]int)
	for i, variable := range icuVariables {
		index[variable.name] = i
	}
	return index
}()

// PhysioNetVariables names the 37 variables of [LoadPhysioNet].
func PhysioNetVariables() (names []string) {
	for _, variable := range icuVariables {
		names = append(names, variable.name)
	}
	return names
}

// rawDescriptors are the variables that [LoadPhysioNetRaw] has after the 37.
var rawDescriptors = []string{"Age", "Gender", "Height", "ICUType"}

// PhysioNetCovariates names the covariates of [LoadPhysioNet]: age, gender (1 is male), height and weight at admission,
// each followed by 1 if it is known and 0 if a typical value stands in, and then 1 or 0 for each type of unit.
func PhysioNetCovariates() (names []string) {
	for _, descriptor := range icuDescriptors {
		names = append(names, descriptor.name, descriptor.name+"Known")
	}
	return append(names, icuTypes...)
}

type measurement struct {
	minute, variable int
	value            float64
}

// A stayRecord collects the rows of one stay's file.
type stayRecord struct {
	descriptors  map[string]float64
	measurements []measurement
}

// A stayView gives the times, values and covariates of a record.
type stayView func(*stayRecord) series.Series

func readStay(r io.Reader, view stayView) (series.Series, error) {
	reader := csv.NewReader(r)
	reader.ReuseRecord = true
	if header, err := reader.Read(); err != nil || !slices.Equal(header, []string{"Time", "Parameter", "Value"}) {
		return series.Series{}, cmp.Or(err, errors.New("the header is not Time,Parameter,Value"))
	}
	stay := stayRecord{descriptors: make(map[string]float64)}
	for {
		row, err := reader.Read()
		if err == io.EOF {
			break
		}
		if err != nil {
			return series.Series{}, err
		}
		if err := stay.add(row[0], row[1], row[2]); err != nil {
			line, _ := reader.FieldPos(0)
			return series.Series{}, fmt.Errorf("line %d: %w", line, err)
		}
	}
	id, found := stay.descriptors["RecordID"]
	if !found {
		return series.Series{}, errors.New("it has no RecordID")
	}
	s := view(&stay)
	s.ID = strconv.FormatFloat(id, 'f', -1, 64)
	return s, nil
}

func (s *stayRecord) cleaned() series.Series {
	isImpossible := func(m measurement) bool { return !icuVariables[m.variable].admits(m.value) }
	stay := tabulate(slices.DeleteFunc(s.measurements, isImpossible), len(icuVariables))
	stay.Covariates = s.covariates()
	return stay
}

func (s *stayRecord) raw() series.Series {
	var admission []measurement
	if value, found := s.descriptors[bodyWeight.name]; found {
		admission = append(admission, measurement{0, icuVariableIndex[bodyWeight.name], value})
	}
	for i, name := range rawDescriptors {
		if value, found := s.descriptors[name]; found {
			admission = append(admission, measurement{0, len(icuVariables) + i, value})
		}
	}
	return tabulate(append(admission, s.measurements...), len(icuVariables)+len(rawDescriptors))
}

func (s *stayRecord) add(clock, name, text string) error {
	hh, mm, _ := strings.Cut(clock, ":")
	hours, hoursErr := strconv.ParseUint(hh, 10, 8)
	minutes, minutesErr := strconv.ParseUint(mm, 10, 8)
	value, valueErr := strconv.ParseFloat(text, 64)
	if err := cmp.Or(hoursErr, minutesErr, valueErr); err != nil {
		return err
	}
	minute := int(60*hours + minutes)
	switch name {
	case "":
		return nil // a value of nothing
	case "RecordID", "Age", "Gender", "Height", "ICUType":
		s.descriptors[name] = value
		return nil
	case bodyWeight.name: // the first is a descriptor, and later ones are measurements
		if _, seen := s.descriptors[name]; !seen && minute == 0 {
			s.descriptors[name] = value
			return nil
		}
	}
	variable, known := icuVariableIndex[name]
	if !known {
		return fmt.Errorf("unknown parameter %q", name)
	}
	s.measurements = append(s.measurements, measurement{minute, variable, value})
	return nil
}

func (s *stayRecord) covariates() (covariates []float64) {
	for _, descriptor := range icuDescriptors {
		if value, found := s.descriptors[descriptor.name]; found && descriptor.admits(value) {
			covariates = append(covariates, value, 1)
		} else {
			covariates = append(covariates, descriptor.typical, 0)
		}
	}
	units := make([]float64, len(icuTypes))
	if unit := int(s.descriptors["ICUType"]); 1 <= unit && unit <= len(units) {
		units[unit-1] = 1
	}
	return append(covariates, units...)
}

// tabulate puts each measurement in the first row of its minute that is free for it.
func tabulate(measurements []measurement, dim int) series.Series {
	var times []float64
	var values [][]float64
	addRow := func(minute int) {
		times = append(times, float64(minute)/60)
		values = append(values, slices.Repeat([]float64{math.NaN()}, dim))
	}
	slices.SortStableFunc(measurements, func(a, b measurement) int { return cmp.Compare(a.minute, b.minute) })
	first, repeats := 0, make([]int, dim)
	for i, m := range measurements {
		if i > 0 && m.minute != measurements[i-1].minute {
			first = len(times)
			clear(repeats)
		}
		row := first + repeats[m.variable]
		if row == len(times) {
			addRow(m.minute)
		}
		values[row][m.variable] = m.value
		repeats[m.variable]++
	}
	if len(times) == 0 {
		addRow(0)
	}
	return series.Series{Times: times, Values: values}
}
