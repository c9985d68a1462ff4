package engine

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync/atomic"

	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/shuffle"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/badrecord"
	"github.com/mrmini/mrmini/worker/internal/badrecord/inputcopy"
)

// A runner runs the passes of one attempt, in this process.
type runner struct {
	Options
	program    Program
	access     *pb.Access
	assignment *pb.Assignment
	launch     *pb.Launch
	attempt    id.Attempt
	scratch    []string
	store      *storage.Store
	prefetcher *storage.Prefetcher
	fs         *meteredFS
	input      *input.Input
	committer  commit.Committer
	gauge      *gauge
	reporter   *reporter

	fetched *shuffle.Input // a reducer's input, once it has it
	saved   savedFiles

	// See fileAt.
	copiedFile      *input.File
	copiedFileStart int64
}

// connections are shared by the attempts of one process, which are all of one job. To reach
// S3, or hdfsmini among three NameNodes, costs more than a tiny task does.
type connections struct {
	store  *storage.Store
	lender storage.Lender
}

func newRunner(program Program, request *pb.Request, reporter *reporter, shared *connections) (*runner, error) {
	assignment := request.GetAssignment()
	attempt, err := id.ParseAttempt(assignment.GetLaunch().GetAttempt())
	if err != nil {
		return nil, err
	}
	options, err := configure(program, assignment.Launch.Job.GetSpec().GetSettings())
	if err != nil {
		return nil, err
	}
	if shared.store == nil {
		shared.store, shared.lender = storage.New(request.Access, options.Settings), storage.NewLender(request.Access)
	}
	store := shared.store.Borrowing(shared.lender, assignment.Launch)
	committer, err := commit.For(store, assignment.Launch.Job)
	if err != nil {
		return nil, err
	}
	ranges := assignment.Launch.Split.GetRanges()
	prefetcher := storage.Prefetch(reporter.observeStorage(context.Background()), store, ranges, options.SortMemory/2)
	fs := newMeteredFS(prefetcher, store.IsLent, reporter.gauge)
	in := input.New(fs, options.Settings, assignment.Launch.Job.GetSpec().GetProgram().GetScript())
	in.FirstHeader = assignment.Launch.Job.GetFirstHeader()
	return &runner{
		program: program, access: request.Access, assignment: assignment, launch: assignment.Launch,
		attempt: attempt, Options: options, scratch: texts(assignment.ScratchDirs),
		store: store, prefetcher: prefetcher, fs: fs, input: in, committer: committer,
		gauge: reporter.gauge, reporter: reporter,
	}, nil
}

// close frees what the attempt holds, for a process that may run another. Its outcome
// is settled by now, and the tracker removes whatever files are left.
func (r *runner) close() {
	if r.fetched != nil {
		_ = r.fetched.Close()
	}
	for _, file := range r.saved.byName {
		file.task.removeTempDirs()
	}
	r.saved.stdout.Close()
	r.prefetcher.Close()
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
	return &Task{
		Job: r.launch.Job, Attempt: r.attempt, Slot: int(r.assignment.GetSlot()), Options: r.Options, Access: r.access,
		ScratchDirs: r.scratch, Log: log, User: Counters{},
		ctx: ctx, gauge: r.gauge, store: r.store,
	}
}

// run runs a pass in this process.
func (r *runner) run(ctx context.Context, pass *pb.Pass) *pb.PassOutcome {
	if len(pass.ScratchDirs) > 0 {
		r.scratch = texts(pass.ScratchDirs)
	}
	cursor := newCursor(r.gauge, pass)
	cursor.Searched, cursor.stateless = r.mayRunAgain(), r.Stateless
	outcome := cursor.outcome
	var err error
	switch pass.Output {
	case pb.Pass_KEEP:
		outcome.Result, err = r.runAndKeep(ctx, pass, cursor)
	case pb.Pass_SAVE:
		err = r.runAndSave(ctx, pass, cursor)
	default:
		task := r.newTask(ctx, io.Discard)
		defer task.removeTempDirs()
		outcome.Boundaries, err = r.runOnCopy(task, pass, cursor)
	}
	kind := kindOf(err)
	if r.WholeFiles && r.skipsFiles() && input.IsBadFile(err) {
		kind = unreadable
	}
	outcome.Result = cmp.Or(outcome.Result, resultOf(err))
	outcome.Kind, outcome.Read = uint32(kind), atomic.LoadInt64(&r.gauge.itemsRead)
	return outcome
}

// unreadable is the kind of failure of a whole file, which only its program opens.
var unreadable = badrecord.KindOf("", "unreadable")

func resultOf(err error) *pb.Result {
	if err != nil {
		return failed(err)
	}
	return &pb.Result{State: pb.State_SUCCEEDED}
}

