package datasets

import (
	"archive/tar"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/odelab/odelab/sciml/series"
)

// PhysioNetSet is a part of the PhysioNet Challenge 2012.
type PhysioNetSet string

// The sets of 4000 stays each.
const (
	SetA PhysioNetSet = "set-a"
	SetB PhysioNetSet = "set-b"
)

func (s PhysioNetSet) archive() string { return string(s) + ".tar.gz" }

func (s PhysioNetSet) outcomes() string {
	return "Outcomes" + strings.TrimPrefix(string(s), "set") + ".txt"
}

// LoadPhysioNet returns the first 48 hours of each stay in intensive care, in order of RecordID, which is the ID.
//
// Times are hours since admission. Values are [PhysioNetVariables] in their own units, less impossible ones.
// A variable recorded twice in a minute gives two rows at that time, and a stay with no measurement has one row of NaN
// at time 0. Covariates are [PhysioNetCovariates]. The one label is 1 for a death in hospital, else 0.
func LoadPhysioNet(set PhysioNetSet) ([]series.Series, error) { return set.load((*stayRecord).cleaned) }

// LoadPhysioNetRaw is [LoadPhysioNet] as Rubanova et al. (2019) read the files, for comparison with their table.
// Impossible values and -1, the code for unknown, are kept. There are no covariates: age, gender, height and the type
// of unit are four more variables, observed at time 0.
func LoadPhysioNetRaw(set PhysioNetSet) ([]series.Series, error) { return set.load((*stayRecord).raw) }

func (s PhysioNetSet) load(view stayView) ([]series.Series, error) {
	if s != SetA && s != SetB {
		return nil, fmt.Errorf("there is no PhysioNet set %q; choose %s or %s", s, SetA, SetB)
	}
	return loadFrom(PhysioNet, func(dir string) ([]series.Series, error) { return s.readAs(dir, view) })
}

func (s PhysioNetSet) read(dir string) ([]series.Series, error) {
	return s.readAs(dir, (*stayRecord).cleaned)
}

func (s PhysioNetSet) readAs(dir string, view stayView) ([]series.Series, error) {
	var stays []series.Series
	err := readGzip(filepath.Join(dir, s.archive()), func(r io.Reader) (err error) {
		stays, err = readStays(tar.NewReader(r), view)
		return err
	})
	if err == nil {
		err = readFile(filepath.Join(dir, s.outcomes()), func(r io.Reader) error { return addOutcomes(stays, r) })
	}
	if err != nil {
		return nil, err
	}
	return stays, nil
}

func readStays(archive *tar.Reader, view stayView) ([]series.Series, error) {
	var stays []series.Series
	for {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if name := path.Base(entry.Name); path.Ext(name) != ".txt" || name[0] == '.' {
			continue
		}
		stay, err := readStay(archive, view)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", entry.Name, err)
		}
		stays = append(stays, stay)
	}
	slices.SortFunc(stays, func(a, b series.Series) int {
		return cmp.Or(cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID))
	})
	return stays, series.Validate(stays)
}

func addOutcomes(stays []series.Series, r io.Reader) error {
	records, err := csv.NewReader(r).ReadAll()
	if err != nil {
		return err
	}
	if len(records) == 0 || records[0][0] != "RecordID" || !slices.Contains(records[0], "In-hospital_death") {
		return errors.New("it lacks the columns RecordID and In-hospital_death")
	}
	column, deaths := slices.Index(records[0], "In-hospital_death"), make(map[string]string)
	for _, record := range records[1:] {
		deaths[record[0]] = record[column]
	}
	for i, stay := range stays {
		death := slices.Index([]string{"0", "1"}, deaths[stay.ID])
		if death < 0 {
			return fmt.Errorf("it has no outcome for stay %q", stay.ID)
		}
		stays[i].Labels = []float64{float64(death)}
		delete(deaths, stay.ID)
	}
	if len(deaths) > 0 {
		return fmt.Errorf("it has outcomes for %d stays that the archive lacks", len(deaths))
	}
	return nil
}
