package engine

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Direct calls a program outside any attempt, on input that its caller has.
type Direct struct {
	program Program
	task    *Task
}

// unwatchedGauge serves every call that nobody watches.
var unwatchedGauge = sync.OnceValues(func() (*gauge, error) {
	gauge, _, err := newGauge()
	return gauge, err
})

// NewDirect checks the settings and prepares to call a program.
func NewDirect(program Program, unchecked map[string]string, reducers int) (*Direct, error) {
	settings, err := configure(program, unchecked)
	if err != nil {
		return nil, err
	}
	gauge, err := unwatchedGauge()
	if err != nil {
		return nil, err
	}
	return &Direct{program, newDirectTask(settings, reducers, os.Stderr, gauge)}, nil
}

func newDirectTask(settings config.Settings, reducers int, log io.Writer, g *gauge) *Task {
	return &Task{
		Job:      &pb.Job{Spec: &pb.JobSpec{Settings: settings.Bytes()}, Maps: 1, Reduces: int32(reducers)},
		Settings: settings, ScratchDirs: []string{os.TempDir()}, Log: log, ctx: context.Background(), gauge: g,
	}
}

// Map maps the records that next returns. With reducers the output goes to
// sink, and otherwise to lines.
func (d *Direct) Map(next func() (Record, bool), sink Sink, lines io.Writer) error {
	defer d.task.removeTempDirs()
	out := lineOutput(d.task, lines)
	if reducers := int(d.task.Job.Reduces); reducers > 0 {
		out = shuffleOutput(d.task, reducers, sink)
	}
	in := d.records(next, pb.Pass_KEEP)
	err := d.program.Map(d.task, in, out)
	d.task.Add(pb.StandardCounter_MAP_INPUT_RECORDS, in.Cursor.given)
	return err
}

func (d *Direct) records(next func() (Record, bool), output pb.Pass_Output) *Records {
	return newRecords(newListSource(next), newCursor(d.task.gauge, &pb.Pass{Output: output}), d.task.Settings)
}

// Reduce reduces one partition.
func (d *Direct) Reduce(pairs Pairs, lines io.Writer) error {
	defer d.task.removeTempDirs()
	in := newGroups(d.program, pairs, newCursor(d.task.gauge, &pb.Pass{}))
	err := d.program.Reduce(d.task, in, lines)
	d.task.Add(pb.StandardCounter_REDUCE_INPUT_GROUPS, in.Cursor.given)
	d.task.Add(pb.StandardCounter_REDUCE_INPUT_RECORDS, in.read)
	return err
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
