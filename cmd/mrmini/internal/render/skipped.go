package render

import (
	"fmt"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/skipreport"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// IsClean reports whether the job has succeeded and left out nothing, so that its
// summary tells of no error and warns of no loss.
func (j *Job) IsClean() bool {
	leftOut := j.standard(pb.StandardCounter_MAP_SKIPPED_RECORDS) + j.standard(pb.StandardCounter_MAP_SKIPPED_FILES) +
		j.standard(pb.StandardCounter_REDUCE_SKIPPED_GROUPS)
	return j.Status.State == pb.State_SUCCEEDED && leftOut == 0 && len(j.Status.Dropped) == 0
}

// describeSkipped tells what a job that has succeeded has left out.
func (j *Job) describeSkipped(f *fields) {
	output := string(j.Status.Output)
	var saved []string
	if n := j.standard(pb.StandardCounter_MAP_SKIPPED_RECORDS); n > 0 {
		saved = append(saved, printable.Count(n, "bad record"))
	}
	if n := j.standard(pb.StandardCounter_REDUCE_SKIPPED_GROUPS); n > 0 {
		records := j.standard(pb.StandardCounter_REDUCE_SKIPPED_RECORDS)
		saved = append(saved, printable.Count(n, "bad key group")+" with "+printable.Count(records, "record"))
	}
	files := j.standard(pb.StandardCounter_MAP_SKIPPED_FILES)
	if files > 0 {
		f.add("skipped", "%s", printable.Count(files, "bad file"))
	}
	if len(saved) > 0 && j.Printed {
		f.add("skipped", "%s; --output DIR would save them", strings.Join(saved, " and "))
	} else if len(saved) > 0 {
		f.add("skipped", "%s, saved in %s", strings.Join(saved, " and "), storage.Join(output, "_skipped/records"))
	}
	j.listSkipped(f, "skipped")
	if (files > 0 || len(saved) > 0) && !j.Printed {
		f.add("skipped", "places and errors are in %s", storage.Join(output, skipreport.Name))
	}
}

// listSkipped adds a line for each of the first few things that were skipped.
func (j *Job) listSkipped(f *fields, label string) {
	first := j.Status.Skipped
	for _, skipped := range first[:min(len(first), mostListed)] {
		f.add(label, "%s", skippedLine(skipped))
	}
}

func skippedLine(skipped *pb.BadRecord) string {
	text := printable.Short(skipped.Text, longestLine)
	switch {
	case skipped.Kind == skipreport.File:
		return fmt.Sprintf("%s: %s", skipped.File, printable.Short(skipped.Error, longestLine))
	case skipped.Kind == skipreport.Key:
		return "key " + text
	case skipped.Line > 0:
		return fmt.Sprintf("%s, line %d: %s", skipped.File, skipped.Line, text)
	}
	return fmt.Sprintf("%s, offset %d: %s", skipped.File, skipped.Offset, text)
}
