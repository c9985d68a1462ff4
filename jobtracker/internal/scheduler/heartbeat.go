package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Heartbeat takes a message from a tracker, and keeps parts of it. An error
// means that nothing has changed: close the stream and call Disconnect.
func (s *Scheduler) Heartbeat(stream Stream, beat *pb.Heartbeat) error {
	if err := checkHeartbeat(beat); err != nil {
		return err
	}
	t := s.byStream[stream]
	switch {
	case t != nil && beat.Registration == nil:
		s.hear(t, beat)
	case t == nil && beat.Registration != nil:
		return s.register(stream, beat)
	default:
		return errors.New("a stream must begin with one registration, and ends when its tracker is lost")
	}
	return nil
}

// Disconnect says that a stream has ended.
func (s *Scheduler) Disconnect(stream Stream) {
	t := s.byStream[stream]
	if t == nil {
		return
	}
	delete(s.byStream, stream)
	t.stream = 0
	switch {
	case t.presence != present:
	case s.uptime < t.graceUntil:
		t.redialBy = max(t.redialBy, s.uptime+redialTime)
		s.setPresence(t, awaited, "it has not reconnected since the JobTracker was paused")
	default:
		s.suspect(t, "its connection broke")
	}
}

func (s *Scheduler) hear(t *tracker, beat *pb.Heartbeat) {
	returned := t.presence != present
	if returned {
		s.setPresence(t, present, "")
		s.journalTracker(t)
		s.tellAll(notice("tracker-back", "%s is back: its heartbeats have resumed", t.name()).on(t))
	}
	s.absorb(t, beat)
	if returned {
		s.adoptOutputs(t)
		s.reviewWork(t)
	}
}

// register brings the JobTracker and a tracker in step. This one step serves
// a restart of either and a healed partition: what is still needed is adopted,
// the rest is ordered removed, and what the tracker lacks is lost.
func (s *Scheduler) register(stream Stream, beat *pb.Heartbeat) error {
	r := beat.Registration
	t := s.trackerNamed(r.Name)
	restarted := t.record.Incarnation != r.Incarnation
	switch {
	case restarted && t.presence == present:
		return fmt.Errorf("another tracker named %s is running at %s", r.Name, t.record.Address)
	case !restarted && r.Stream <= t.streamNumber:
		return errors.New("the tracker has opened a newer stream")
	}
	s.announce(t, restarted)
	moved := t.record.Address != r.Address
	s.attach(t, stream, r)
	if restarted {
		t.record.FaultsMs = nil
		s.setGraylisted(t, false)
	}
	s.journalTracker(t)

	s.reconcileAttempts(t, beat.Attempts, restarted)
	s.absorb(t, beat)
	s.reconcileOutputs(t, r.Outputs)
	s.reconcileJobs(t, r.Jobs)
	s.applyHosts(t)
	s.adoptOutputs(t)
	if moved {
		for mapTask := range t.outputs.all() {
			s.announceOutput(mapTask)
		}
	}
	s.reviewWork(t)
	return nil
}

func (s *Scheduler) announce(t *tracker, restarted bool) {
	switch {
	case t.record.Address == "": // it is new
	case restarted:
		s.tellAll(notice("tracker-back", "%s is back after a restart", t.name()).on(t))
	case t.presence >= suspect:
		s.tellAll(notice("tracker-back", "%s is back: it has reconnected", t.name()).on(t))
	default:
		s.tellAll(routine("tracker-back", "%s has reconnected", t.name()).on(t))
	}
}

func (s *Scheduler) attach(t *tracker, stream Stream, r *pb.Registration) {
	s.hangUp(t)
	s.byStream[stream] = t
	t.stream, t.streamNumber = stream, r.Stream
	// A stream that was opened while the JobTracker was frozen may close at once.
	// Wait four heartbeats for a new one before suspecting the tracker.
	t.redialBy = 0
	t.graceUntil = min(t.graceUntil, s.uptime+missedHeartbeats*s.heartbeat)
	t.record.Host, t.record.Address, t.record.Incarnation, t.record.LostMs = r.Host, r.Address, r.Incarnation, 0
	t.record.Version, t.record.Forgotten = r.Version, false
	t.draining = slices.Contains(s.draining, r.Host)
	t.slots = [...]int{id.Map: int(r.MapSlots), id.Reduce: int(r.ReduceSlots)}
	t.vacate()
	s.setPresence(t, present, "")
}

