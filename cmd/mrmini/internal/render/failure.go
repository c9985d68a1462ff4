package render

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/advice"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/skipreport"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// These keep an explanation to about 20 lines.
const (
	logLines      = 10
	longestLine   = 200
	longestReason = 400
)

func (j *Job) explainFailure(f *fields) {
	f.add("cause", "%s", j.Status.Error)
	name, err := id.ParseAttempt(j.Culprit.GetAttempt().GetId())
	if err != nil {
		if j.Status.State == pb.State_FAILED {
			f.add("next", "see what happened: %s", j.command("events", j.Status.Id))
		}
		return
	}
	failure := j.Culprit.Attempt.Result.GetFailure()
	f.add("task", "%s", name.Task)
	if name.Task.Kind == id.Map {
		f.add("input", "%s", Split(j.Culprit.Launch.GetSplit()))
	}
	j.listAttemptsOf(f, name.Task)
	j.describeWhatFails(f, failure)
	for _, line := range logExcerpt(failure.GetLogTail()) {
		f.add("log", "| %s", line)
	}
	for _, step := range advice.NextSteps(j.Culprit, j.command) {
		f.add("next", "%s", step)
	}
}

// describeWhatFails shows the record that failed the job or, if it passed a budget,
// the first of those that it found.
func (j *Job) describeWhatFails(f *fields, failure *pb.Failure) {
	culprit := j.Culprit.Attempt
	passedBudget := culprit.State == pb.State_SUCCEEDED || len(culprit.Result.GetSkipped()) > 0
	if !passedBudget || len(j.Status.Skipped) == 0 {
		describeRecord(f, failure.GetRecord())
		return
	}
	j.listSkipped(f, "found")
	if first := j.Status.Skipped[0]; failure == nil && first.Kind != skipreport.File {
		f.add("found", "the first fails with: %s", printable.Short(first.Error, longestReason))
	}
}

// Replayed says how a replayed map ended. Its log has been shown already.
func Replayed(result *pb.Result) string {
	var f fields
	fmt.Fprintf(&f, "The replay %s\n", result.GetState())
	if failure := result.GetFailure(); failure != nil {
		f.add("cause", "%s", failure.Message)
		describeRecord(&f, failure.Record)
		if failure.Hint != "" {
			f.add("next", "%s", failure.Hint)
		}
	} else {
		f.add("input", "%s", printable.Count(result.GetCounters().Get(pb.StandardCounter_MAP_INPUT_RECORDS), "record"))
		records := result.GetCounters().Get(pb.StandardCounter_MAP_OUTPUT_RECORDS)
		f.add("output", "%s", printable.Count(records, "record"))
	}
	for _, warning := range result.WarningTexts() {
		f.add("warning", "%s", warning)
	}
	return f.String()
}

// listAttemptsOf gives one line to attempts in a row that ended alike. It leaves
// out those that were killed: they are no cause.
func (j *Job) listAttemptsOf(f *fields, task id.Task) {
	const mostInALine = 20
	var lines, alike []string
	var lastEnd string
	for _, attempt := range j.Attempts {
		name, err := id.ParseAttempt(attempt.Id)
		if err != nil || name.Task != task || attempt.State == pb.State_KILLED {
			continue
		}
		end := attempt.State.String()
		if strings.HasSuffix(j.Status.Error, ": "+attempt.Reason) {
			end += " as above"
		} else if attempt.Reason != "" {
			end += ": " + printable.Short(attempt.Reason, longestReason)
		}
		if end != lastEnd || len(alike) == mostInALine {
			lines, alike, lastEnd = append(lines, ""), nil, end
		}
		alike = append(alike, fmt.Sprintf("#%d on %s", name.Number, attempt.Tracker))
		lines[len(lines)-1] = strings.Join(alike, ", ") + " " + end
	}
	j.list(f, "attempts", lines)
}

func describeRecord(f *fields, record *pb.BadRecord) {
	switch {
	case record == nil:
		return
	case record.Kind == skipreport.File:
		f.add("file", "%s", record.File)
		return
	case len(record.File) == 0:
		f.add("key", "%s", printable.Short(record.Text, longestLine))
		return
	case record.Line > 0:
		f.add("record", "%s, line %d, offset %d:", record.File, record.Line, record.Offset)
	default:
		f.add("record", "%s, offset %d:", record.File, record.Offset)
	}
	f.add("record", "%s", printable.Short(record.Text, longestLine))
}

// logExcerpt returns the lines that tell most: the end of a log, or the start of
// the Go stack in it, which has the innermost call first.
func logExcerpt(log []byte) []string {
	var lines []string
	for line := range bytes.Lines(log) {
		// A line that only underlines the one before is not worth its room.
		if line = bytes.TrimRight(line, " \t\r\n"); len(bytes.Trim(line, " ^~")) > 0 {
			lines = append(lines, printable.Short(bytes.ReplaceAll(line, []byte("\t"), []byte("    ")), longestLine))
		}
	}
	start := max(0, len(lines)-logLines)
	if stack := slices.IndexFunc(lines, startsStack); stack >= 0 {
		start = min(start, stack)
	}
	return lines[start:min(len(lines), start+logLines)]
}

func startsStack(line string) bool {
	return strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") ||
		strings.HasPrefix(line, "goroutine ") && strings.HasSuffix(line, "]:")
}
