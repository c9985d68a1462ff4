package dashboard

import (
	"github.com/mrmini/mrmini/internal/base/printable"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A skippedRecord is a record, key or file that a job has left out.
type skippedRecord struct {
	Kind   string `json:"kind"`
	File   string `json:"file"`
	Line   int64  `json:"line"`
	Offset int64  `json:"offset"`
	Text   string `json:"text"`
	Error  string `json:"error"`
}

// firstSkipped returns what the journal has of the things that a job skipped.
func firstSkipped(job *pb.JobStatus) []skippedRecord {
	records := []skippedRecord{}
	for _, skipped := range job.Skipped {
		records = append(records, skippedRecord{
			Kind: printable.Line(skipped.Kind), File: printable.Line(skipped.File), Line: skipped.Line,
			Offset: skipped.Offset, Text: printable.Line(skipped.Text), Error: printable.Line(skipped.Error),
		})
	}
	return records
}
