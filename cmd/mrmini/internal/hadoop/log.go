package hadoop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobspec"
	"github.com/mrmini/mrmini/internal/base/printable"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// The loggers of Hadoop whose records programs parse, and our own.
const (
	jobLogger       = "mapreduce.Job"
	streamingLogger = "streaming.StreamJob"
	ownLogger       = "mrmini"
)

// A Log writes records in the layout of Hadoop's client, on a terminal too.
type Log struct{ Out io.Writer }

func (l Log) record(level, logger, format string, args ...any) {
	stamp := time.Now().Format("2006-01-02 15:04:05,000")
	fmt.Fprintf(l.Out, "%s %s %s: %s\n", stamp, level, logger, printable.Lines(fmt.Sprintf(format, args...)))
}

// Write makes a record of each of mrmini's own lines.
func (l Log) Write(lines []byte) (int, error) {
	for line := range strings.SplitSeq(strings.TrimSuffix(string(lines), "\n"), "\n") {
		l.record("INFO", ownLogger, "%s", line)
	}
	return len(lines), nil
}

// Warn makes a record of one of mrmini's own warnings.
func (l Log) Warn(text string) { l.record("WARN", ownLogger, "%s", printable.Line(text)) }

// patience is how long a reason for waiting lasts before it is logged.
const patience = time.Second

// A Progress logs a running job. It is a jobcmd.Display.
type Progress struct {
	log     Log
	attempt func(id string) (*pb.AttemptDetail, error)

	status  *pb.JobStatus // the latest
	line    string        // the last line of progress
	waiting *time.Timer   // logs status.Waiting, unless that changes first
}

// StartProgress begins to log a job.
func (l Log) StartProgress(ctx context.Context, c *client.Client, job string) *Progress {
	l.record("INFO", jobLogger, "Running job: %s", job)
	return &Progress{log: l, attempt: func(id string) (*pb.AttemptDetail, error) { return c.Attempt(ctx, id) }}
}

// Status logs the percentages, if they have changed.
func (p *Progress) Status(status *pb.JobStatus) {
	if reason := status.Waiting; reason != p.status.GetWaiting() {
		p.Close()
		if reason != "" {
			p.waiting = time.AfterFunc(patience, func() { p.log.record("INFO", ownLogger, "waiting: %s", reason) })
		}
	}
	p.status = status
	maps, reduces := status.Maps.GetFraction(), status.Reduces.GetFraction()
	if status.Reduces.GetTotal() == 0 {
		reduces = 0
	}
	if line := fmt.Sprintf(" map %d%% reduce %d%%", int(100*maps), int(100*reduces)); line != p.line {
		p.line = line
		p.log.record("INFO", jobLogger, "%s", line)
	}
}

// Event logs a failed attempt with its cause, and any other loss or warning.
func (p *Progress) Event(event *pb.Event) {
	switch {
	case event.Kind == "attempt-failed":
		cause := event.Text
		if detail, err := p.attempt(event.Attempt); err == nil { // Otherwise the event's text will do.
			for line := range strings.Lines(string(detail.Attempt.GetResult().GetFailure().GetLogTail())) {
				cause += "\n\t" + strings.TrimRight(line, "\r\n")
			}
		}
		p.log.record("INFO", jobLogger, "Task Id : %s, Status : FAILED\nError: %s", event.Attempt, cause)
	case event.Notice:
		p.log.record("WARN", ownLogger, "%s", event.Text)
	}
}

// Outage logs that the JobTracker has gone, or is back.
func (p *Progress) Outage(line string) { p.log.record("WARN", ownLogger, "%s", line) }

// Close drops a reason for waiting that has not been logged yet.
func (p *Progress) Close() {
	if p.waiting != nil {
		p.waiting.Stop()
	}
}

// Conclude logs how the job ended and its counters, if it has ended.
func (p *Progress) Conclude() {
	l, status := p.log, p.status
	if status == nil || status.State == pb.State_RUNNING {
		return
	}
	if status.State == pb.State_SUCCEEDED {
		l.record("INFO", jobLogger, "Job %s completed successfully", status.Id)
	} else {
		l.record("INFO", jobLogger, "Job %s failed with state %s due to: %s", status.Id, status.State, status.Error)
	}
	l.record("INFO", jobLogger, "%s", countersBlock(status.Counters))
	if status.State == pb.State_SUCCEEDED {
		l.record("INFO", streamingLogger, "Output directory: %s", status.Output)
	}
}

