package engine

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"iter"
	"strings"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/skipreport"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/badrecord"
)

// A savedItem is something skipped, as input for another job: some text, for a file of the
// output that has this name and begins with this preamble.
type savedItem struct {
	name           string
	preamble, text []byte
	source         []byte // as in a pb.StagedFile
}

// save stages what was skipped, and then the rows of its report: a piece for each run of items
// that go to the same file.
func (a *searchedAttempt) save(ctx context.Context, to *stage, bad []badrecord.Finding, rows []*pb.BadRecord) (readErr error) {
	next, stop := iter.Pull(func(yield func(savedItem) bool) { readErr = a.eachSaved(ctx, bad, rows, yield) })
	defer stop()
	for item, more := next(); more; {
		name, preamble, source := item.name, item.preamble, item.source
		err := to.add(ctx, name, func(w io.Writer) (err error) {
			for ; err == nil && more && item.name == name; item, more = next() {
				if !bytes.Equal(item.preamble, preamble) || !bytes.Equal(item.source, source) {
					break
				}
				_, err = w.Write(item.text)
			}
			return err
		})
		if err != nil {
			stop() // now, since it sets the result
			return err
		}
		staged := to.files[len(to.files)-1]
		staged.Preamble, staged.Source = preamble, source
	}
	return readErr
}

// sourceOf returns, for "mrmini each", the stored file that has a name or holds a member of that name.
func (a *searchedAttempt) sourceOf(name []byte) []byte {
	for _, file := range a.launch.GetSplit().GetRanges() {
		if a.Each && strings.HasPrefix(string(name)+"/", string(file.Path)+"/") {
			return file.Path
		}
	}
	return nil
}

// eachSaved takes rows that describe the bad files, and then the findings.
func (a *searchedAttempt) eachSaved(ctx context.Context, bad []badrecord.Finding, rows []*pb.BadRecord, yield func(savedItem) bool,
) error {
	more, task := true, a.newTask(ctx, io.Discard)
	defer func() { a.kept.Notices = append(a.kept.Notices, task.notices...) }()
	for _, file := range a.badFiles {
		more = more && yield(savedItem{name: skipreport.Files, text: []byte(file.Name + "\n"), source: a.sourceOf([]byte(file.Name))})
	}
	var headed *input.File // the last record's file, with any header that its program takes
	for i, finding := range bad {
		source := a.sourceOf(rows[len(a.badFiles)+i].File)
		pairs, err := a.copy.read(finding.Item)
		if err != nil || !more {
			return err
		}
		if finding.OnlyIfLast {
			text := a.worded(goesOnAsJQDoes + ", " + dropsOthers)
			task.Warn(text)
			task.WarnOnce(pb.StderrTopic, text) // The summary shows it beside what was dropped.
		}
		switch {
		case !a.isMap():
			end := cmp.Or(config.RecordDelimiter.Get(a.Settings), "\n")
			for has := true; has && more; has = pairs.Next() {
				a.kept.Counters.Add(pb.StandardCounter_REDUCE_SKIPPED_RECORDS, 1)
				a.kept.Counters.Add(pb.StandardCounter_REDUCE_INPUT_RECORDS, -1)
				line := a.program.AppendLine(task, nil, pairs.Key(), pairs.Value())
				more = yield(savedItem{name: skipreport.Keys, text: append(line, end...)})
			}
			err = pairs.Err()
		case a.WholeFiles:
			more = yield(savedItem{name: skipreport.Files, text: append(pairs.Value(), '\n'), source: source})
		default:
			if headed, err = a.withHeader(task, finding, headed); err == nil {
				name, preamble, text := a.input.Save(headed, pairs.Value())
				more = yield(savedItem{name, preamble, text, source})
			}
		}
		if err != nil {
			return err
		}
	}
	for i := 0; more && i < len(rows); i++ {
		var line bytes.Buffer
		if err := skipreport.Write(&line, skipreport.RowOf(rows[i])); err != nil {
			return err
		}
		more = yield(savedItem{name: skipreport.Name, text: line.Bytes(), source: a.sourceOf(rows[i].File)})
	}
	return nil
}

// withHeader returns a bad record's file, or last if that is the same. If the job names no
// header, a command may yet take the first line for one. It then fails otherwise, or not at
// all, when the record comes first.
func (a *searchedAttempt) withHeader(task *Task, bad badrecord.Finding, last *input.File) (*input.File, error) {
	at, err := a.copy.record(bad.Item)
	file := at.file
	if err != nil || last != nil && last.Name == file.Name {
		return last, err
	}
	if file.StartsAtCut && bad.Item == at.FirstItem {
		task.Warn("a skipped record is just after a cut in its file; if it may be part of a longer one, " + sayWhatRecordsAre)
	}
	if file.Header != nil || file.Range.Offset > 0 || bad.Item == at.FirstItem || a.program.Traits().InProcess || bad.Kind == badrecord.Hang {
		return file, nil
	}
	alone, err := a.Run(task.ctx, badrecord.Run{Items: badrecord.Items{}.Append(bad.Item, bad.Item+1)})
	switch isTable := file.Dialect == nil && input.IsNamedTable(file.Name); {
	case err == nil && isTable && alone.Kind != bad.Kind:
		first, err := a.copy.record(at.FirstItem)
		headed := *file
		headed.Header = first.data
		return &headed, err
	case err == nil && alone.Err == nil:
		task.Warn("a skipped record passes when it comes first; if the program takes the first line for a header, " +
			"put that line before the saved records, or give --format csv")
	}
	return file, err
}
