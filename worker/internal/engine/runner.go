package attempt

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/id"
	"github.com/mrmini/mrmini/internal/shuffle"
	"github.com/mrmini/mrmini/internal/spool"
	"github.com/mrmini/mrmini/internal/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A runner calls a program for one attempt, in this process.
type runner struct {
	program    Program
	access     *pb.Access
	assignment *pb.Assignment
	launch     *pb.Launch
	attempt    id.Attempt
	settings   config.Settings
	scratch    []string
	fs         *meteredFS
	gauge      *gauge
	reporter   *reporter

	fetched *shuffle.Input // a reducer's input, once it has it
	spooled spool.Reader   // a probe's input
}

func newRunner(program Program, request *pb.Request, reporter *reporter) (*runner, error) {
	assignment := request.GetAssignment()
	attempt, err := id.ParseAttempt(assignment.GetLaunch().GetAttempt())
	if err != nil {
		return nil, err
	}
	settings, err := configure(program, assignment.Launch.Job.GetSpec().GetSettings())
	if err != nil {
		return nil, err
	}
	return &runner{
		program: program, access: request.Access, assignment: assignment, launch: assignment.Launch,
		attempt: attempt, settings: settings, scratch: texts(assignment.ScratchDirs),
		fs:    newMeteredFS(storage.New(request.Access, settings), reporter.gauge),
		gauge: reporter.gauge, reporter: reporter,
	}, nil
}

func texts(paths [][]byte) []string {
	texts := make([]string, len(paths))
	for i, path := range paths {
		texts[i] = string(path)
	}
	return texts
}

func (r *runner) isMap() bool { return r.attempt.Task.Kind == id.Map }

func (r *runner) newTask(ctx context.Context, log io.Writer) *Task {
	return &Task{Job: r.launch.Job, Attempt: r.attempt, Settings: r.settings, ScratchDirs: r.scratch, Log: log, ctx: ctx, gauge: r.gauge}
}

// run calls the program on the attempt's input, and keeps the output. It leaves
// in c how far the call got. The result is never nil, and tells of any error.
func (r *runner) run(ctx context.Context, c *cursor) (*pb.Result, error) {
	task := r.newTask(ctx, os.Stderr)
	defer task.removeTempDirs()
	stage := &stage{runner: r}
	call := r.reduce
	if r.isMap() {
		call = r.mapSplit
	}
	digest, err := call(task, c, stage)
	if err == nil && !r.assignment.Replay {
		err = stage.addSideFiles(ctx, task.sideFiles)
	}
	result := &pb.Result{State: pb.State_SUCCEEDED, Files: stage.files}
	if err != nil {
		result = failed(err)
		r.reportBadOutput(err)
	}
	r.fs.collect(task)
	result.Digest, result.Counters, result.Warnings = digest, task.counters(), task.warnings
	return result, err
}

// reportBadOutput names map output that err shows to be bad, so that it is made again.
func (r *runner) reportBadOutput(err error) {
	if bad, ok := errors.AsType[*shuffle.BadOutputError](err); ok {
		r.reporter.set(&pb.Progress{Phase: pb.Progress_REDUCE, FetchProblems: bad.Problems})
	}
}

func (r *runner) mapSplit(task *Task, c *cursor, stage *stage) (digest uint64, err error) {
	r.reporter.enter(pb.Progress_MAP, task)
	call := func(out *Output) error {
		source := r.openSplit(task.ctx)
		err := r.program.Map(task, &Records{cursor: c, source: source}, out)
		source.close()
		task.Add(pb.StandardCounter_MAP_INPUT_RECORDS, c.taken)
		task.Add(pb.StandardCounter_MAP_INPUT_BYTES, source.done)
		return cmp.Or(source.err, err)
	}
	switch {
	case r.assignment.Replay:
		stdout := bufio.NewWriter(os.Stdout)
		return 0, cmp.Or(call(lineOutput(task, stdout)), stdout.Flush())
	case r.launch.Job.Reduces == 0:
		return 0, stage.addPart(task.ctx, func(part io.Writer) error { return call(lineOutput(task, part)) })
	}
	return r.mapToShuffle(task, call)
}

func (r *runner) mapToShuffle(task *Task, call func(*Output) error) (digest uint64, err error) {
	partitions := int(r.launch.Job.Reduces)
	sorter := task.NewSorter(partitions, config.SortMemory.Get(r.settings))
	defer sorter.Close()
	if err := call(shuffleOutput(task, partitions, sorter)); err != nil {
		return 0, err
	}
	summary, err := sorter.Finish(string(r.assignment.OutputFile))
	if err != nil {
		return 0, err
	}
	task.Add(pb.StandardCounter_MAP_OUTPUT_MATERIALIZED_BYTES, summary.Bytes)
	task.Add(pb.StandardCounter_SPILLED_RECORDS, summary.Spilled)
	return summary.Digest, nil
}

func (r *runner) reduce(task *Task, c *cursor, stage *stage) (digest uint64, err error) {
	if err := r.fetch(task.ctx); err != nil {
		return 0, err
	}
	r.gauge.setFraction(0, 1)
	r.reporter.enter(pb.Progress_REDUCE, task)
	return r.fetched.Digest(), stage.addPart(task.ctx, func(part io.Writer) error {
		records, err := r.fetched.Records()
		if err != nil {
			return err
		}
		counts := r.fetched.Counts()
		err = r.program.Reduce(task, &Groups{cursor: c, source: records, total: counts.Records}, part)
		task.Add(pb.StandardCounter_REDUCE_INPUT_GROUPS, c.taken)
		task.Add(pb.StandardCounter_REDUCE_INPUT_RECORDS, counts.Records)
		task.Add(pb.StandardCounter_REDUCE_SHUFFLE_BYTES, counts.Bytes)
		task.Add(pb.StandardCounter_SHUFFLED_MAPS, counts.Maps)
		task.Add(pb.StandardCounter_FAILED_SHUFFLE, counts.Failures)
		task.Add(pb.StandardCounter_SPILLED_RECORDS, counts.Spilled)
		return cmp.Or(records.Err(), err)
	})
}

// fetch gets the reducer's input, unless it has it.
func (r *runner) fetch(ctx context.Context) (err error) {
	if r.fetched != nil {
		return nil
	}
	r.reporter.enter(pb.Progress_SHUFFLE, nil)
	r.fetched, err = shuffle.Fetch(ctx, shuffle.FetchConfig{
		Access:      r.access,
		Tracker:     r.assignment.Tracker,
		Job:         r.launch.Job,
		Partition:   r.attempt.Task.Index,
		OutputDirs:  texts(r.assignment.OutputDirs),
		ScratchDirs: r.scratch,
		Memory:      config.SortMemory.Get(r.settings),
		Stall:       config.ShuffleStall.Get(r.settings),
		Report:      r.reporter.fetching,
		Activity:    func() { r.gauge.ticks++ },
	})
	return err
}
