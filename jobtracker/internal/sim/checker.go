package sim

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// lossLimit is the number of losses at which the design lets a task end.
const lossLimit = 20

// The checker keeps its own account of a run, from what crosses the scheduler's
// boundary, and never looks inside it.
type checker struct {
	w *world

	account
	// These outlast a restored journal.
	jobIDs   map[id.Job]bool
	ordered  map[string]bool     // attempts for which a launch was sent
	started  map[string]*attempt // and those for which it arrived
	littered map[id.Job]bool     // jobs that have warned of a staging directory left behind

	// What the JobTracker has been told.
	hosts     scheduler.Hosts
	unhealthy map[string]bool
	// steady holds the trackers that could work when the turn began, and have had no event since.
	steady map[string]bool
}

// An entry is the journal's latest word on an attempt.
type entry struct {
	name       string
	state      pb.State
	version    uint64
	dropped    bool
	outputLost bool
	tracker    string
	doubted    bool // its tracker has been suspect since it began
	forgiven   bool // its job has been resumed since it began
	suspects   []int64
	// It is a check; it is a checked winner; it succeeded, and was failed for what it skipped.
	checks, checked, overruled bool
}

func newChecker(w *world) *checker {
	return &checker{
		w: w,
		account: account{
			tasks: map[id.Task][]entry{}, verdicts: map[id.Job]pb.State{},
			events: map[id.Job]int64{}, acked: map[string]bool{}, lost: map[string]bool{},
		},
		jobIDs: map[id.Job]bool{}, ordered: map[string]bool{}, started: map[string]*attempt{},
		littered: map[id.Job]bool{}, unhealthy: map[string]bool{}, steady: map[string]bool{},
	}
}

func (c *checker) parse(name string) id.Attempt {
	attemptID, err := id.ParseAttempt(name)
	c.w.must(err)
	return attemptID
}

func (c *checker) count(task id.Task, state pb.State) (n int) {
	for _, e := range c.tasks[task] {
		if e.state == state {
			n++
		}
	}
	return n
}

// failures counts the attempts that a task has used up.
func (c *checker) failures(task id.Task) (n int) {
	for _, e := range c.tasks[task] {
		if e.state == pb.State_FAILED && !e.checks && !e.forgiven {
			n++
		}
	}
	return n
}

func (c *checker) jobWithID(jobID id.Job) *job {
	at := slices.IndexFunc(c.w.jobs, func(j *job) bool { return j.id == jobID })
	c.w.require(at >= 0, "%s has no plan in the journal", jobID)
	return c.w.jobs[at]
}

// checkRecords takes in one transaction of the journal.
func (c *checker) checkRecords(records []scheduler.Record) {
	var touched []id.Task
	var checked []entry
	for _, record := range records {
		switch message := record.Message.(type) {
		case *pb.TrackerRecord:
			c.lost[message.Name] = message.LostMs != 0
		case *pb.DrainingHosts:
			c.draining = message.Hosts
		case *pb.Plan:
			j := c.w.jobNamed(message.Token)
			c.w.require(j.id == id.Job{}, "%s made a second job", j.token)
			c.w.require(!c.jobIDs[record.Job], "%s is reused", record.Job)
			c.jobIDs[record.Job] = true
			j.id = record.Job
		case *pb.Attempt:
			wasChecked := c.entryOf(message.Id) != nil && c.entryOf(message.Id).checked
			touched = append(touched, c.checkAttempt(message))
			if message.Checked && !wasChecked {
				checked = append(checked, *c.entryOf(message.Id))
			}
		case *pb.Event:
			c.w.log("%s %s: %s", record.Job, message.Kind, message.Text)
			c.w.require(message.Sequence == c.events[record.Job],
				"event %d of %s is out of sequence", message.Sequence, record.Job)
			c.events[record.Job]++
			c.w.reached.addEvent(message)
			if strings.HasPrefix(message.Kind, "tracker-") {
				delete(c.steady, message.Tracker)
			}
			c.noteSharingEvent(record.Job, message)
			if strings.Contains(message.Text, "left behind") {
				c.w.require(c.jobWithID(record.Job).killed, "%s did not wait to clean up", record.Job)
				c.littered[record.Job] = true
			}
		case *pb.Verdict:
			c.checkVerdict(c.jobWithID(record.Job), message)
		case *pb.JobStatus:
			c.checkFinal(c.jobWithID(record.Job), message)
		case *pb.Resumption:
			c.checkResumption(c.jobWithID(record.Job), message.Plan)
		}
	}
	for _, winner := range checked {
		c.checkSecondHost(winner, func(e entry) bool { return containsAll(e.suspects, winner.suspects) })
	}
	for _, t := range c.w.trackers {
		c.steady[t.name] = c.mayWork(t)
	}
	for _, task := range touched {
		c.checkLimits(c.jobWithID(task.Job))
		c.w.require(c.count(task, pb.State_SUCCEEDED) <= 1, "%s has two winners", task)
		disputed := slices.ContainsFunc(c.tasks[task], func(e entry) bool { return e.overruled })
		c.w.require(c.failures(task) <= c.jobWithID(task.Job).maxAttempts || disputed,
			"%s has failed too often", task)
		if slices.ContainsFunc(c.tasks[task], func(e entry) bool { return e.dropped }) {
			c.checkGivenUp(task)
		}
	}
}

