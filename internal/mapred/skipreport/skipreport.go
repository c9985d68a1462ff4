// Package skipreport is the format of the report in which a job's output lists
// what it lacks. Attempts write the rows for what they skipped, and the JobTracker
// those for the tasks that it dropped. It also names the files that are saved
// beside the report.
package skipreport

import (
	"encoding/json"
	"fmt"
	"io"
	"path"
	"strings"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// These are paths in the output.
const (
	Dir     = "_skipped"
	Name    = Dir + "/report.jsonl"
	Records = Dir + "/records" // of maps; a number and an extension may follow
	Keys    = Dir + "/keys"    // the lines of reducers' keys
	Files   = Dir + "/files"   // the names of whole or damaged files
)

// IsJoined reports whether many tasks contribute to the output's file of this name.
func IsJoined(name string) bool { return strings.HasPrefix(name, Dir+"/") }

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

// Count returns how many rows of each kind a report, or a part of one, has.
func Count(report io.Reader) (map[string]int64, error) {
	counts := map[string]int64{}
	for rows := json.NewDecoder(report); rows.More(); {
		var row Row
		if err := rows.Decode(&row); err != nil {
			return counts, err
		}
		counts[row.Kind]++
	}
	return counts, nil
}

// JoinedNames takes a job's winners in task order, maps first, and returns the path in the
// output of each piece that they have staged in Dir. Pieces share a file if they have the
// same name and preamble. After the first preamble of a name, the files are numbered, as in
// records-2.csv. If no map has saved a record, Keys takes the name of Records.
func JoinedNames(winners []*pb.Attempt) map[*pb.StagedFile]string {
	names := map[*pb.StagedFile]string{}
	numbers := map[[2]string]int{} // by name and preamble
	counts := map[string]int{}     // of a name's preambles
	hasRecords := false
	for _, winner := range winners {
		for _, piece := range winner.Result.GetFiles() {
			name := string(piece.Name)
			if path.Dir(name) != Dir {
				continue
			}
			group := [2]string{name, string(piece.Preamble)}
			if numbers[group] == 0 {
				counts[name]++
				numbers[group] = counts[name]
			}
			hasRecords = hasRecords || strings.HasPrefix(name, Records)
			if name == Keys && !hasRecords {
				name = Records
			} else if number, extension := numbers[group], path.Ext(name); number > 1 {
				name = fmt.Sprint(strings.TrimSuffix(name, extension), "-", number, extension)
			}
			names[piece] = name
		}
	}
	return names
}
