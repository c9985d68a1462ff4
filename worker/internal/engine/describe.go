package engine

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/input/plan"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/badrecord"
	"github.com/mrmini/mrmini/worker/internal/badrecord/inputcopy"
)

// Boundaries decide only how even the parts are, so they are not worth much
// waiting: a sampled record may take samplePatience, and crashes and hangs
// together sampleRetryTime.
const (
	samplePatience  = 3 * time.Second
	sampleRetryTime = 10 * time.Second
)

// describe answers a client that is about to submit a job.
func describe(ctx context.Context, program Program, supervisor *supervisor) (*pb.Description, error) {
	request := supervisor.request
	options, err := configure(program, request.GetDescribe().Settings)
	if err != nil {
		return nil, err
	}
	traits := program.Traits()
	description := &pb.Description{
		Name: printable.Line(traits.Name), IndependentOfCuts: traits.IndependentOfCuts, MapHasState: traits.MapHasState,
		Combines: traits.Combines,
	}
	if !traits.TotalOrder {
		return description, nil
	}
	store := storage.New(request.Access, options.Settings)
	defer store.Close()
	files, _, err := input.New(store, options.Settings, nil).List(ctx, texts(request.GetDescribe().Inputs))
	if err != nil {
		return nil, err
	}
	reducers := plan.Reducers(files, options.Settings)
	if reducers > 0 {
		description.TotalOrder = &pb.TotalOrder{}
	}
	if reducers <= 1 {
		return description, nil
	}
	description.TotalOrder.Boundaries, err = chooseBoundaries(ctx, program, files, reducers, supervisor)
	return description, err
}

// chooseBoundaries maps a sample of the input as if it were a task of the job. It
// does so in a child, and again without each record on which that crashes or hangs.
// The real tasks will meet those records too, and deal with them.
func chooseBoundaries(ctx context.Context, program Program, files []storage.Info, reducers int, supervisor *supervisor,
) ([][]byte, error) {
	scratch, err := os.MkdirTemp("", "mrmini-sample-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	job := &pb.Job{Spec: supervisor.request.GetDescribe(), Maps: 1, Reduces: int32(reducers)}
	assignment := &pb.Assignment{
		Launch:      &pb.Launch{Attempt: id.Attempt{}.String(), Job: job},
		ScratchDirs: [][]byte{[]byte(scratch)},
	}
	supervisor.request.Kind = &pb.Request_Assignment{Assignment: assignment}
	r, err := newRunner(program, supervisor.request, supervisor.reporter, &connections{})
	if err != nil {
		return nil, err
	}
	sample := &inputCopy{runner: r}
	sample.Copy, err = inputcopy.Create(scratch)
	defer sample.Close()
	if err != nil {
		return nil, err
	}
	if err := sample.addSample(ctx, files, min(100_000, 1000*reducers)); err != nil {
		return nil, err
	}
	all := badrecord.Items{}.Append(0, sample.Items)
	pass := &pb.Pass{Output: pb.Pass_SAMPLE}
	if pass.Input, err = sample.input(all); err != nil {
		return nil, err
	}
	for began := time.Now(); time.Since(began) < sampleRetryTime; {
		outcome := r.reporter.watch(ctx, samplePatience, func(ctx context.Context) *pb.PassOutcome {
			return supervisor.run(ctx, pass)
		})
		if outcome.Result.State == pb.State_SUCCEEDED {
			return outcome.Boundaries, nil
		}
		if outcome.Kind == 0 {
			return nil, resultError{outcome.Result}
		}
		if outcome.Read == 0 {
			break
		}
		pass.Omit = append(pass.Omit, outcome.Read-1+int64(len(pass.Omit)))
	}
	return newKeySample(reducers).boundaries(reducers), nil
}

// sampleBoundaries passes over the failures of the user's program.
func sampleBoundaries(t *Task, runMap func(*Output) error) ([][]byte, error) {
	reducers := int(t.Job.Reduces)
	keys := newKeySample(reducers)
	err := runMap(shuffleOutput(t, 1, keys))
	if _, byUser := errors.AsType[*UserError](err); err != nil && !byUser {
		return nil, err
	}
	return keys.boundaries(reducers), nil
}
