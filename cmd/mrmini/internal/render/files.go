package render

import (
	"fmt"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A job of "mrmini each" is shown by its files, and not by its tasks.

type filesJSON struct {
	Total   int64 `json:"total"`
	Done    int64 `json:"done"`
	Kept    int64 `json:"kept"`
	Skipped int64 `json:"skipped"`
}

// countFiles returns nil for any other job.
func countFiles(status *pb.JobStatus) *filesJSON {
	if status.Files == nil {
		return nil
	}
	done, kept, skipped := status.FileOutcomes()
	return &filesJSON{status.Files.Total, done, kept, skipped}
}

func (c *filesJSON) String() string {
	return fmt.Sprintf("%s: %s done, %s kept, %s skipped",
		printable.Number(c.Total), printable.Number(c.Done), printable.Number(c.Kept), printable.Number(c.Skipped))
}

// A fileClock tells the time that is left from the pace since it was first asked.
type fileClock struct {
	began     time.Time
	firstDone int64
}

// describe returns a job's progress, as in "40% of 500: 150 done, 50 kept, 0 skipped; about 20s left".
func (c *fileClock) describe(status *pb.JobStatus) string {
	files := status.Files
	if c.began.IsZero() {
		c.began, c.firstDone = time.Now(), files.Done
	}
	text := fmt.Sprintf("%d%% of %v", percent(filesAsTasks(status)), countFiles(status))
	if done, left := files.Done-c.firstDone, files.Total-files.Kept-files.Done; done > 0 && left > 0 {
		rest := time.Duration(float64(time.Since(c.began)) * float64(left) / float64(done))
		unit := time.Second
		if rest > 10*time.Minute {
			unit = time.Minute
		}
		text += fmt.Sprintf("; about %v left", max(time.Second, rest.Round(unit)))
	}
	return text
}

func filesAsTasks(status *pb.JobStatus) *pb.TaskCounts {
	return &pb.TaskCounts{Total: int32(status.Files.Total), Done: int32(status.Files.Kept + status.Files.Done)}
}
