package attempt

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/badrecord"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/input"
	"github.com/mrmini/mrmini/internal/printable"
	"github.com/mrmini/mrmini/internal/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Boundaries decide only how even the parts are, so they are not worth much
// waiting: a sampled record may take samplePatience, and crashes and hangs
// together sampleRetryTime.
const (
	samplePatience  = 3 * time.Second
	sampleRetryTime = 10 * time.Second
)

// describe answers a client that is about to submit a job.
func describe(ctx context.Context, program Program, request *pb.Request, supervisor *supervisor) (*pb.Description, error) {
	settings, err := configure(program, request.GetDescribe().Settings)
	if err != nil {
		return nil, err
	}
	traits := program.Traits()
	description := &pb.Description{Name: printable.Line(traits.Name)}
	if !traits.TotalOrder {
		return description, nil
	}
	store := storage.New(request.Access, settings)
	defer store.Close()
	files, err := input.List(ctx, store, texts(request.GetDescribe().Inputs), settings)
	if err != nil {
		return nil, err
	}
	reducers := input.Reducers(files, settings)
	if reducers > 0 {
		description.TotalOrder = &pb.TotalOrder{}
	}
	if reducers <= 1 {
		return description, nil
	}
	records, err := sampleInput(ctx, store, files, settings, min(100_000, 1000*reducers))
	if err != nil {
		return nil, err
	}
	description.TotalOrder.Boundaries, err = supervisor.sample(ctx, sampleOrder{Records: records, Reducers: reducers})
	return description, err
}

func sampleInput(ctx context.Context, fs storage.FS, files []storage.Info, settings config.Settings, n int) ([]Record, error) {
	var records []Record
	err := input.Sample(ctx, fs, files, settings, n, func(file string, offset int64, record []byte) {
		records = append(records, Record{File: file, Offset: offset, Data: bytes.Clone(record)})
	})
	return records, err
}

// A sampleOrder asks for the boundaries that cut the keys of some records into
// even partitions.
type sampleOrder struct {
	Records  []Record
	Reducers int
}

// sample has a child run the order, and again without each record on which it
// crashes or hangs. The tasks will meet those records too, and deal with them.
func (s *supervisor) sample(ctx context.Context, sample sampleOrder) (boundaries [][]byte, err error) {
	watchdog := watchdog{reporter: s.reporter, timeout: samplePatience}
	for began := time.Now(); time.Since(began) < sampleRetryTime; {
		outcome, err := watchdog.watch(ctx, false, func(ctx context.Context) (badrecord.Outcome, error) {
			reply, err := s.askOnce(ctx, order{Sample: &sample}, false)
			if err != nil {
				return badrecord.Outcome{}, err
			}
			boundaries = reply.Boundaries
			_, outcome, err := reply.decode()
			return outcome, err
		})
		if err != nil || outcome.Failure == nil {
			return boundaries, err
		}
		if outcome.Fed == 0 {
			break
		}
		sample.Records = slices.Delete(sample.Records, int(outcome.Fed)-1, int(outcome.Fed))
	}
	return newKeySample(sample.Reducers).boundaries(sample.Reducers), nil
}

func (o sampleOrder) run(program Program, spec *pb.JobSpec, g *gauge) ([][]byte, error) {
	settings, err := configure(program, spec.Settings)
	if err != nil {
		return nil, err
	}
	return sampleBoundaries(program, newDirectTask(settings, o.Reducers, io.Discard, g), o.Records)
}

// sampleBoundaries passes over the failures of the user's program.
func sampleBoundaries(program Program, t *Task, records []Record) ([][]byte, error) {
	reducers := int(t.Job.Reduces)
	keys := newKeySample(reducers)
	in := &Records{cursor: &cursor{gauge: t.gauge, lenient: true}, source: &listSource{next: listed(records)}}
	err := program.Map(t, in, shuffleOutput(t, 1, keys))
	if _, byUser := errors.AsType[*UserError](err); err != nil && !byUser {
		return nil, err
	}
	return keys.boundaries(reducers), nil
}
