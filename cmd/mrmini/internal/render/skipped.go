package render

import (
	"cmp"
	"fmt"
	"slices"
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
	return j.Status.State == pb.State_SUCCEEDED && leftOut == 0 && len(j.Status.Dropped) == 0 && j.leftFile() == ""
}

// describeSkipped tells what a job that has succeeded has left out.
func (j *Job) describeSkipped(f *fields) {
	var skipped []string
	if n := j.standard(pb.StandardCounter_MAP_SKIPPED_RECORDS); n > 0 {
		skipped = append(skipped, printable.Count(n, "bad record"))
	}
	if n := j.standard(pb.StandardCounter_REDUCE_SKIPPED_GROUPS); n > 0 {
		records := j.standard(pb.StandardCounter_REDUCE_SKIPPED_RECORDS)
		skipped = append(skipped, printable.Count(n, "bad key group")+" with "+printable.Count(records, "record"))
	}
	files := j.standard(pb.StandardCounter_MAP_SKIPPED_FILES)
	if files > 0 && j.Status.Files == nil {
		f.add("skipped", "%s", printable.Count(files, "bad file"))
	}
	saved, where := j.savedFiles(), ""
	if j.Printed {
		where = "; --output DIR would save them"
	} else if path := cmp.Or(saved[skipreport.Records], saved[skipreport.Keys]); path != "" && j.Status.ReplacedBy == "" {
		where = ", saved in " + path
	}
	if len(skipped) > 0 {
		f.add("skipped", "%s%s", strings.Join(skipped, " and "), where)
	}
	j.listSkipped(f, "skipped")
	if hasReport := (files > 0 || len(skipped) > 0) && !j.Printed; hasReport && j.Status.ReplacedBy != "" {
		f.add("skipped", "the report is gone, since %s has replaced the output", j.Status.ReplacedBy)
	} else if hasReport {
		f.add("skipped", "places and errors are in %s", storage.Join(string(j.Status.Output), skipreport.Name))
		if keys := saved[skipreport.Keys]; keys != "" {
			f.add("skipped", "the keys are in %s, which holds the reducer's input, not the mapper's", keys)
		}
		j.describeRerun(f, saved[skipreport.Records], saved[skipreport.Files])
	}
}

// savedFiles returns where the output has skipreport.Records, Keys and Files, if it does:
// a path, or a glob for several.
func (j *Job) savedFiles() map[string]string {
	saved, output := map[string]string{}, string(j.Status.Output)
	for piece, name := range skipreport.JoinedNames(j.winners()) {
		kind, _, _ := strings.Cut(string(piece.Name), ".")
		if path := storage.Join(output, name); saved[kind] != "" && saved[kind] != path {
			saved[kind] = storage.Join(output, kind+"*")
		} else if piece.Size > 0 { // A stored result may have empty pieces.
			saved[kind] = path
		}
	}
	return saved
}

// describeRerun tells how to give the repaired job just the records, and the list of files,
// that this one has skipped. Either path may be empty.
func (j *Job) describeRerun(f *fields, records, list string) {
	if j.Status.Files != nil {
		if j.Rerun.Words == nil {
			f.add("next", "after a repair, --retry-skipped runs just those files")
		} else {
			f.add("next", "after a repair, this runs just those files:")
			f.add("next", "%s", j.Rerun.with("--retry-skipped", "--resume"))
		}
		return
	}
	var input []string
	if records != "" {
		input = []string{"--input", records}
	}
	if list != "" {
		if !storage.IsLocal(list) { // --inputs-from could not read it.
			f.add("next", "copy %s into this directory", list)
			_, list = storage.Split(list)
		}
		input = append(input, "--inputs-from", list)
	}
	switch {
	case input == nil:
	case list == "" && !strings.HasSuffix(records, "*"):
		f.add("next", "give %s as --input to the repaired job, with the same flags", records)
	case j.Rerun.Bare == nil:
		f.add("next", "give the repaired job the same flags, and this input: %s", CommandLine(input...))
	default:
		output := []string{"--output", string(j.Status.Output) + "-repaired"}
		f.add("next", "after the repair, this runs the job on just what was skipped:")
		f.add("next", "%s", CommandLine(slices.Concat(j.Rerun.Bare, input, output)...))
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
