// Package skipreport is the format of the report in which a job's output lists
// what it lacks. Attempts write the rows for what they skipped, and the JobTracker
// those for the tasks that it dropped.
package skipreport

import (
	"encoding/json"
	"io"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Name is the report's path in the output.
const Name = "_skipped/report.jsonl"

// The kinds of thing that an output can lack.
const (
	Record = "record"
	Key    = "key"
	File   = "file"
	Task   = "task"
)

// A Row is a line of the report. Its field names are an interface.
type Row struct {
	Kind      string `json:"kind"`
	File      string `json:"file"`
	Line      int64  `json:"line,omitempty"`
	Offset    int64  `json:"offset"`
	Length    int64  `json:"length,omitempty"`    // of a dropped map's range
	Partition *int   `json:"partition,omitempty"` // of a dropped reduce
	Key       string `json:"key,omitempty"`       // a group's first record
	Error     string `json:"error"`
}

// RowOf returns the row for something that an attempt skipped.
func RowOf(skipped *pb.BadRecord) Row {
	row := Row{
		Kind: skipped.Kind, File: string(skipped.File), Line: skipped.Line,
		Offset: skipped.Offset, Error: skipped.Error,
	}
	if skipped.Kind == Key {
		row.Key = string(skipped.Text)
	}
	return row
}

// Write writes a row.
func Write(w io.Writer, row Row) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(row)
}
