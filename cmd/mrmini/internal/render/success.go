package render

import (
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func (j *Job) describeSuccess(f *fields) {
	status := j.Status
	if status.Files != nil {
		f.add("files", "%v", countFiles(status))
		f.add("output", "in %s", status.Output)
	} else {
		j.describeRecords(f)
	}
	j.describeRecoveries(f)
	j.describeSkipped(f)
	var dropped []string
	for _, task := range status.Dropped {
		line := task.Id
		if task.Split != nil {
			line += " (" + Split(task.Split) + ")"
		}
		dropped = append(dropped, line+": "+printable.Short(task.Reason, longestReason))
	}
	j.list(f, "dropped", dropped)
	j.describeSkew(f)
	j.describeStderr(f)
}

func (j *Job) describeRecords(f *fields) {
	status := j.Status
	f.add("input", "%s (%s) read by %s", printable.Count(j.standard(pb.StandardCounter_MAP_INPUT_RECORDS), "record"),
		config.FormatSize(j.standard(pb.StandardCounter_MAP_INPUT_BYTES)),
		printable.Count(status.Maps.GetTotal(), "map"))
	place := "in " + string(status.Output)
	if j.Printed {
		place = "on standard output"
	}
	f.add("output", "%s %s", printable.Count(j.recordsWritten(), "record"), place)
	if left := j.leftFile(); left != "" {
		f.add("output", "the commands printed nothing, and the files that they left in their working directory, "+
			"such as %s, were dropped", left)
		f.add("next", "for one output from each input file, use: mrmini each 'COMMAND {in} {out}'")
	}
}

func (j *Job) recordsWritten() int64 {
	if j.Status.Reduces.GetTotal() == 0 {
		return j.standard(pb.StandardCounter_MAP_OUTPUT_RECORDS)
	}
	return j.standard(pb.StandardCounter_REDUCE_OUTPUT_RECORDS)
}

// leftFile names a file that a job with no output has left in a working directory, or returns "".
func (j *Job) leftFile() string {
	if left := j.samples(pb.LeftFilesTopic); len(left) > 0 && j.recordsWritten() == 0 {
		return left[0].Text
	}
	return ""
}

func (j *Job) describeRecoveries(f *fields) {
	both := func(name string) int64 {
		return j.Status.Counter(pb.JobGroup, name+"_MAPS") + j.Status.Counter(pb.JobGroup, name+"_REDUCES")
	}
	var parts []string
	for _, part := range []struct {
		n          int64
		noun, verb string
	}{
		{both("NUM_FAILED"), "attempt", "failed"},
		{both("NUM_LOST"), "attempt", "lost"},
		{both("REMADE"), "map", "redone"},
		{both("SPECULATIVE"), "backup", "started"},
	} {
		if part.n > 0 {
			parts = append(parts, printable.Count(part.n, part.noun)+" "+part.verb)
		}
	}
	if len(parts) > 0 {
		f.add("retries", "%s", strings.Join(parts, ", "))
	}
}

// A partition is skewed if it holds skewFactor times the average of the others,
// and enough records for that to cost time.
const (
	skewFactor  = 3
	skewRecords = 1000
)

func (j *Job) describeSkew(f *fields) {
	var heaviest id.Task
	var most, total, partitions int64
	for _, attempt := range j.winners() {
		name, err := id.ParseAttempt(attempt.Id)
		if err != nil || name.Task.Kind != id.Reduce {
			continue
		}
		records := attempt.Result.GetCounters().Get(pb.StandardCounter_REDUCE_INPUT_RECORDS)
		total += records
		partitions++
		if records > most {
			heaviest, most = name.Task, records
		}
	}
	if partitions > 1 && most >= skewRecords && most*(partitions-1) > skewFactor*(total-most) {
		f.add("skew", "partition %d (part-%05d) got %d%% of the %s for %s; "+
			"a combiner or a finer key would even them out",
			heaviest.Index, heaviest.Index, 100*most/total,
			printable.Count(total, "record"), printable.Count(partitions, "reducer"))
	}
}
