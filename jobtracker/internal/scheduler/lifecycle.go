package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// ErrClaimed says that a running job is to write at, above or below an output.
var ErrClaimed = errors.New("is claimed")

// Submit accepts a plan that has its token, splits, and a Job with its spec
// and reduces. It fills in the rest, and owns the plan from then on. If a
// running job has the same token, that job is returned. stagingDir names, with no I/O,
// the place where the job's attempts stage their files.
func (s *Scheduler) Submit(plan *pb.Plan, stagingDir func(job id.Job, output string) string) (id.Job, error) {
	for _, other := range s.jobs {
		if other.plan.Token == plan.Token {
			return other.id, nil
		}
	}
	j, err := newJob(s.nextJob, plan)
	if err != nil {
		return id.Job{}, err
	}
	if err := s.checkUnclaimed(j.output()); err != nil {
		return id.Job{}, err
	}
	s.nextJob.Number++
	plan.SubmittedMs = s.now.UnixMilli()
	plan.Job.Id, plan.Job.Maps = j.id.String(), int32(len(plan.Splits))
	plan.Job.Staging = []byte(stagingDir(j.id, j.output()))
	s.jobs = append(s.jobs, j)
	s.journal(j, plan)
	s.tell(j, routine("job-submitted", "submitted with %s and %s",
		printable.Count(len(j.maps().tasks), "map"), printable.Count(len(j.reduces().tasks), "reduce")))
	s.start(j, Prepare)
	return j.id, nil
}

func (s *Scheduler) checkUnclaimed(output string) error {
	for _, other := range s.jobs {
		if within(output, other.output()) || within(other.output(), output) {
			return fmt.Errorf("output %s %w by %s, which is running and will write %s",
				printable.Line(output), ErrClaimed, other.id, printable.Line(other.output()))
		}
	}
	return nil
}

func within(path, dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }

// Kill ends a job, unless its end is already decided.
func (s *Scheduler) Kill(jobID id.Job) {
	j := s.job(jobID)
	if j == nil {
		return
	}
	j.killAsked = true
	if j.verdict == nil {
		s.decide(j, killedByUser())
	}
	if j.work != Publish {
		j.storageWait.until = 0
	}
}

func killedByUser() *pb.Verdict {
	return &pb.Verdict{State: pb.State_KILLED, Error: "killed by a user"}
}

// WorkDone answers the Work that was last given for a job.
func (s *Scheduler) WorkDone(jobID id.Job, failure error) {
	j := cmp.Or(s.job(jobID), find(s.resumable, jobID))
	step := j.work
	j.work, j.storageWait = "", storageWait{}
	switch {
	case step == CleanUp:
		if failure != nil {
			s.tell(j, notice("warning", "the staging directory was left behind: %s", printable.Line(failure.Error())))
		}
		if j.final != nil {
			s.freed(j)
		} else {
			s.finish(j)
		}
	case step == Publish && failure == nil:
		s.start(j, CleanUp)
	case step == Publish:
		message := "cannot publish the output: " + printable.Line(failure.Error())
		j.verdict = &pb.Verdict{State: pb.State_FAILED, Error: message, WorkLost: !errors.Is(failure, ErrWorkIntact)}
		s.journal(j, j.verdict)
		s.conclude(j)
	case step == Retain && failure == nil:
		s.finish(j)
	case step == Retain:
		j.verdict.WorkLost = true
		s.decide(j, j.verdict)
	case j.verdict != nil: // its end was decided during the step
		s.conclude(j)
	case step == Inspect && failure == nil:
	case step == Inspect:
		s.decide(j, &pb.Verdict{State: pb.State_FAILED, Error: printable.Line(failure.Error())})
	case failure != nil:
		message := "cannot prepare the output: " + printable.Line(failure.Error())
		s.decide(j, &pb.Verdict{State: pb.State_FAILED, Error: message})
	default:
		j.staged = true
		s.changed(j)
		s.succeedIfComplete(j)
	}
}

