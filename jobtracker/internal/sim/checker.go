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

	lost     map[string]bool // trackers, in the journal
	draining []string        // hosts, likewise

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

func newChecker(w *world) *checker {
	return &checker{
		w: w, lost: map[string]bool{},
		jobIDs: map[id.Job]bool{}, ordered: map[string]bool{}, started: map[string]*attempt{},
		littered: map[id.Job]bool{}, unhealthy: map[string]bool{}, steady: map[string]bool{},
	}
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
			require(j.id == id.Job{}, "%s made a second job", j.token)
			require(!c.jobIDs[record.Job], "%s is reused", record.Job)
			j.id, c.jobIDs[record.Job] = record.Job, true
		case *pb.Attempt:
			before, after := c.checkAttempt(c.w.jobWithID(record.Job), message)
			if touched = append(touched, after.task); after.Checked && !before.Checked {
				checked = append(checked, after)
			}
		case *pb.Event:
			c.checkEvent(c.w.jobWithID(record.Job), message)
		case *pb.Verdict:
			c.checkVerdict(c.w.jobWithID(record.Job), message)
		case *pb.JobStatus:
			c.w.jobWithID(record.Job).checkFinal(message)
		case *pb.Resumption:
			c.w.jobWithID(record.Job).checkResumption(message.Plan)
		}
	}
	for _, winner := range checked {
		c.checkSecondHost(winner, func(e entry) bool { return containsAll(e.suspects(), winner.suspects()) })
	}
	for _, t := range c.w.trackers {
		c.steady[t.name] = c.mayWork(t)
	}
	for _, task := range touched {
		j := c.w.jobWithID(task.Job)
		c.checkLimits(j)
		require(j.countOf(task, entry.won) <= 1, "%s has two winners", task)
		require(j.countOf(task, entry.spent) <= j.maxAttempts || j.countOf(task, entry.overruled) > 0,
			"%s has failed too often", task)
		if j.countOf(task, entry.GetDroppedTask) > 0 {
			j.checkGivenUp(task)
		}
	}
}

func (c *checker) checkEvent(j *job, event *pb.Event) {
	c.w.log("%s %s: %s", j.id, event.Kind, event.Text)
	require(event.Sequence == j.events, "event %d of %s is out of sequence", event.Sequence, j.id)
	j.events++
	j.troubled = j.troubled || event.Notice
	c.w.reached.addEvent(event)
	if strings.HasPrefix(event.Kind, "tracker-") {
		delete(c.steady, event.Tracker)
	}
	for i, e := range j.attempts {
		j.attempts[i].doubted = e.doubted || event.Kind == "tracker-suspect" && event.Tracker == e.Tracker
	}
	if strings.Contains(event.Text, "left behind") {
		require(j.killed, "%s did not wait to clean up", j.id)
		c.littered[j.id] = true
	}
}

func (c *checker) checkAttempt(j *job, record *pb.Attempt) (before, after entry) {
	if j.entryOf(record.Id) == nil {
		attemptID, err := id.ParseAttempt(record.Id)
		must(err)
		task := attemptID.Task
		j.attempts = append(j.attempts, entry{Attempt: &pb.Attempt{Id: record.Id}, task: task})
		if !record.Checks {
			c.checkNotRedone(j, task)
		}
		if task.Kind == id.Map {
			c.checkPriority(j)
		}
	}
	e := j.entryOf(record.Id)
	before, e.Attempt = *e, proto.CloneOf(record)
	if before.State != e.State {
		revoked := before.won() && (e.lost() || e.State == pb.State_FAILED && !before.Checked)
		require(before.runs() || revoked, "%s went from %s to %s", e.Id, before.State, e.State)
		require(j.verdict == pb.State_RUNNING || before.runs() && !e.won(), "%s changed a winner after its job's verdict", e.Id)
	}
	if a := c.started[e.Id]; e.State == pb.State_FAILED {
		require(a != nil && (a.fails || a.hangs || a.bad != nil), "%s is FAILED by no fault of its code: %s", e.Id, e.Reason)
	}
	require(!e.won() || !e.Result.CheckedOnly, "%s wins with no output", e.Id)
	return before, *e
}