// reconcileAttempts loses the attempts that a registering tracker does not know.
func (s *Scheduler) reconcileAttempts(t *tracker, reports []*pb.AttemptReport, restarted bool) {
	why := "the order to start it never reached " + t.name()
	if restarted {
		why = t.name() + " restarted"
	}
	for _, a := range t.attempts.snapshot() {
		if !slices.ContainsFunc(reports, func(r *pb.AttemptReport) bool { return r.Attempt == a.record.Id }) {
			s.lose(a, why)
		}
	}
}

func (s *Scheduler) reconcileJobs(t *tracker, names []string) {
	for _, name := range names {
		jobID, _ := id.ParseJob(name)
		if j := cmp.Or(s.activeJob(jobID), s.keeperOf(jobID)); j != nil {
			j.visited.add(t)
		} else {
			s.order(t, &pb.Order{Kind: &pb.Order_Purge{Purge: name}})
		}
	}
}

// absorb takes in the parts that every heartbeat has.
func (s *Scheduler) absorb(t *tracker, beat *pb.Heartbeat) {
	t.heard = s.uptime
	s.order(t, &pb.Order{})
	s.noteDirs(t, beat.Dirs)
	s.noteHealth(t, beat.Unhealthy)
	for _, report := range beat.Attempts {
		s.noteAttempt(t, report)
	}
	for _, name := range beat.LostOutputs {
		if a := s.winningOutput(name); a != nil && a.tracker == t {
			s.loseOutput(a, "it is gone from the local dirs of "+t.name())
		}
	}
}

func (s *Scheduler) noteDirs(t *tracker, dirs []*pb.LocalDir) {
	for _, dir := range dirs {
		failedBefore := slices.ContainsFunc(t.dirs, func(old *pb.LocalDir) bool {
			return old.Path == dir.Path && old.Problem != ""
		})
		if dir.Problem != "" && !failedBefore {
			s.tellAll(notice("dir-failed", "%s took its local dir %s out of use: %s",
				t.name(), dir.Path, dir.Problem).on(t))
		} else if dir.Problem == "" && failedBefore {
			s.tellAll(notice("dir-back", "%s uses its local dir %s again", t.name(), dir.Path).on(t))
		}
		if dir.Full {
			s.makeRoom(t)
		}
	}
	t.dirs = dirs
}

func (s *Scheduler) noteHealth(t *tracker, unhealthy string) {
	before := t.unhealthy
	t.unhealthy = unhealthy
	if (before == "") == (unhealthy == "") {
		return
	}
	s.requeue(t)
	if unhealthy != "" {
		s.tellAll(notice("tracker-blacklisted", "%s is blacklisted: %s", t.name(), unhealthy).on(t))
	} else {
		s.tellAll(notice("tracker-cleared", "%s is off the blacklist", t.name()).on(t))
	}
}

func (s *Scheduler) noteAttempt(t *tracker, report *pb.AttemptReport) {
	name, result := report.Attempt, report.Result
	attemptID, _ := id.ParseAttempt(name)
	kind := attemptID.Task.Kind
	if result != nil {
		delete(t.occupants[kind], name)
		s.requeue(t)
		s.order(t, &pb.Order{Kind: &pb.Order_Acknowledge{Acknowledge: name}})
	}
	a := s.running[name]
	if a != nil && a.tracker != t {
		a = nil
	}
	if result == nil && !t.occupants[kind][name] {
		s.occupy(t, kind, name)
		if a == nil {
			s.order(t, &pb.Order{Kind: &pb.Order_Kill{Kill: &pb.Kill{Attempt: name, Reason: "it is no longer needed"}}})
		}
	}
	switch {
	case a != nil:
		s.noteProgress(a, report.Progress)
		if result != nil {
			s.noteResult(a, result)
		}
	case result.GetState() == pb.State_SUCCEEDED && kind == id.Map && s.winningOutput(name) == nil && s.keeperOf(attemptID.Task.Job) == nil:
		s.order(t, &pb.Order{Kind: &pb.Order_Discard{Discard: name}})
	}
}
