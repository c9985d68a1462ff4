package render

import (
	"fmt"
	"strconv"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// JobRows returns a table of jobs, with its heading.
func JobRows(jobs []*pb.JobStatus) [][]string {
	rows := [][]string{{"ID", "NAME", "STATE", "MAPS", "REDUCES", "SUBMITTED", "TIME", "OUTPUT", "WAITING"}}
	for _, job := range jobs {
		rows = append(rows, []string{
			job.Id, printable.Short(job.Name, 30), job.State.String(),
			ratio(job.Maps.GetDone(), job.Maps.GetTotal()), ratio(job.Reduces.GetDone(), job.Reduces.GetTotal()),
			moment(job.SubmittedMs).Format(time.DateTime), elapsed(job),
			printable.Line(job.Output), printable.Line(job.Waiting),
		})
	}
	return rows
}

// TrackerRows returns a table of trackers, with its heading.
func TrackerRows(trackers []*pb.TrackerStatus) [][]string {
	rows := [][]string{{"NAME", "HOST", "STATE", "MAPS", "REDUCES", "DIRS", "FAULTS", "REASON"}}
	for _, tracker := range trackers {
		reason, usable := tracker.Reason, len(tracker.Dirs)
		for _, dir := range tracker.Dirs {
			if dir.Problem == "" {
				continue
			}
			usable--
			if reason == "" {
				reason = dir.Path + ": " + dir.Problem
			}
		}
		rows = append(rows, []string{
			printable.Line(tracker.Name), printable.Line(tracker.Host), tracker.State,
			ratio(tracker.RunningMaps, tracker.MapSlots), ratio(tracker.RunningReduces, tracker.ReduceSlots),
			ratio(usable, len(tracker.Dirs)), strconv.Itoa(int(tracker.Faults)), printable.Line(reason),
		})
	}
	return rows
}

func ratio[T int | int32](part, whole T) string { return fmt.Sprintf("%d/%d", part, whole) }

// EventLine returns an event as one line, without its end.
func EventLine(event *pb.Event) string {
	return fmt.Sprintf("%s  %-20s %s",
		moment(event.TimeMs).Format("15:04:05.000"), event.Kind, printable.Line(event.Text))
}
