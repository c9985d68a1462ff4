package scheduler

import (
	"errors"
	"slices"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A job that fails or is killed after some of its tasks have won is resumable. It ends like
// any other, but its clean-up is put off: its staged files stay, and so does its map output.
// To resume it is to restore it from the journal, as after a restart, with its failures forgiven.
//
// Its work is freed when its time is up, when a user asks, and when a running job lacks room.

// beingFreed is the ResumableUntilMs of a job whose clean-up has begun. It is long past
// by any clock.
const beingFreed = 1

// ErrNotResumable says that a job's work is being freed, or that it has been resumed already.
var ErrNotResumable = errors.New("its work is no longer kept")

// ErrWorkIntact marks a failure of Publish after which that can be tried again.
var ErrWorkIntact = errors.New("the staged files are intact")

// keepsWork reports whether a job that has its verdict is to be resumable.
func (j *job) keepsWork() bool {
	return j.verdict.State != pb.State_SUCCEEDED && !j.verdict.WorkLost && len(j.plan.ResumeKey) > 0 &&
		config.ResumeRetention.Get(j.settings) > 0 && j.maps().done > 0
}

// addResumable keeps of a job that has ended only what it takes to free its work.
func (s *Scheduler) addResumable(jobID id.Job, planned *pb.Job, final *pb.JobStatus, events int64) *job {
	j := &job{id: jobID, plan: &pb.Plan{Job: planned}, final: final, events: events, visited: &orderedSet[*tracker]{}}
	s.resumable = append(s.resumable, j)
	return j
}

// keeperOf returns a job that runs no more tasks and keeps its map output, or nil.
func (s *Scheduler) keeperOf(jobID id.Job) *job {
	if j := s.job(jobID); j != nil && j.verdict != nil && j.keepsWork() && j.hasShuffle() {
		return j // It is about to end.
	}
	if j := find(s.resumable, jobID); j != nil && j.work == "" && j.hasShuffle() {
		return j
	}
	return nil
}

// Resumable returns the jobs that have ended and whose work is not yet gone, by their output.
func (s *Scheduler) Resumable(output string) (jobs []id.Job) {
	for _, j := range s.resumable {
		if j.output() == output {
			jobs = append(jobs, j.id)
		}
	}
	return jobs
}

// Resume makes a resumable job run again with another token and spec, which must differ from
// the job's own in nothing that its winners depend on. It owns past from then on.
func (s *Scheduler) Resume(past JobHistory, token string, spec *pb.JobSpec) error {
	ended := find(s.resumable, past.ID)
	if ended == nil || ended.work != "" || ended.events != past.Events {
		return ErrNotResumable
	}
	if err := s.checkUnclaimed(ended.output()); err != nil {
		return err
	}
	plan, oldToken := past.Plan, past.Plan.Token
	plan.Token, plan.Job.Spec = token, spec
	for _, record := range past.Attempts {
		attemptID, _ := id.ParseAttempt(record.Id) // restoreJob refuses a bad one.
		plan.ResumedFrom = max(plan.ResumedFrom, int32(attemptID.Number)+1)
	}
	j, err := s.restoreJob(past)
	if err != nil {
		return err
	}
	for t := range ended.visited.all() { // A journal that is from a backup may not know of them all.
		j.visited.add(t)
	}
	s.dropResumable(ended)
	at, _ := slices.BinarySearchFunc(s.jobs, j, func(a, b *job) int { return a.id.Number - b.id.Number })
	s.jobs = slices.Insert(s.jobs, at, j)
	s.journal(j, &pb.Resumption{Plan: plan, OldToken: oldToken})
	s.tell(j, routine("job-resumed", "resumed with %s", j.doneSoFar()))
	s.resume(j)
	for _, winner := range j.winners() { // The limits may be lower now, or still be passed.
		if j.verdict == nil {
			s.enforceLimits(winner)
		}
	}
	s.succeedIfComplete(j)
	return nil
}

func (s *Scheduler) dropResumable(j *job) {
	s.resumable = slices.DeleteFunc(s.resumable, func(other *job) bool { return other == j })
}

// Free starts to remove a resumable job's work, and reports whether any is still there.
// Like a kill, it does not wait out an outage of storage.
func (s *Scheduler) Free(jobID id.Job, why string) bool {
	j := find(s.resumable, jobID)
	if j != nil {
		j.killAsked, j.storageWait.until = true, 0
		s.startFreeing(j, why)
	}
	return j != nil
}

func (s *Scheduler) startFreeing(j *job, why string) {
	if j.work != "" {
		return
	}
	j.final.ResumableUntilMs = beingFreed
	s.journal(j, j.final)
	s.tell(j, routine("work-freed", "its finished work is removed: %s", why))
	s.purge(j)
	s.start(j, CleanUp)
}

// freed follows the clean-up of a job that was resumable.
func (s *Scheduler) freed(j *job) {
	j.final.ResumableUntilMs = 0
	s.journal(j, j.final)
	s.dropResumable(j)
}

func (s *Scheduler) freeExpired() {
	for _, j := range s.resumable {
		if s.now.UnixMilli() >= j.final.ResumableUntilMs {
			s.startFreeing(j, "its time is up")
		}
		s.endPauses(j)
	}
}

// makeRoom frees the work that may lie on a full disk: that of a tracker or, if that is nil, any.
func (s *Scheduler) makeRoom(on *tracker) {
	for _, j := range s.resumable {
		if len(s.jobs) > 0 && j.work == "" && (on == nil || j.visited.has(on) || s.MapSlots() == 0) {
			s.tellAll(notice("room-made", "a disk is full, so the work that %s kept for %s is removed",
				j.id, printable.Line(j.output())))
			s.startFreeing(j, "a running job needed the room")
		}
	}
}