// Failed logs why a job could not start or did not succeed, and returns Hadoop's exit code.
func (l Log) Failed(job jobspec.Job, err error) (code int) {
	code, text := 5, fmt.Sprint("Error Launching job : ", err)
	switch {
	case errors.Is(err, client.ErrJobFailed):
		code, text = 1, "Job not successful!"
	case errors.Is(err, client.ErrInterrupted):
		code, text = ExitCode(err), err.Error()
	case errors.Is(err, client.ErrCannotShip):
		code = 1
	case errors.Is(err, client.ErrNotFound):
		text = fmt.Sprint("Error Launching job : Input path does not exist: ", err)
	case errors.Is(err, client.ErrOutputExists):
		text = fmt.Sprintf("Error Launching job : Output directory %s already exists", job.Output)
	default:
		code = ExitCode(err)
	}
	l.Refuse(text)
	return code
}

// Refuse logs the end of a command that has failed.
func (l Log) Refuse(reason string) {
	l.record("ERROR", streamingLogger, "%s", reason)
	fmt.Fprintln(l.Out, "Streaming Command Failed!")
}

// countersBlock lays out counters that are in the order of their groups.
func countersBlock(counters []*pb.Counter) string {
	var block strings.Builder
	fmt.Fprintf(&block, "Counters: %d", len(counters))
	for i, counter := range counters {
		group, name := counter.Group, counter.Name
		if shown, isOurs := groupTitles[group]; isOurs {
			group, name = shown, counterTitle(name)
		}
		if i == 0 || counter.Group != counters[i-1].Group {
			fmt.Fprintf(&block, "\n\t%s", printable.Line(group))
		}
		fmt.Fprintf(&block, "\n\t\t%s=%d", printable.Line(name), counter.Value)
	}
	return block.String()
}

var groupTitles = map[string]string{
	pb.FrameworkGroup: pb.FrameworkGroup, pb.FileSystemGroup: "File System Counters", pb.JobGroup: "Job Counters ",
}

// irregularTitles are those of Hadoop's that counterTitle cannot derive.
var irregularTitles = map[string]string{
	"SPILLED_RECORDS": "Spilled Records", "SHUFFLED_MAPS": "Shuffled Maps ", "FAILED_SHUFFLE": "Failed Shuffles",
	"CPU_MILLISECONDS": "CPU time spent (ms)", "PHYSICAL_MEMORY_BYTES": "Physical memory (bytes) snapshot",
	"FILE_BYTES_READ": "FILE: Number of bytes read", "FILE_BYTES_WRITTEN": "FILE: Number of bytes written",
	"HDFS_BYTES_READ": "HDFS: Number of bytes read", "HDFS_BYTES_WRITTEN": "HDFS: Number of bytes written",
	"TOTAL_LAUNCHED_MAPS": "Launched map tasks", "TOTAL_LAUNCHED_REDUCES": "Launched reduce tasks",
	"NUM_FAILED_MAPS": "Failed map tasks", "NUM_FAILED_REDUCES": "Failed reduce tasks",
	"NUM_KILLED_MAPS": "Killed map tasks", "NUM_KILLED_REDUCES": "Killed reduce tasks",
	"DATA_LOCAL_MAPS":      "Data-local map tasks",
	"SLOTS_MILLIS_MAPS":    "Total time spent by all maps in occupied slots (ms)",
	"SLOTS_MILLIS_REDUCES": "Total time spent by all reduces in occupied slots (ms)",
}

// counterTitle turns MAP_INPUT_RECORDS into "Map input records".
func counterTitle(name string) string {
	if title, irregular := irregularTitles[name]; irregular {
		return title
	}
	if name == "" || name != strings.ToUpper(name) { // A script has counted in one of the runtime's groups.
		return name
	}
	return name[:1] + strings.ToLower(strings.ReplaceAll(name[1:], "_", " "))
}
