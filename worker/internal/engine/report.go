package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/skipreport"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/badrecord"
)

// shownBytes is how much of a bad record or key a description holds.
const shownBytes = 512

// withReport returns the last kept pass's result, with what it left out.
func (a *searchedAttempt) withReport(ctx context.Context, bad []badrecord.Finding) *pb.Result {
	if len(bad)+len(a.badFiles) == 0 {
		return a.kept
	}
	if err := a.addReport(ctx, bad); err != nil {
		return failed(err)
	}
	return a.kept
}

func (a *searchedAttempt) addReport(ctx context.Context, bad []badrecord.Finding) error {
	r, result := a.runner, a.kept
	if !r.isMap() && result.Digest != r.fetched.Digest {
		return errors.New("a map's output was made again, differently, during the search for bad keys")
	}
	skipped := a.describeBadFiles()
	items, err := a.describe(ctx, bad)
	if err != nil {
		return err
	}
	skipped = append(skipped, items...)

	stage := &stage{runner: r, files: result.Files}
	pairs, err := a.saveItems(ctx, stage, bad)
	if err == nil {
		err = stage.add(ctx, skipreport.Name, func(w io.Writer) error { return writeReport(w, skipped) })
	}
	result.Files, result.Skipped = stage.files, skipped[:min(len(skipped), pb.MostSkipped)]
	if counters := result.Counters; r.isMap() {
		counters.Add(pb.StandardCounter_MAP_SKIPPED_RECORDS, int64(len(bad)))
		counters.Add(pb.StandardCounter_MAP_SKIPPED_FILES, int64(len(a.badFiles)))
	} else {
		counters.Add(pb.StandardCounter_REDUCE_SKIPPED_GROUPS, int64(len(bad)))
		counters.Add(pb.StandardCounter_REDUCE_SKIPPED_RECORDS, pairs)
		counters.Add(pb.StandardCounter_REDUCE_INPUT_RECORDS, -pairs)
	}
	return err
}

func (a *searchedAttempt) describeBadFiles() (described []*pb.BadRecord) {
	for _, file := range a.badFiles {
		described = append(described, &pb.BadRecord{
			Kind: skipreport.File, File: []byte(file.Name), Error: shortError(file.Cause),
		})
	}
	return described
}

func shortError(err error) string { return printable.Short(err.Error(), longestMessage) }

// saveItems saves what was skipped, and returns how many lines the items were.
func (a *searchedAttempt) saveItems(ctx context.Context, to *stage, bad []badrecord.Finding) (lines int64, err error) {
	task := a.runner.newTask(ctx, io.Discard)
	var readErr error
	err = to.addSaved(ctx, func(yield func(savedItem) bool) {
		more := true
		for _, file := range a.badFiles {
			more = more && yield(savedFile(file.Name))
		}
		for _, finding := range bad {
			var file *input.File
			if readErr == nil && a.runner.isMap() {
				_, file, readErr = a.input.locate(finding.Item)
			}
			if readErr != nil || !more {
				return
			}
			readErr = a.input.read(finding.Item, func(key, value []byte) bool {
				if lines++; file != nil {
					more = yield(savedRecord(a.runner.input, file, value))
				} else {
					more = yield(savedKeyLine(task, a.appendLine(task, nil, key, value)))
				}
				return more
			})
		}
	})
	return lines, cmp.Or(readErr, err)
}

// appendLine appends a copied pair as the user knows it.
func (a *searchedAttempt) appendLine(t *Task, line, key, value []byte) []byte {
	if a.runner.isMap() {
		return append(line, value...)
	}
	return a.runner.program.AppendLine(t, line, key, value)
}

// describeQuickly tells as much of some items as it can find out in a bounded time.
func (a *searchedAttempt) describeQuickly(ctx context.Context, bad ...badrecord.Finding) []*pb.BadRecord {
	const leastTime = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, max(leastTime, a.runner.ExplainTime))
	defer cancel()
	described, _ := a.describe(ctx, bad) // A failure is worth showing without its line.
	return described
}

// describe takes ascending items. After an error it returns what it has.
func (a *searchedAttempt) describe(ctx context.Context, bad []badrecord.Finding) ([]*pb.BadRecord, error) {
	r := a.runner
	task := r.newTask(ctx, io.Discard)
	var described []*pb.BadRecord
	unnumbered := map[*pb.FileRange][]*pb.BadRecord{}
	for _, finding := range bad {
		record := &pb.BadRecord{Kind: r.itemName()}
		if finding.Failure != nil {
			record.Error = shortError(finding.Failure)
		}
		err := a.input.read(finding.Item, func(key, value []byte) bool {
			line := a.appendLine(task, nil, key, value)
			record.Text = bytes.Clone(line[:min(len(line), shownBytes)])
			return false
		})
		if err != nil {
			return described, err
		}
		if r.isMap() {
			at, file, err := a.input.locate(finding.Item)
			if err != nil {
				return described, err
			}
			record.File, record.Offset, record.Line = []byte(file.Name), at.Offset, at.Line
			if at.Line == 0 {
				unnumbered[file.Range] = append(unnumbered[file.Range], record)
			}
		}
		described = append(described, record)
	}
	for fileRange, records := range unnumbered {
		if err := a.numberLines(ctx, fileRange, records); err != nil {
			return described, err
		}
	}
	return described, nil
}

func (a *searchedAttempt) numberLines(ctx context.Context, fileRange *pb.FileRange, records []*pb.BadRecord) error {
	offsets := make([]int64, len(records))
	for i, record := range records {
		offsets[i] = record.Offset
	}
	lines, err := a.runner.input.LineNumbers(ctx, fileRange, offsets)
	for i, line := range lines {
		records[i].Line = line
	}
	return err
}

func writeReport(w io.Writer, skipped []*pb.BadRecord) error {
	for _, record := range skipped {
		if err := skipreport.Write(w, skipreport.RowOf(record)); err != nil {
			return err
		}
	}
	return nil
}
