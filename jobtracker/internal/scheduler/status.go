package scheduler

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// The methods here change nothing, and what they return is never changed later.

// Status returns the status of a job, or nil if it has ended or never was.
func (s *Scheduler) Status(jobID id.Job) *pb.JobStatus {
	if j := s.job(jobID); j != nil {
		return s.status(j)
	}
	return nil
}

// Jobs returns the jobs that have not ended, oldest first.
func (s *Scheduler) Jobs() (jobs []id.Job) {
	for _, j := range s.jobs {
		jobs = append(jobs, j.id)
	}
	return jobs
}

// RunsTasks reports whether a job exists and its end is not yet decided.
func (s *Scheduler) RunsTasks(jobID id.Job) bool { return s.activeJob(jobID) != nil }

// Progress returns the latest progress of an attempt, or nil unless it runs.
func (s *Scheduler) Progress(attempt string) *pb.Progress {
	if a := s.running[attempt]; a != nil {
		return a.progress
	}
	return nil
}

// MapSlots counts the map slots of the trackers that may get work.
func (s *Scheduler) MapSlots() (slots int) {
	for _, t := range s.trackers {
		if t.usable() {
			slots += t.slots[id.Map]
		}
	}
	return slots
}

// Trackers returns every known tracker, in name order.
func (s *Scheduler) Trackers() []*pb.TrackerStatus {
	var all []*pb.TrackerStatus
	for _, t := range s.trackers {
		if t.record.Forgotten {
			continue
		}
		state, reason := t.standing()
		all = append(all, &pb.TrackerStatus{
			Name: t.name(), State: state, Reason: reason, Host: t.record.Host, Address: t.record.Address,
			MapSlots: int32(t.slots[id.Map]), RunningMaps: t.busySlots(id.Map),
			ReduceSlots: int32(t.slots[id.Reduce]), RunningReduces: t.busySlots(id.Reduce),
			Dirs: t.dirs, Faults: int32(len(t.record.FaultsMs)),
		})
	}
	return all
}

func (s *Scheduler) status(j *job) *pb.JobStatus {
	status := &pb.JobStatus{
		Id: j.id.String(), Name: j.plan.Job.GetSpec().GetName(), Priority: config.PriorityName(j.priority),
		Output: []byte(j.output()), SubmittedMs: j.plan.SubmittedMs,
		Maps: j.maps().counts(), Reduces: j.reduces().counts(), Counters: j.counters.list(), Waiting: s.whyWaiting(j),
	}
	status.Skipped, status.Files = j.firstSkipped(), j.fileCounts()
	status.Dropped = j.firstDropped()
	status.MoreDropped = int32(len(j.maps().dropped) + len(j.reduces().dropped) - len(status.Dropped))
	return status
}

// fileCounts adds to the winners' files those that running attempts are through with.
func (j *job) fileCounts() *pb.FileCounts {
	counts := proto.CloneOf(j.files)
	for a := range j.maps().running.all() {
		if t := a.task; counts != nil && !t.done() && a == t.running[0] {
			counts.Done += a.progress.GetFilesDone()
		}
	}
	return counts
}

// firstDropped stops early, since a job may drop a million tasks, each with a
// long list of files. The journal has them all.
func (j *job) firstDropped() (first []*pb.DroppedTask) {
	const enough, enoughBytes = 100, 1 << 20
	size := 0
	for _, kind := range kinds {
		for _, t := range j.phases[kind].dropped {
			if len(first) == enough || size >= enoughBytes {
				return first
			}
			dropped := t.asDropped()
			first = append(first, dropped)
			size += proto.Size(dropped)
		}
	}
	return first
}

func (t *task) asDropped() *pb.DroppedTask {
	return &pb.DroppedTask{Id: t.id().String(), Reason: t.dropped, Split: t.split()}
}

func (p *phase) counts() *pb.TaskCounts {
	counts := &pb.TaskCounts{
		Total: int32(len(p.tasks)), Done: int32(p.done), Running: int32(p.running.len()), Fraction: 1,
	}
	if p.complete() {
		return counts
	}
	done := float32(p.done)
	for a := range p.running.all() {
		if t := a.task; !t.done() && a == t.running[0] {
			var furthest float32
			for _, rival := range t.running {
				furthest = max(furthest, rival.fractionDone())
			}
			done += furthest
		}
	}
	counts.Fraction = done / float32(len(p.tasks))
	return counts
}

// fractionDone counts the shuffle as the first half of a reduce.
func (a *attempt) fractionDone() float32 {
	switch fraction := a.progress.GetFraction(); {
	case a.task.kind == id.Map:
		return fraction
	case a.progress.GetPhase() <= pb.Progress_SHUFFLE:
		return fraction / 2
	default:
		return (1 + fraction) / 2
	}
}

func (s *Scheduler) whyWaiting(j *job) string {
	if j.work != "" && j.work != Inspect {
		return j.whyStepWaits()
	}
	for _, kind := range kinds {
		if why := s.whyPhaseWaits(j, kind); why != "" {
			return why
		}
	}
	if j.unchecked.len() > 0 && j.maps().complete() && j.reduces().complete() {
		return j.whyChecksWait()
	}
	if n := j.pausing.len(); n > 0 {
		return "the retry delay holds back " + printable.Count(n, "failed task")
	}
	return ""
}

func (s *Scheduler) whyPhaseWaits(j *job, kind id.Kind) string {
	p := &j.phases[kind]
	if p.storageWait.paused && p.queued() > 0 {
		return fmt.Sprintf("a disk is full, and the %ss pause for room: %s", kind, p.storageWait.cause)
	}
	for a := range p.running.all() {
		if a.tracker.presence == awaited {
			return fmt.Sprintf("%s: %s", a, a.tracker.absence)
		}
		if a.progress.GetWaiting() && a.progress.Phase != pb.Progress_SHUFFLE && a.progress.Status != "" {
			return fmt.Sprintf("%s: %s", a, printable.Short(a.progress.Status, maxReasonLen))
		}
	}
	queued := j.queued(kind)
	switch {
	case queued == 0 || !j.mayStart(kind):
		return ""
	case !slices.ContainsFunc(s.trackers, func(t *tracker) bool { return t.usable() && t.slots[kind] > 0 }):
		return fmt.Sprintf("no tracker can run a %s: %s", kind, s.trackerTroubles(kind))
	case j.atLimit(kind):
		return fmt.Sprintf("%s queued, since the job limits its running tasks", printable.Count(queued, kind.String()))
	case s.hasFreeSlot(kind) && p.retries.len() > 0 && p.retries.first().unchecked():
		return j.whyChecksWait()
	case s.hasFreeSlot(kind):
		return fmt.Sprintf("%s queued for a busy tracker, since this job has gone wrong on the free ones",
			printable.Count(queued, kind.String()))
	case p.running.len() == 0:
		return fmt.Sprintf("every %s slot is busy with other jobs", kind)
	}
	return ""
}

func (s *Scheduler) trackerTroubles(kind id.Kind) string {
	const shown = 3
	if len(s.trackers) == 0 {
		return "none has registered"
	}
	var troubles []string
	for _, t := range s.trackers[:min(shown, len(s.trackers))] {
		if t.usable() {
			troubles = append(troubles, fmt.Sprintf("%s has no %s slots", t.name(), kind))
		} else {
			troubles = append(troubles, t.trouble())
		}
	}
	if len(s.trackers) > shown {
		troubles = append(troubles, "see `mrmini tracker list` for the rest")
	}
	return strings.Join(troubles, "; ")
}