// entryOf returns nil for an attempt that is not in the journal.
func (c *checker) entryOf(name string) *entry {
	entries := c.tasks[c.parse(name).Task]
	at := slices.IndexFunc(entries, func(e entry) bool { return e.name == name })
	if at < 0 {
		return nil
	}
	return &entries[at]
}

func (c *checker) checkAttempt(record *pb.Attempt) id.Task {
	attemptID := c.parse(record.Id)
	task := attemptID.Task
	if c.entryOf(record.Id) == nil {
		c.tasks[task] = append(c.tasks[task], entry{name: record.Id, tracker: record.Tracker})
		if !record.Checks {
			c.checkNotRedone(task)
		}
		if task.Kind == id.Map {
			c.checkPriority(c.jobWithID(task.Job))
		}
	}
	e := c.entryOf(record.Id)
	if e.state != record.State {
		revoked := e.state == pb.State_SUCCEEDED &&
			(record.State == pb.State_LOST || record.State == pb.State_FAILED && !e.checked)
		c.w.require(e.state == pb.State_RUNNING || revoked, "%s went from %s to %s", record.Id, e.state, record.State)
		c.w.require(c.verdicts[task.Job] == pb.State_RUNNING ||
			e.state == pb.State_RUNNING && record.State != pb.State_SUCCEEDED,
			"%s changed a winner after its job's verdict", record.Id)
	}
	if a := c.started[record.Id]; record.State == pb.State_FAILED {
		c.w.require(a != nil && (a.fails || a.hangs || a.bad != nil),
			"%s is FAILED by no fault of its code: %s", record.Id, record.Reason)
	}
	e.state, e.version, e.dropped = record.State, record.Result.GetDigest(), record.DroppedTask
	e.outputLost = record.OutputLost != ""
	e.suspects, e.checks, e.checked = record.Result.GetSuspects().GetItems(), record.Checks, record.Checked
	e.overruled = e.state == pb.State_FAILED && record.Result.GetState() == pb.State_SUCCEEDED
	c.w.require(e.state != pb.State_SUCCEEDED || !record.Result.CheckedOnly, "%s wins with no output", record.Id)
	return task
}

// checkGivenUp requires that only failures have used up a task's attempts.
func (c *checker) checkGivenUp(task id.Task) {
	failed, others := c.failures(task), c.count(task, pb.State_LOST)+c.count(task, pb.State_SUCCEEDED)
	c.w.require(failed >= c.jobWithID(task.Job).maxAttempts || others >= lossLimit,
		"%s was given up after %d failures and %d losses", task, failed, others)
}

func (c *checker) checkVerdict(j *job, verdict *pb.Verdict) {
	earlier := c.verdicts[j.id]
	c.verdicts[j.id] = verdict.State
	if j.overtaken && verdict.State == pb.State_FAILED && verdict.FailedAttempt == "" {
		return
	}
	c.w.require(earlier == pb.State_RUNNING || earlier == verdict.State,
		"the verdict on %s went from %s to %s: %s", j.id, earlier, verdict.State, verdict.Error)
	if earlier != pb.State_RUNNING {
		return // a restart has repeated it
	}
	switch verdict.State {
	case pb.State_KILLED:
		c.w.require(j.killed, "nobody killed %s", j.id)
	case pb.State_FAILED:
		c.w.require(verdict.FailedAttempt != "", "%s failed although no task did: %s", j.id, verdict.Error)
		if strings.Contains(verdict.Error, "budget") {
			c.checkBudget(j, *c.entryOf(verdict.FailedAttempt))
		} else {
			c.checkGivenUp(c.parse(verdict.FailedAttempt).Task)
		}
	}
}

