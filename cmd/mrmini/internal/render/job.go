package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Job is what is known about a job.
type Job struct {
	Status   *pb.JobStatus
	Attempts []*pb.Attempt
	// Culprit is the attempt that failed the job, if one did.
	Culprit *pb.AttemptDetail
	Flags   ClusterFlags
	// Printed says that the output goes to standard output, and is not kept.
	Printed bool
	Rerun   Rerun
}

func named(status *pb.JobStatus) string {
	return fmt.Sprintf("%s (%s)", status.Id, printable.Short(status.Name, 40))
}

// Started returns the line for a job that has just been submitted.
func Started(status *pb.JobStatus) string {
	if files := status.Files; files != nil {
		return fmt.Sprintf("Started %s: %s in %s", named(status), printable.Count(files.Total-files.Kept, "file"),
			printable.Count(status.Maps.GetTotal(), "map"))
	}
	return fmt.Sprintf("Started %s: %s, %s", named(status), printable.Count(status.Maps.GetTotal(), "map"),
		printable.Count(status.Reduces.GetTotal(), "reduce"))
}

// Resumed returns the line for a job that has been taken up again.
func Resumed(status *pb.JobStatus) string {
	return fmt.Sprintf("Resuming %s, with %s done", named(status), finished(status))
}

// Summary says how the job stands or ended, and explains a failure.
func (j *Job) Summary() string {
	var f fields
	status := j.Status
	title := named(status) + " " + status.State.String()
	switch status.State {
	case pb.State_RUNNING:
		fmt.Fprintf(&f, "%s for %s\n", title, elapsed(status))
		j.describeProgress(&f)
	case pb.State_SUCCEEDED:
		fmt.Fprintf(&f, "%s in %s\n", title, elapsed(status))
		j.describeSuccess(&f)
	default:
		fmt.Fprintf(&f, "%s after %s\n", title, elapsed(status))
		j.explainFailure(&f)
		j.describeKeptWork(&f)
	}
	return f.String()
}

// Counters lists the job's counters by group, leaving out zeros.
func (j *Job) Counters() string {
	var out strings.Builder
	counters := slices.DeleteFunc(slices.Clone(j.Status.Counters), func(c *pb.Counter) bool { return c.Value == 0 })
	for i, counter := range counters {
		if i == 0 || counter.Group != counters[i-1].Group {
			fmt.Fprintf(&out, "\n%s\n", printable.Line(counter.Group))
		}
		fmt.Fprintf(&out, "  %-32s %15s\n", printable.Line(counter.Name), printable.Number(counter.Value))
	}
	return out.String()
}

// mostListed bounds each list in a summary. The JSON form has everything.
const mostListed = 5

func (j *Job) describeProgress(f *fields) {
	status := j.Status
	f.add("output", "%s", status.Output)
	f.add("maps", "%s", tasks(status.Maps))
	if status.Files != nil {
		f.add("files", "%v", countFiles(status))
	} else {
		f.add("reduces", "%s", tasks(status.Reduces))
	}
	if status.Waiting != "" {
		f.add("waiting", "%s", status.Waiting)
	}
	var running []string
	for _, attempt := range j.Attempts {
		if attempt.State == pb.State_RUNNING {
			progress := attempt.Progress
			running = append(running, fmt.Sprintf("%s on %s: %s %d%% %s", attempt.Id, attempt.Tracker,
				strings.ToLower(progress.GetPhase().String()), int(100*progress.GetFraction()),
				printable.Short(progress.GetStatus(), 100)))
		}
	}
	j.list(f, "running", running)
	j.describeRecoveries(f)
	j.describeStderr(f)
}

func tasks(counts *pb.TaskCounts) string {
	return fmt.Sprintf("%s of %s done, %s running",
		printable.Number(counts.GetDone()), printable.Number(counts.GetTotal()), printable.Number(counts.GetRunning()))
}

// percent is the share of the tasks that have finished. A running task's own progress
// is no part of it: that counts the input fed to a command, which may take it all at once.
func percent(counts *pb.TaskCounts) int {
	if counts.GetDone() >= counts.GetTotal() {
		return 100
	}
	return int(100 * int64(counts.Done) / int64(counts.Total))
}

// tally counts tasks, as in "2/8, 4 running".
func tally(counts *pb.TaskCounts) string {
	text := ratio(counts.GetDone(), counts.GetTotal())
	if counts.GetRunning() > 0 {
		text += fmt.Sprintf(", %d running", counts.Running)
	}
	return text
}

// list adds the first few lines, and says where the rest are.
func (j *Job) list(f *fields, label string, lines []string) {
	for _, line := range lines[:min(len(lines), mostListed)] {
		f.add(label, "%s", strings.TrimSpace(line))
	}
	if len(lines) > mostListed {
		f.add(label, "and %s more: %s",
			printable.Number(len(lines)-mostListed), j.command("status", j.Status.Id, "--json"))
	}
}

func (j *Job) command(words ...string) string { return j.Flags.Command("job", words...) }

func (j *Job) standard(counter pb.StandardCounter) int64 { return j.Status.Standard(counter) }

// winners returns the attempts whose results count.
func (j *Job) winners() []*pb.Attempt {
	return slices.DeleteFunc(slices.Clone(j.Attempts), func(a *pb.Attempt) bool { return a.State != pb.State_SUCCEEDED })
}

// Split names the input of a map.
func Split(split *pb.Split) string {
	ranges := split.GetRanges()
	if len(ranges) == 0 {
		return "none"
	}
	first := ranges[0]
	text := fmt.Sprintf("%s, bytes %d to %d", first.Path, first.Offset, first.Offset+first.Length)
	if len(ranges) == 1 {
		return text
	}
	var rest int64
	for _, r := range ranges[1:] {
		rest += r.Length
	}
	return fmt.Sprintf("%s, and %s of %s up to %s",
		text, config.FormatSize(rest), printable.Count(len(ranges)-1, "more file"), ranges[len(ranges)-1].Path)
}