// runOnCopy runs a pass whose output is thrown away or sampled.
func (r *runner) runOnCopy(task *Task, pass *pb.Pass, cursor *Cursor) (boundaries [][]byte, err error) {
	data, err := os.Open(string(pass.Input.Path))
	if err != nil {
		return nil, err
	}
	defer data.Close()
	pairs := inputcopy.NewReader(data, pass.Input.Items...)
	if !r.isMap() {
		groups := newGroups(r.program, pairs, cursor)
		groups.Notes = pass.Input.Notes
		err := r.program.Reduce(task, groups, lineOutput(task, io.Discard))
		return nil, cmp.Or(pairs.Err(), err)
	}
	var fileErr error
	in := newRecords(r.copiedRecords(data, pairs, pass.Input.Place, &fileErr), cursor)
	if pass.Output == pb.Pass_SAMPLE {
		boundaries, err = sampleBoundaries(task, func(out *Output) error { return r.program.Map(task, in, out) })
	} else {
		err = r.program.Map(task, in, lineOutput(task, io.Discard))
	}
	return boundaries, cmp.Or(fileErr, pairs.Err(), err)
}

// runAndKeep runs a pass on the attempt's own input. The result is never nil, and
// tells of any error.
func (r *runner) runAndKeep(ctx context.Context, pass *pb.Pass, cursor *Cursor) (*pb.Result, error) {
	task := r.newTask(ctx, os.Stderr)
	defer task.removeTempDirs()
	task.saved = r.saved.byName
	stage := &stage{fileQueue: fileQueue{runner: r}}
	var digest uint64
	var err error
	if r.isMap() {
		digest, err = r.mapSplit(task, pass, cursor, stage)
	} else {
		digest, err = r.reduce(task, cursor, stage)
	}
	if err == nil && !r.assignment.Replay {
		err = stage.addSideFiles(ctx, task.sideFiles)
	}
	err = cmp.Or(err, stage.wait())
	r.reportBadOutput(err)
	r.fs.collect(task)
	result := resultOf(err)
	if err == nil {
		result.Files = stage.files
	}
	result.Digest, result.Counters = digest, task.counters()
	result.Notices = task.notices
	if i := slices.IndexFunc(task.notices, (*pb.Notice).IsWarning); result.Failure != nil && i >= 0 {
		// A job shows no warning of a failed attempt, and this may be the cause.
		addHint(result, task.notices[i].Text)
	}
	return result, err
}

// reportBadOutput names map output that err shows to be bad, so that it is made again.
func (r *runner) reportBadOutput(err error) {
	if bad, ok := errors.AsType[*shuffle.BadOutputError](err); ok {
		r.reporter.set(&pb.Progress{Phase: pb.Progress_REDUCE, FetchProblems: bad.Problems})
	}
}

// mapInput calls the program on the attempt's own input.
func (r *runner) mapInput(task *Task, pass *pb.Pass, cursor *Cursor, out *Output) error {
	in := r.openSplit(task.ctx, pass, cursor)
	defer in.split.Close()
	in.split.Warn = task.WarnOnce
	err := r.program.Map(task, in, out)
	task.Add(pb.StandardCounter_MAP_INPUT_RECORDS, cursor.passed())
	task.Add(pb.StandardCounter_MAP_INPUT_BYTES, in.split.Consumed())
	return cmp.Or(in.split.Err(), err)
}

func (r *runner) mapSplit(task *Task, pass *pb.Pass, cursor *Cursor, stage *stage) (digest uint64, err error) {
	r.reporter.enter(pb.Progress_MAP, task)
	call := func(out *Output) error { return r.mapInput(task, pass, cursor, out) }
	switch {
	case r.assignment.Replay:
		stdout := bufio.NewWriter(os.Stdout)
		err := call(lineOutput(task, stdout))
		for i := 0; r.Each && i < len(task.sideFiles); i++ {
			err = cmp.Or(err, task.sideFiles[i].copyTo(stdout))
		}
		return 0, cmp.Or(err, stdout.Flush())
	case r.Each:
		return 0, call(lineOutput(task, io.Discard))
	case r.launch.Job.Reduces == 0:
		return 0, stage.addPart(task, call)
	}
	partitions := int(r.launch.Job.Reduces)
	sorter := task.NewSorter(partitions, r.SortMemory)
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

func (r *runner) reduce(task *Task, cursor *Cursor, stage *stage) (digest uint64, err error) {
	if err := r.fetch(task.ctx); err != nil {
		return 0, err
	}
	r.gauge.setFraction(0, 1)
	r.reporter.enter(pb.Progress_REDUCE, task)
	return r.fetched.Digest, stage.addPart(task, func(out *Output) error {
		records := r.fetched.Records()
		groups := newGroups(r.program, records, cursor)
		groups.total = r.fetched.Counters.Get(pb.StandardCounter_REDUCE_INPUT_RECORDS)
		err := r.program.Reduce(task, groups, out)
		task.Add(pb.StandardCounter_REDUCE_INPUT_RECORDS, -groups.notes)
		task.Add(pb.StandardCounter_REDUCE_INPUT_GROUPS, cursor.passed())
		for counter, n := range r.fetched.Counters.Standard {
			task.Add(pb.StandardCounter(counter), n)
		}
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
		Memory:      r.SortMemory,
		Stall:       r.ShuffleStall,
		Report:      r.reporter.set,
		Activity:    func() { r.gauge.ticks++ },
	})
	return err
}