// checkGivenUp requires that only failures have used up a task's attempts.
func (j *job) checkGivenUp(task id.Task) {
	failed, others := j.countOf(task, entry.spent), j.countOf(task, entry.lost)+j.countOf(task, entry.won)
	require(failed >= j.maxAttempts || others >= lossLimit, "%s was given up after %d failures and %d losses", task, failed, others)
}

func (c *checker) checkVerdict(j *job, verdict *pb.Verdict) {
	earlier := j.verdict
	switch j.verdict = verdict.State; {
	case j.overtaken && j.verdict == pb.State_FAILED && verdict.FailedAttempt == "":
	case earlier != pb.State_RUNNING: // A restart may repeat it.
		require(earlier == j.verdict, "the verdict on %s went from %s to %s: %s", j.id, earlier, j.verdict, verdict.Error)
	case j.verdict == pb.State_KILLED:
		require(j.killed, "nobody killed %s", j.id)
	case j.verdict == pb.State_FAILED:
		cause := j.entryOf(verdict.FailedAttempt)
		require(cause != nil, "%s failed although no task did: %s", j.id, verdict.Error)
		if strings.Contains(verdict.Error, "budget") {
			c.checkBudget(j, *cause)
		} else {
			j.checkGivenUp(cause.task)
		}
	}
}

// checkOrder sees each order as it is sent.
func (c *checker) checkOrder(t *tracker, order *pb.Order) {
	for _, j := range c.w.jobs {
		if e := j.entryOf(order.GetAcknowledge()); e != nil {
			e.acked = true
		}
	}
	if launch := order.GetLaunch(); launch != nil {
		name := launch.Attempt
		require(!c.ordered[name], "%s is reused", name)
		c.ordered[name] = true
		require(c.w.jobNamed(launch.Job.Spec.Name).entryOf(name) != nil, "%s was launched before it was journalled", name)
		require(c.mayWork(t), "%s went to %s, which is barred, draining or lost", name, t.name)
	}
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
	require(used <= t.slots[kind], "%s runs %d %ss in %d slots", t.name, used, kind, t.slots[kind])
}

// checkHistory requires that the journal has forgotten nothing that was
// acknowledged or acted on.
func (c *checker) checkHistory(history scheduler.History) {
	for _, j := range c.w.jobs {
		if !j.accepted || j.final != nil {
			continue
		}
		at := slices.IndexFunc(history.Jobs, func(past scheduler.JobHistory) bool { return past.ID == j.id })
		require(at >= 0, "%s was accepted, and is forgotten", j.id)
		require(len(history.Jobs[at].Attempts) == len(j.attempts), "the journal of %s has lost or gained attempts", j.id)
		for _, record := range history.Jobs[at].Attempts {
			require(record.State != pb.State_RUNNING || !j.entryOf(record.Id).acked,
				"the result of %s was acknowledged, and is forgotten", record.Id)
		}
	}
}

// compareStates requires that recovery gives the state that is live.
func (c *checker) compareStates(live, recovered *scheduler.Scheduler) {
	require(slices.Equal(live.Jobs(), recovered.Jobs()),
		"the jobs are %v, and after recovery %v", live.Jobs(), recovered.Jobs())
	for _, j := range c.w.jobs {
		require(slices.Equal(live.Resumable(j.output), recovered.Resumable(j.output)),
			"recovery changes whether %s keeps work", j.id)
	}
	for _, jobID := range live.Jobs() {
		want, got := durablePart(live.Status(jobID)), durablePart(recovered.Status(jobID))
		require(proto.Equal(got, want), "the status is\n%v\nand after recovery\n%v", want, got)
		require(live.RunsTasks(jobID) == recovered.RunsTasks(jobID),
			"recovery changes whether %s runs tasks", jobID)
	}
	require(slices.EqualFunc(live.Trackers(), recovered.Trackers(), func(a, b *pb.TrackerStatus) bool {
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
