package engine

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/input/record"
	"github.com/mrmini/mrmini/internal/mapred/shuffle"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/memfs"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Direct calls a program outside any attempt, on input that its caller has.
type Direct struct {
	runner *runner // with no assignment, committer or reporter
	task   *Task
}

// unwatchedGauge serves every call that nobody watches.
var unwatchedGauge = sync.OnceValues(func() (*gauge, error) {
	gauge, _, err := newGauge()
	return gauge, err
})

// NewDirect checks the settings and prepares to call a program.
func NewDirect(program Program, unchecked map[string]string, reducers int) (*Direct, error) {
	options, err := configure(program, unchecked)
	if err != nil {
		return nil, err
	}
	job := &pb.Job{Spec: &pb.JobSpec{Settings: options.Settings.Bytes()}, Maps: 1, Reduces: int32(reducers)}
	r := &runner{Options: options, program: program, launch: &pb.Launch{Job: job}, scratch: []string{os.TempDir()}}
	if r.gauge, err = unwatchedGauge(); err != nil {
		return nil, err
	}
	return &Direct{r, r.newTask(context.Background(), os.Stderr)}, nil
}

// Map maps the records that next returns, up to one with a nil file. With reducers
// the output goes to sink, and otherwise to lines.
func (d *Direct) Map(next func() (*input.File, record.Record), sink Sink, lines io.Writer) error {
	in := newRecords(&listSource{next: next}, newCursor(d.task.gauge, &pb.Pass{}))
	return d.runner.program.Map(d.task, in, d.output(sink, lines))
}

func (d *Direct) output(sink Sink, lines io.Writer) *Output {
	if reducers := int(d.task.Job.Reduces); reducers > 0 {
		return shuffleOutput(d.task, reducers, sink)
	}
	return lineOutput(d.task, lines)
}

// Reduce reduces one partition.
func (d *Direct) Reduce(pairs Pairs, lines io.Writer) error {
	groups := newGroups(d.runner.program, pairs, newCursor(d.task.gauge, &pb.Pass{}))
	return d.runner.program.Reduce(d.task, groups, lineOutput(d.task, lines))
}

// Run runs the whole job, as one map over some files and its reducers, and returns what
// the part files would hold. It takes the files' contents by absolute path.
func (d *Direct) Run(files map[string]string) (parts [][]byte, err error) {
	defer d.task.removeTempDirs()
	if err := d.setInput(files); err != nil {
		return nil, err
	}
	r, reducers := d.runner, int(d.task.Job.Reduces)
	if r.program.Traits().TotalOrder && reducers > 1 {
		task, pass := r.newTask(d.task.ctx, io.Discard), &pb.Pass{Output: pb.Pass_SAMPLE}
		boundaries, err := sampleBoundaries(task, func(out *Output) error {
			return r.mapInput(task, pass, newCursor(r.gauge, pass), out)
		})
		if err != nil {
			return nil, err
		}
		d.task.Job.Spec.TotalOrder = &pb.TotalOrder{Boundaries: boundaries}
	}
	lines := bytes.NewBufferString(r.OutputHeader)
	sorter, pass := d.task.NewSorter(reducers, r.SortMemory), &pb.Pass{}
	defer sorter.Close()
	if err := r.mapInput(d.task, pass, newCursor(r.gauge, pass), d.output(sorter, lines)); err != nil || reducers == 0 {
		return [][]byte{lines.Bytes()}, err
	}
	sorted, err := sorter.Sorted()
	if err != nil {
		return nil, err
	}
	for partition := (&partitionPairs{Stream: sorted}); partition.index < reducers; partition.index++ {
		part := bytes.NewBufferString(r.OutputHeader)
		if err := d.Reduce(partition, part); err != nil {
			return nil, cmp.Or(sorted.Err(), err)
		}
		parts = append(parts, part.Bytes())
	}
	return parts, sorted.Err()
}

// setInput puts files in a file system in memory, and makes them the map's split.
func (d *Direct) setInput(files map[string]string) (err error) {
	fs, split := memfs.New(), &pb.Split{}
	d.runner.fs, d.runner.launch.Split = newMeteredFS(fs, func(string) bool { return false }, d.task.gauge), split
	in := input.New(d.runner.fs, d.task.Settings, nil)
	var listed []storage.Info
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := fs.MkdirAll(d.task.ctx, path.Dir(name)); err != nil {
			return err
		}
		fs.WriteFile(name, []byte(files[name]))
		info, err := fs.Stat(d.task.ctx, name)
		if err != nil {
			return err
		}
		listed, split.Ranges = append(listed, info), append(split.Ranges, in.Range(info, 0, info.Size))
	}
	d.runner.input = in
	in.FirstHeader, err = in.FindFirstHeader(d.task.ctx, listed)
	return err
}

// partitionPairs are the records of a Stream that are in one partition.
type partitionPairs struct {
	shuffle.Stream
	index   int
	pending bool // the Stream stands on a record of a later partition
}

func (p *partitionPairs) Next() bool {
	for p.pending || p.Stream.Next() {
		p.pending = p.Partition() > p.index
		if p.Partition() >= p.index { // An earlier reducer may have left records unread.
			return !p.pending
		}
	}
	return false
}

// Counters returns the totals of the calls so far.
func (d *Direct) Counters() *pb.Counters { return d.task.counters() }

// Status returns the status that the program set last.
func (d *Direct) Status() string { return d.task.currentStatus() }

// ReportAsScript writes Hadoop Streaming's reporter lines: the status now and
// then while the program makes progress, and the user's counters at stop.
func (d *Direct) ReportAsScript(stderr io.Writer) (stop func()) {
	const statusInterval = 5 * time.Second
	var reported uint64
	stopStatus := every(statusInterval, func() {
		if activity := d.task.gauge.activity(); activity != reported {
			reported = activity
			fmt.Fprintf(stderr, "reporter:status:%s\n", d.Status())
		}
	})
	return func() {
		stopStatus()
		field := strings.NewReplacer(",", ";") // The line has no way to quote a comma.
		for _, c := range d.Counters().User {
			fmt.Fprintf(stderr, "reporter:counter:%s,%s,%d\n", field.Replace(c.Group), field.Replace(c.Name), c.Value)
		}
	}
}

// Warnings returns the warnings of the calls so far.
func (d *Direct) Warnings() []string { return (&pb.Result{Notices: d.task.notices}).WarningTexts() }
