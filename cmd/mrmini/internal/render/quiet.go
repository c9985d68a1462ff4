package render

import (
	"fmt"
	"io"

	"github.com/mrmini/mrmini/internal/base/printable"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Quiet stands in for Progress, and shows only a running job's warnings.
type Quiet struct{ Log io.Writer }

// Event shows an event if it is a warning.
func (q Quiet) Event(event *pb.Event) {
	if event.Kind == "warning" {
		fmt.Fprintln(q.Log, "warning:", printable.Short(event.Text, longestReason))
	}
}

// Outage tells that the JobTracker has gone, or is back.
func (q Quiet) Outage(line string) { fmt.Fprintln(q.Log, printable.Line(line)) }

// Status shows nothing.
func (Quiet) Status(*pb.JobStatus) {}

// Close has nothing to end.
func (Quiet) Close() {}

// IsClean reports whether the job has succeeded and left out nothing, so that its
// summary tells of no error and warns of no loss.
func (j *Job) IsClean() bool {
	leftOut := j.standard(pb.StandardCounter_MAP_SKIPPED_RECORDS) + j.standard(pb.StandardCounter_MAP_SKIPPED_FILES) +
		j.standard(pb.StandardCounter_REDUCE_SKIPPED_GROUPS)
	return j.Status.State == pb.State_SUCCEEDED && leftOut == 0 && len(j.Status.Dropped) == 0
}
