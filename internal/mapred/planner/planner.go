// Package planner turns a job's spec into its plan: the splits that it is to run, and the
// finished work with which it begins. It changes nothing. The JobTracker plans each job that it
// accepts, and the client plans a dry run.
package planner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/input/list"
	"github.com/mrmini/mrmini/internal/mapred/input/plan"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// ErrExists says that the output is there, and that the job is not to replace it.
var ErrExists = errors.New("already exists")

// A Result is a plan, and what is known beside it.
type Result struct {
	// Plan has its splits, what it keeps, and a Job with the spec and the reduces.
	Plan *pb.Plan
	// Inputs are the files that the job's paths name.
	Inputs []storage.Info
	// Notes are for the user.
	Notes []string
	// UpToDate is set if the job would leave the output as it is. It says how that stands.
	UpToDate *pb.JobStatus
	// Changes say, for "mrmini each", which files it runs or drops and why.
	Changes []Change
}

// Plan plans a job for a cluster with so many map slots. The spec becomes the plan's.
func Plan(ctx context.Context, store *storage.Store, spec *pb.JobSpec, settings config.Settings, slots int,
) (r Result, err error) {
	var patterns []string
	for _, pattern := range spec.Inputs {
		patterns = append(patterns, string(pattern))
	}
	// Without this, the client would wait for minutes on credentials that have expired here.
	if err := store.CheckAccess(ctx, append(patterns, string(spec.Output))); err != nil {
		return r, err
	}
	in := input.New(store, settings, spec.Program.GetScript())
	files, _, err := in.List(ctx, patterns)
	if err != nil {
		return r, err
	}
	r.Inputs = files
	old, err := CheckOutput(ctx, store, string(spec.Output), settings, files)
	if err != nil {
		return r, err
	}
	if len(spec.FingerprintedListing) > 0 && !bytes.Equal(spec.FingerprintedListing, list.Digest(files)) {
		spec.Fingerprint = nil // It would describe an input that the job does not read.
	}
	job := &pb.Job{Spec: spec, Reduces: int32(plan.Reducers(files, settings))}
	if spec.TotalOrder != nil && !config.Reducers.IsSet(settings) {
		job.Reduces = int32(len(spec.TotalOrder.Boundaries) + 1)
	}
	spec.Inputs, r.Plan = thinInputs(spec.Inputs), &pb.Plan{Job: job, SeenOutput: old.Digest}
	p := &planner{Result: r, store: store, spec: spec, settings: settings, slots: slots, in: in, files: files, old: old}
	if config.IsEach(settings) {
		err = p.planEach(ctx)
	} else {
		err = p.planRun(ctx)
	}
	if err != nil {
		return r, err
	}
	job.CompressMapOutput = compressesMapOutput(r.Plan, settings)
	return p.Result, checkSize(len(r.Plan.Splits), int(job.Reduces), spec.TotalOrder)
}

// A planner completes a Result.
type planner struct {
	Result
	store    *storage.Store
	spec     *pb.JobSpec
	settings config.Settings
	slots    int
	in       *input.Input
	files    []storage.Info
	old      commit.Sighting
}

func (p *planner) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

func (p *planner) planRun(ctx context.Context) (err error) {
	if p.Plan.Job.FirstHeader, err = p.in.FindFirstHeader(ctx, p.files); err != nil {
		return err
	}
	maps, err := plan.New(ctx, p.store, p.in, p.files, plan.OptionsOf(p.spec, p.settings, p.slots))
	if err != nil {
		return err
	}
	if p.Plan.Splits = maps.Splits; maps.Advice != "" {
		p.note("%s", maps.Advice)
	}
	return p.keepPartitions(ctx)
}

// Respecify returns the spec with which a job goes on when it is resumed with another.
func Respecify(planned, spec *pb.JobSpec) *pb.JobSpec {
	spec.Inputs, spec.TotalOrder = planned.Inputs, planned.TotalOrder
	if len(planned.Fingerprint) == 0 {
		spec.Fingerprint = nil
	}
	return spec
}

// CheckOutput returns what a job that overwrites is to replace.
func CheckOutput(ctx context.Context, files storage.FS, output string, settings config.Settings, in []storage.Info,
) (old commit.Sighting, err error) {
	if config.Overwrites(settings) {
		if err := commit.CheckReplaceable(ctx, files, output, in); err != nil {
			return old, err
		}
		return commit.Sight(ctx, files, output)
	}
	switch _, err := files.Stat(ctx, output); {
	case err == nil:
		return old, fmt.Errorf("output %s %w; remove it, or choose another", output, ErrExists)
	case !errors.Is(err, fs.ErrNotExist):
		return old, fmt.Errorf("cannot use the output: %w", err)
	}
	return old, nil
}

func checkSize(maps, reducers int, order *pb.TotalOrder) error {
	boundaries := order.GetBoundaries()
	switch {
	case reducers > config.MaxReducers:
		return fmt.Errorf("%d reducers are past the limit of %d", reducers, config.MaxReducers)
	case maps+reducers > config.MaxTasks:
		return fmt.Errorf("%d maps and %d reducers are past the limit of %d tasks; raise --split-size",
			maps, reducers, config.MaxTasks)
	case maps*reducers > config.MaxShufflePairs:
		return fmt.Errorf("%d maps times %d reducers is past the limit of %d; raise --split-size or lower --reducers",
			maps, reducers, config.MaxShufflePairs)
	case reducers > 0 && len(boundaries) >= reducers || !slices.IsSortedFunc(boundaries, bytes.Compare):
		return errors.New("the boundaries of a total order must ascend, and be fewer than the reducers")
	}
	return nil
}