// checkOrder sees each order as it is sent.
func (c *checker) checkOrder(t *tracker, order *pb.Order) {
	if name := order.GetAcknowledge(); name != "" {
		c.acked[name] = true
	}
	launch := order.GetLaunch()
	if launch == nil {
		return
	}
	c.w.require(!c.ordered[launch.Attempt], "%s is reused", launch.Attempt)
	c.ordered[launch.Attempt] = true
	c.w.require(c.entryOf(launch.Attempt) != nil, "%s was launched before it was journalled", launch.Attempt)
	c.w.require(c.mayWork(t), "%s went to %s, which is barred, draining or lost", launch.Attempt, t.name)
}

func (c *checker) mayWork(t *tracker) bool {
	names := func(entry string) bool { return strings.EqualFold(entry, t.name) || strings.EqualFold(entry, t.host) }
	listed := c.hosts.Allow == nil || slices.ContainsFunc(c.hosts.Allow, names)
	allowed := listed && !slices.ContainsFunc(c.hosts.Deny, names)
	lost, known := c.lost[t.name]
	return known && !lost && allowed && !c.unhealthy[t.name] && !slices.Contains(c.draining, t.host)
}

// checkStart sees each attempt as its tracker starts it.
func (c *checker) checkStart(t *tracker, a *attempt) {
	c.started[a.launch.Attempt] = a
	kind, used := a.id.Task.Kind, 0
	for _, other := range t.running {
		if other.id.Task.Kind == kind {
			used++
		}
	}
	c.w.require(used <= t.slots[kind], "%s runs %d %ss in %d slots", t.name, used, kind, t.slots[kind])
}

func (c *checker) noteAccepted(j *job, jobID id.Job) {
	c.w.require(j.id == jobID, "%s was answered with %s, but journalled as %s", j.token, jobID, j.id)
	j.accepted = true
}

// checkHistory requires that the journal has forgotten nothing that was
// acknowledged or acted on.
func (c *checker) checkHistory(history scheduler.History) {
	for _, j := range c.w.jobs {
		if !j.accepted || j.final != nil {
			continue
		}
		at := slices.IndexFunc(history.Jobs, func(past scheduler.JobHistory) bool { return past.ID == j.id })
		c.w.require(at >= 0, "%s was accepted, and is forgotten", j.id)
		ordered := 0
		for _, record := range history.Jobs[at].Attempts {
			c.w.require(record.State != pb.State_RUNNING || !c.acked[record.Id],
				"the result of %s was acknowledged, and is forgotten", record.Id)
			ordered++
		}
		for task, entries := range c.tasks {
			if task.Job == j.id {
				ordered -= len(entries)
			}
		}
		c.w.require(ordered == 0, "the journal of %s has lost or gained attempts", j.id)
	}
}

// compareStates requires that recovery gives the state that is live.
func (c *checker) compareStates(live, recovered *scheduler.Scheduler) {
	c.w.require(slices.Equal(live.Jobs(), recovered.Jobs()),
		"the jobs are %v, and after recovery %v", live.Jobs(), recovered.Jobs())
	for _, j := range c.w.jobs {
		c.w.require(slices.Equal(live.Resumable(j.output), recovered.Resumable(j.output)),
			"recovery changes whether %s keeps work", j.id)
	}
	for _, jobID := range live.Jobs() {
		want, got := durablePart(live.Status(jobID)), durablePart(recovered.Status(jobID))
		c.w.require(proto.Equal(got, want), "the status is\n%v\nand after recovery\n%v", want, got)
		c.w.require(live.RunsTasks(jobID) == recovered.RunsTasks(jobID),
			"recovery changes whether %s runs tasks", jobID)
	}
	c.w.require(slices.EqualFunc(live.Trackers(), recovered.Trackers(), func(a, b *pb.TrackerStatus) bool {
		agreeOnLoss := (a.State == "lost") == (b.State == "lost")
		// Faults age out at a tick, which the recovered scheduler has just had.
		return a.Name == b.Name && a.Address == b.Address && agreeOnLoss && a.Faults >= b.Faults
	}), "the trackers are\n%v\nand after recovery\n%v", live.Trackers(), recovered.Trackers())
}

func durablePart(status *pb.JobStatus) *pb.JobStatus {
	status.Counters = slices.DeleteFunc(status.Counters, func(c *pb.Counter) bool { return c.Value == 0 })
	status.Waiting, status.Maps.Fraction, status.Reduces.Fraction = "", 0, 0
	return status
}
