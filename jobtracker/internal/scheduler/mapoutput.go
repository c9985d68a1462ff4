package scheduler

import (
	"fmt"
	"slices"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A map's winner stays its winner until another attempt replaces it, even when
// its output may be gone. Such output is in doubt. Reducers keep trying to
// fetch it, and it is made again only if one of them lacks it.

// outputDoubt returns why a winning map's output may be gone, or "".
func (a *attempt) outputDoubt() string {
	switch {
	case a.record.OutputLost != "":
		return a.record.OutputLost
	case !a.tracker.trusted():
		return a.tracker.trouble()
	case a.record.Unreachable:
		return a.tracker.name() + " does not answer fetches"
	}
	return ""
}

func (t *task) outputInDoubt() bool {
	return t.winner != nil && t.job.hasShuffle() && t.winner.outputDoubt() != ""
}

// version identifies the content of a map's output. It is 0 without a winner.
func (t *task) version() uint64 {
	if t.winner == nil {
		return 0
	}
	return t.winner.record.Result.GetDigest()
}

func (s *Scheduler) reviewOutput(t *task) {
	j, inDoubt := t.job, t.outputInDoubt()
	if inDoubt != t.doubtful {
		s.announceOutput(t)
	}
	t.wanted = inDoubt && (t.wanted || j.reduces().queued() > 0)
	j.remakes.keep(t, t.wanted && t.mayQueue() && !t.unchecked())
	j.dormant.keep(t, inDoubt && !t.wanted)
	if t.winner != nil && !inDoubt && !t.unchecked() {
		for _, remake := range slices.Clone(t.running) {
			s.dismiss(remake, "the output that it was to replace is back")
		}
	}
}

// announceOutput tells reducers where a finished map's output is.
func (s *Scheduler) announceOutput(t *task) {
	t.doubtful = t.outputInDoubt()
	output := &pb.MapOutput{Map: int32(t.index), Version: t.version(), Dropped: t.winner == nil, Doubtful: t.doubtful}
	if a := t.winner; a != nil {
		output.Attempt, output.Tracker, output.Address = a.record.Id, a.tracker.name(), a.tracker.record.Address
	}
	s.changed(t.job, output)
}

// winningOutput returns the named attempt if reducers are to read its output.
func (s *Scheduler) winningOutput(name string) *attempt {
	attemptID, err := id.ParseAttempt(name)
	if err != nil {
		return nil
	}
	j, index := s.activeJob(attemptID.Task.Job), attemptID.Task.Index
	if j == nil || !j.hasShuffle() || index >= len(j.maps().tasks) {
		return nil
	}
	if winner := j.maps().tasks[index].winner; winner != nil && winner.record.Id == name {
		return winner
	}
	return nil
}

// loseOutput records that a winner's output is gone for good.
func (s *Scheduler) loseOutput(a *attempt, why string) {
	t := a.task
	if a.record.OutputLost != "" || t.job.verdict != nil {
		return
	}
	a.record.OutputLost = why
	a.charge()
	s.journal(t.job, a.record)
	s.tell(t.job, notice("output-lost", "the output of %s is lost: %s", a, why).of(a))
	s.order(a.tracker, &pb.Order{Kind: &pb.Order_Discard{Discard: a.record.Id}})
	if t.losses >= maxLosses {
		s.giveUp(a, fmt.Sprintf("was lost %d times, the last because its output is lost: %s", t.losses, why))
	}
	s.review(t)
}

// reconcileOutputs compares the map output that a registering tracker holds
// with what it should hold.
func (s *Scheduler) reconcileOutputs(t *tracker, names []string) {
	held := make(map[*attempt]bool, len(names))
	for _, name := range names {
		if a := s.winningOutput(name); a != nil && a.tracker == t && a.record.OutputLost == "" {
			held[a] = true
		} else if attemptID, _ := id.ParseAttempt(name); s.running[name] == nil && s.keeperOf(attemptID.Task.Job) == nil {
			s.order(t, &pb.Order{Kind: &pb.Order_Discard{Discard: name}})
		}
	}
	for _, mapTask := range t.outputs.snapshot() {
		if a := mapTask.winner; held[a] {
			s.setUnreachable(a, false)
		} else {
			s.loseOutput(a, t.name()+" came back without it")
		}
	}
}

// adoptOutputs tells each job of the map output that a returned tracker saves
// it from making again.
func (s *Scheduler) adoptOutputs(t *tracker) {
	adopted := map[*job]int{}
	for mapTask := range t.outputs.all() {
		if mapTask.doubtful && !mapTask.outputInDoubt() {
			adopted[mapTask.job]++
		}
	}
	for _, j := range s.jobs {
		j.unreachable.remove(t)
		if adopted[j] > 0 {
			s.tell(j, notice("output-adopted", "%s still has the output of %s, which is used",
				t.name(), printable.Count(adopted[j], "map")).on(t))
		}
	}
}

// changeVersion follows a re-run that gave a map different output. Every
// finished reducer has read the old version, so it must run again.
func (s *Scheduler) changeVersion(mapTask *task) {
	j := mapTask.job
	j.versionChanges++
	finished := 0
	for i := 0; i < len(j.reduces().tasks) && j.reduces().done > len(j.reduces().dropped); i++ {
		if t := &j.reduces().tasks[i]; t.winner != nil {
			finished++
			s.revoke(t.settle(nil, ""), fmt.Sprintf("it read output of %s that has been replaced", mapTask))
			s.review(t)
		}
	}
	s.tell(j, notice("version-changed", "the output of %s is not what it was; %s must run again",
		mapTask, printable.Count(finished, "finished reducer")))
}

// checkVersions loses a reducer that reports success on map output that is not
// current, and reports whether it may win.
func (s *Scheduler) checkVersions(a *attempt) bool {
	j := a.task.job
	if j.maps().complete() && a.record.Result.Digest == j.digest {
		return true
	}
	if a.versionChanges == j.versionChanges {
		// No map has changed since its launch, so this counts as a loss of its own.
		a.record.Result.State = pb.State_LOST
	}
	s.lose(a, "it read map output that is not current")
	return false
}
