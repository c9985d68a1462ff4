package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// History is what a scheduler needs from the journal.
type History struct {
	NextJob  id.Job
	Trackers []*pb.TrackerRecord
	Draining []string     // hosts, sorted
	Jobs     []JobHistory // those that have not ended or are resumable, oldest first
	// Outage is why the JobTracker starts again from the journal although its
	// process has lived on. It is empty after a restart.
	Outage string
	// Elected says that the JobTracker starts because it has become the leader of several.
	Elected bool
}

// JobHistory is the latest of each of a job's records.
type JobHistory struct {
	ID       id.Job
	Plan     *pb.Plan
	Verdict  *pb.Verdict   // nil if there is none
	Attempts []*pb.Attempt // by kind, task and number
	Events   int64         // how many there are
	// Final is nil unless the job has ended. History then leaves out its splits and attempts.
	Final *pb.JobStatus
}

// restore rebuilds the state. Journalled assignments hold for one expiry
// interval, in which their trackers can reconnect.
func (s *Scheduler) restore(history History) error {
	kind, start := "jobtracker-restarted", "the JobTracker restarted"
	if history.Elected && history.Outage == "" {
		kind, start = "jobtracker-elected", "a JobTracker was elected leader"
	}
	for _, record := range history.Trackers {
		t := s.trackerNamed(record.Name)
		t.record = record
		t.excluded, t.draining = s.hosts.bar(t), slices.Contains(s.draining, record.Host)
		switch {
		case record.LostMs != 0:
			s.setPresence(t, lost, record.Absence)
		case record.Absence != "":
			s.setPresence(t, suspect, record.Absence)
		default:
			s.setPresence(t, awaited, "it has not reconnected since "+start)
		}
	}
	s.reviseGraylist()
	if history.Outage != "" {
		start = fmt.Sprintf("the JobTracker was held up, since %s, and carries on", history.Outage)
	}
	for _, past := range history.Jobs {
		if past.Final != nil {
			if j := s.addResumable(past.ID, past.Plan.Job, past.Final, past.Events); past.Final.ResumableUntilMs == beingFreed {
				s.start(j, CleanUp)
			}
			continue
		}
		j, err := s.restoreJob(past)
		if err != nil {
			return fmt.Errorf("the history of %s contradicts itself: %w", past.ID, err)
		}
		s.jobs = append(s.jobs, j)
		s.tell(j, notice(kind, "%s with %s", start, j.doneSoFar()))
		switch {
		case past.Verdict != nil:
			s.decide(j, past.Verdict)
		case history.Outage == "" && !config.RestartRecover.Get(s.settings):
			message := start + ", and " + config.RestartRecover.Name + " is false"
			s.decide(j, &pb.Verdict{State: pb.State_KILLED, Error: message})
		case !j.staged:
			s.start(j, Prepare)
		default:
			s.resume(j)
		}
	}
	for _, t := range s.trackers {
		if t.excluded != "" { // the lists may have changed since its attempts began
			s.loseAttempts(t, t.trouble())
		}
	}
	return nil
}

func (s *Scheduler) restoreJob(past JobHistory) (*job, error) {
	config.DropInvalid(past.Plan.GetJob().GetSpec().GetSettings())
	j, err := newJob(past.ID, past.Plan)
	if err != nil {
		return nil, err
	}
	j.events, j.staged, j.recovered = past.Events, len(past.Attempts) > 0, true
	j.firstNumber = max(firstNumberAt(s.now.Sub(time.UnixMilli(past.Plan.SubmittedMs))), int(past.Plan.ResumedFrom))
	for _, record := range past.Attempts {
		attemptID, err := id.ParseAttempt(record.Id)
		if err != nil {
			return nil, err
		}
		tasks, index := j.phases[attemptID.Task.Kind].tasks, attemptID.Task.Index
		if index >= len(tasks) || attemptID.Number < tasks[index].nextNumber {
			return nil, fmt.Errorf("%s is out of sequence", record.Id)
		}
		a := s.addAttempt(&tasks[index], attemptID.Number, record)
		a.charge()
		if err := a.restore(); err != nil {
			return nil, err
		}
	}
	return j, nil
}

// firstNumberAt returns the number from which a restored job's attempts go on.
//
// The journal may be a backup, and nothing in it would show that. Trackers and the
// staging directory may then hold attempts that it has never heard of, and a new
// attempt of the same name would be taken for one of them. So the numbers jump to
// the job's age in hundredths of a second, which no task's count keeps up with.
func firstNumberAt(age time.Duration) int {
	const unit, wrap = 10 * time.Millisecond, 1 << 30 // an id has room for 31 bits
	return int(max(0, age) / unit % wrap)
}

func (a *attempt) restore() error {
	t, record := a.task, a.record
	t.job.noteTopic(record.NoticeTopic)
	t.job.noteWarnings(record.Result)
	switch wins := record.State == pb.State_SUCCEEDED; {
	case t.done() && (wins || record.DroppedTask):
		return fmt.Errorf("%s ends a task that had ended", record.Id)
	case wins:
		t.settle(a, "")
		t.phase().pace.add(a)
	case record.DroppedTask:
		t.forgiveFailures()
		t.settle(nil, DropReason(record))
	}
	if t.done() {
		t.unexplained = nil // blamed or forgiven before the restart
	}
	return nil
}

// resume queues what a restored job still needs, and tells its reducers anew
// where the finished maps are.
func (s *Scheduler) resume(j *job) {
	// Reduces come first: whether they are covered decides which maps are wanted.
	for i := range j.reduces().tasks {
		s.review(&j.reduces().tasks[i])
	}
	for i := range j.maps().tasks {
		t := &j.maps().tasks[i]
		if t.done() && j.hasShuffle() {
			s.announceOutput(t)
		}
		s.review(t)
	}
}
