package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/mapred/id"
)

// Storage that is down or full is waited for, since it usually comes back and
// failing would throw the job's finished work away.

const (
	shortestPause = time.Second
	longestPause  = time.Minute
	// quickTries on a full disk come with no pause, since it may be one tracker's.
	quickTries = 3
)

// A storageWait is a wait for storage. It is not journalled: a restart tries at once.
type storageWait struct {
	cause  string
	tries  int // of a step
	paused bool
	until  time.Duration // in uptime
}

// ErrDiskFull marks the cause of a step that waits for room.
var ErrDiskFull = errors.New("a disk is full")

// pauseLaunches follows a task's loss to a full disk. The task's peers would meet
// the same disk, so they wait too.
func (s *Scheduler) pauseLaunches(t *task, cause string) {
	wait := &t.phase().storageWait
	if t.losses < quickTries || wait.paused {
		return
	}
	pause := sleep.Doubled(shortestPause, longestPause, t.losses-quickTries+1)
	*wait = storageWait{cause: cause, paused: true, until: s.uptime + pause}
	s.tell(t.job, notice("storage-wait", "a disk is full, so no %s starts for %v; make room, and the job goes on",
		t.kind, pause))
}

// WorkWaitsForStorage answers the Work that was last given for a job, if storage was down
// or full. The Work is given again after a pause. Inspect and Retain are never held up.
//
// An outage is waited out however long it lasts. A full disk gets as many tries
// as a task does, and then fails the step.
func (s *Scheduler) WorkWaitsForStorage(jobID id.Job, cause error) {
	j := cmp.Or(s.job(jobID), find(s.resumable, jobID))
	text := printable.Short(cause.Error(), maxReasonLen)
	tries, pause := 0, shortestPause
	if errors.Is(cause, ErrDiskFull) {
		s.makeRoom(nil)
		tries = j.storageWait.tries + 1
		pause = sleep.Doubled(shortestPause, longestPause, tries)
	}
	unwanted := j.killAsked && j.work != Publish
	if unwanted || tries >= maxLosses {
		s.WorkDone(jobID, cause)
		return
	}
	isNews := j.storageWait.cause == ""
	j.storageWait = storageWait{cause: text, tries: tries, paused: true, until: s.uptime + pause}
	if isNews {
		s.tell(j, notice("storage-wait", "%s", j.whyStepWaits()))
	}
	s.changed(j)
}

// PublishNotBegun is WorkWaitsForStorage for a Publish that waits for a datanode, and has yet to
// touch the output. That wait may have no end, so a kill is still heeded.
func (s *Scheduler) PublishNotBegun(jobID id.Job, cause error) {
	j := s.job(jobID)
	if !j.killAsked {
		s.WorkWaitsForStorage(jobID, cause)
		return
	}
	j.work, j.storageWait = "", storageWait{}
	s.decide(j, killedByUser())
}

// endPauses lets a job try again where it has paused for long enough.
func (s *Scheduler) endPauses(j *job) {
	if j.storageWait.paused && s.uptime >= j.storageWait.until {
		j.storageWait.paused = false
		s.start(j, j.work)
	}
	for _, kind := range kinds {
		if wait := &j.phases[kind].storageWait; wait.paused && s.uptime >= wait.until {
			*wait = storageWait{}
			s.changed(j)
		}
	}
	for _, t := range j.pausing.snapshot() {
		if s.uptime >= t.retryAt {
			j.pausing.remove(t)
			s.review(t)
			s.changed(j)
		}
	}
}

// whyStepWaits describes the job's step, and what holds it up.
func (j *job) whyStepWaits() string {
	if j.storageWait.cause == "" {
		return j.work.activity()
	}
	return fmt.Sprintf("%s waits for storage: %s", j.work.activity(), j.storageWait.cause)
}

func (s Step) activity() string {
	return map[Step]string{
		Prepare: "creating the staging directory",
		Publish: "publishing the output",
		CleanUp: "removing the staging directory",
		Retain:  "keeping the finished work",
	}[s]
}