// Warn adds a warning to the history of a job whose Work is yet to be answered.
func (s *Scheduler) Warn(jobID id.Job, warning error) {
	s.tell(s.job(jobID), notice("warning", "%s", printable.Line(warning.Error())))
}

func (s *Scheduler) succeedIfComplete(j *job) {
	if j.verdict == nil && j.maps().complete() && j.reduces().complete() && j.unchecked.len() == 0 {
		s.tell(j, routine("job-publishing", "every task is done; publishing the output"))
		s.decide(j, &pb.Verdict{State: pb.State_SUCCEEDED})
	}
}

func (s *Scheduler) failJob(cause *attempt, format string, args ...any) {
	verdict := &pb.Verdict{State: pb.State_FAILED, Error: fmt.Sprintf(format, args...), FailedAttempt: cause.record.Id}
	s.decide(cause.task.job, verdict)
}

// failJobForGood is for a fault in what has won, on which a resumed job would fail at once.
func (s *Scheduler) failJobForGood(cause *attempt, format string, args ...any) {
	s.decide(cause.task.job,
		&pb.Verdict{State: pb.State_FAILED, Error: fmt.Sprintf(format, args...), FailedAttempt: cause.record.Id, WorkLost: true})
}

// decide fixes how a job ends, and lets go of all that it has on trackers, but for the map
// output that a resume would need.
func (s *Scheduler) decide(j *job, verdict *pb.Verdict) {
	j.verdict = verdict
	s.journal(j, verdict)
	for _, kind := range kinds {
		for _, a := range j.phases[kind].running.snapshot() {
			s.dismiss(a, "its job ended")
		}
	}
	for i := range j.maps().tasks {
		if t := &j.maps().tasks[i]; t.winner != nil {
			t.winner.tracker.outputs.remove(t)
		}
	}
	if !j.keepsWork() || !j.hasShuffle() {
		s.purge(j)
	}
	if j.work == "" {
		s.conclude(j)
	}
}

func (s *Scheduler) purge(j *job) {
	for t := range j.visited.all() {
		s.order(t, &pb.Order{Kind: &pb.Order_Purge{Purge: j.id.String()}})
	}
}

// conclude starts to carry out a job's verdict.
func (s *Scheduler) conclude(j *job) {
	switch {
	case j.verdict.State == pb.State_SUCCEEDED:
		s.start(j, Publish)
	case j.keepsWork():
		s.start(j, Retain)
	default:
		s.start(j, CleanUp)
	}
}

func (s *Scheduler) start(j *job, step Step) {
	j.work = step
	work := Work{Job: j.id, Step: step, Plan: j.plan, Recovered: j.recovered}
	if step == Publish {
		for _, winner := range j.winners() {
			work.Winners = append(work.Winners, winner.record)
		}
		for _, kind := range kinds {
			for _, t := range j.phases[kind].dropped {
				work.Dropped = append(work.Dropped, t.asDropped())
			}
		}
	}
	s.effects.Work = append(s.effects.Work, work)
}

// finish hands a job over to the history.
func (s *Scheduler) finish(j *job) {
	status := s.status(j)
	status.State, status.Error, status.FailedAttempt = j.verdict.State, j.verdict.Error, j.verdict.FailedAttempt
	status.EndedMs, status.Waiting = s.now.UnixMilli(), ""
	text := status.Error
	if status.State == pb.State_SUCCEEDED {
		text = "the output is in " + printable.Line(j.output())
	}
	s.tell(j, routine("job-"+strings.ToLower(status.State.String()), "%s", text))
	if j.keepsWork() {
		status.ResumableUntilMs = s.now.Add(config.ResumeRetention.Get(j.settings)).UnixMilli()
		s.addResumable(j.id, j.plan.Job, status, j.events).visited = j.visited
	}
	s.journal(j, status)
	s.jobs = slices.DeleteFunc(s.jobs, func(other *job) bool { return other == j })
	s.yielding = nil
}
