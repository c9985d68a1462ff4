package engine

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/skipreport"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/badrecord"
)

// shownBytes is how much of a bad record or key a description holds.
const shownBytes = 512

// addReport adds to the last kept pass's result what it has left out.
func (a *searchedAttempt) addReport(ctx context.Context, bad []badrecord.Finding) error {
	result := a.kept
	if !a.isMap() && result.Digest != a.fetched.Digest {
		return errors.New("a map's output was made again, differently, during the search for bad keys")
	}
	skipped, err := a.describe(ctx, bad)
	if err != nil {
		return err
	}
	stage := &stage{fileQueue: fileQueue{runner: a.runner, files: result.Files}}
	for _, row := range skipped {
		result.Counters.Add(skipCounters[row.Kind], 1)
	}
	err = a.save(ctx, stage, bad, skipped)
	result.Files, result.Skipped = stage.files, pb.FirstSkipped(skipped)
	return err
}

var skipCounters = map[string]pb.StandardCounter{
	skipreport.Record: pb.StandardCounter_MAP_SKIPPED_RECORDS,
	skipreport.File:   pb.StandardCounter_MAP_SKIPPED_FILES,
	skipreport.Key:    pb.StandardCounter_REDUCE_SKIPPED_GROUPS,
}

func shortError(err error) string { return printable.Short(err.Error(), longestMessage) }

// describe returns the bad files, and then some ascending items. After an error it returns what it has.
func (a *searchedAttempt) describe(ctx context.Context, bad []badrecord.Finding) (described []*pb.BadRecord, _ error) {
	for _, file := range a.badFiles {
		described = append(described, &pb.BadRecord{Kind: skipreport.File, File: []byte(file.Name), Error: shortError(file.Cause)})
	}
	task := a.newTask(ctx, io.Discard)
	unnumbered := map[*pb.FileRange][]*pb.BadRecord{}
	for _, finding := range bad {
		pairs, err := a.copy.read(finding.Item)
		if err != nil {
			return described, err
		}
		row, text := &pb.BadRecord{Kind: a.itemName()}, pairs.Value()
		if finding.Err != nil {
			row.Error = shortError(finding.Err)
		}
		if finding.Kind == unreadable {
			row.Kind = skipreport.File
		}
		if a.isMap() {
			at := parsePlace(pairs.Key())
			file, err := a.fileAt(a.copy.Data, at)
			if err != nil {
				return described, err
			}
			if row.File, row.Offset, row.Line = []byte(file.Name), at.Offset, at.Line; at.Line == 0 {
				unnumbered[file.Range] = append(unnumbered[file.Range], row)
			}
		} else {
			text = a.program.AppendLine(task, nil, pairs.Key(), text)
		}
		row.Text = bytes.Clone(text[:min(len(text), shownBytes)])
		described = append(described, row)
	}
	for fileRange, rows := range unnumbered {
		offsets := make([]int64, len(rows))
		for i, row := range rows {
			offsets[i] = row.Offset
		}
		lines, err := a.input.LineNumbers(ctx, fileRange, offsets)
		if err != nil {
			return described, err
		}
		for i, line := range lines {
			rows[i].Line = line
		}
	}
	return described, nil
}
