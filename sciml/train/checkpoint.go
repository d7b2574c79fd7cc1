package train

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/odelab/odelab/sciml/modelfile"
	"github.com/odelab/odelab/sciml/series"
)

const (
	checkpointKind  = modelfile.Kind[checkpoint]("checkpoint")
	checkpointEvery = 30 * time.Second
	// bestPrefix sets the best weights apart from the current ones in a checkpoint.
	bestPrefix = "/best of the run"
)

// ErrOtherRun means that the checkpoint file belongs to a run with other data, settings or loss.
var ErrOtherRun = errors.New("the checkpoint is from a run with another model, other data or other settings")

type checkpoint struct {
	Fingerprint string
	State       state
}

func (r *run) resume() (err error) {
	path := r.job.Checkpoint
	if path == "" {
		return nil
	}
	r.lastSaved = time.Now()
	if r.fingerprint, err = r.job.Fingerprint(r.backend); err != nil {
		return err
	}
	saved, weights, err := modelfile.Load(path, checkpointKind)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case saved.Fingerprint != r.fingerprint:
		return fmt.Errorf("%s: %w; remove it to start afresh", path, ErrOtherRun)
	}
	var current modelfile.Weights
	for _, v := range weights {
		var isBest bool
		if v.Path, isBest = strings.CutPrefix(v.Path, bestPrefix); isBest {
			r.best = append(r.best, v)
		} else {
			current = append(current, v)
		}
	}
	r.state = saved.State
	return current.CopyTo(r.store)
}

func (r *run) saveIfDue() error {
	if r.job.Checkpoint == "" || time.Since(r.lastSaved) < checkpointEvery {
		return nil
	}
	return r.save()
}

func (r *run) save() error {
	r.lastSaved = time.Now()
	weights, err := modelfile.WeightsOf(r.store)
	if err != nil {
		return err
	}
	for _, v := range r.best {
		v.Path = bestPrefix + v.Path
		weights = append(weights, v)
	}
	return modelfile.Save(r.job.Checkpoint, checkpointKind, checkpoint{r.fingerprint, r.state}, weights)
}

// closeCheckpoint saves a run that was cancelled, and removes the file of one that has ended.
func (r *run) closeCheckpoint(ctx context.Context, outcome error) error {
	switch {
	case r.job.Checkpoint == "":
	case outcome != nil && errors.Is(outcome, ctx.Err()):
		return r.save()
	case outcome == nil:
		if err := os.Remove(r.job.Checkpoint); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Fingerprint is a hash of all that decides the job's result: its data, its settings, and the graph that its loss
// builds on the backend. It tells whether saved weights came from the job as it is defined now.
func (j Job) Fingerprint(backend compute.Backend) (string, error) {
	j = j.withDefaults()
	if err := j.validate(); err != nil {
		return "", err
	}
	hash := sha256.New()
	fmt.Fprintln(hash, j.Epochs, j.LearningRate, j.ClipNorm, j.WeightDecay, j.Seed)
	fmt.Fprintln(hash, j.ValidateEvery, j.Patience, j.ShardSize)
	hashSeries(hash, j.Validation)
	for i := range 101 {
		fmt.Fprintln(hash, j.Schedule(float64(i)/100))
	}
	// A curriculum is sampled at its start, middle and end.
	epochs := []int{0}
	if j.Curriculum != nil {
		epochs = slices.Compact([]int{0, j.Epochs / 2, j.Epochs - 1})
	}
	for _, index := range epochs {
		epoch := j.epoch(index)
		hashSeries(hash, epoch.Series)
		loss, err := j.describeLoss(backend, epoch)
		if err != nil {
			return "", err
		}
		fmt.Fprintln(hash, epoch.BatchSize, loss)
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

func (j Job) describeLoss(backend compute.Backend, epoch Epoch) (string, error) {
	group := series.Plan(epoch.Series, nil, epoch.BatchSize)[0]
	pack := series.Pack(epoch.Series, nil, group.Cut(min(2, group.Rows))[0])
	return series.Describe(backend, pack, func(scope *model.Scope, batch series.Batch) {
		g := batch.Values.Graph()
		scope.SetTraining(g, true)
		j.Loss(scope, batch, Step{Progress: graph.Const(g, float32(0)), Stage: epoch.Stage}).columns(batch)
	})
}

func hashSeries(w io.Writer, set []series.Series) {
	var bytes []byte
	for _, s := range set {
		bytes = binary.AppendUvarint(bytes[:0], uint64(s.Len()))
		for _, row := range slices.Concat([][]float64{s.Times, s.Covariates, s.Labels}, s.Values) {
			for _, v := range row {
				bytes = binary.LittleEndian.AppendUint64(bytes, math.Float64bits(v))
			}
		}
		_, _ = w.Write(bytes) // A hash never fails.
	}
}
