package scheduler

import (
	"fmt"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// maxMoves is how often a reducer is moved for reaching nobody. After that the
// fault is taken to lie with the other trackers.
const maxMoves = 2

// noteFetchProblems acts on the map output that a reducer cannot get. Reducers
// repeat their problems, so one that is passed over now is not lost. Problems
// with attempts that have been replaced are ignored.
func (s *Scheduler) noteFetchProblems(reducer *attempt, progress *pb.Progress) {
	var silent []*attempt
	var silentTrackers orderedSet[*tracker]
	for _, problem := range progress.FetchProblems {
		a := s.winningOutput(problem.MapAttempt)
		if a == nil || a.task.job != reducer.task.job {
			continue
		}
		switch problem.Kind {
		case pb.FetchProblem_MISSING, pb.FetchProblem_CORRUPT:
			why := fmt.Sprintf("%s found it %s", reducer.task, strings.ToLower(problem.Kind.String()))
			if problem.Detail != "" {
				why += " (" + printable.Short(problem.Detail, maxReasonLen) + ")"
			}
			s.loseOutput(a, why)
		case pb.FetchProblem_UNREACHABLE:
			// The report may date from before a tracker's return.
			if t := a.tracker; t.presence == present && s.uptime-t.presentSince > missedHeartbeats*s.heartbeat {
				silent = append(silent, a)
				silentTrackers.add(t)
			}
		}
		s.want(a.task)
	}
	if silentTrackers.len() > 1 && !progress.ReachedPeer && len(reducer.task.strikes) < maxMoves {
		s.moveReducer(reducer, silent)
		return
	}
	for _, a := range silent {
		s.giveUpFetching(reducer, a)
	}
}

// want has a map made again if its output is in doubt.
func (s *Scheduler) want(mapTask *task) {
	mapTask.wanted = true
	s.review(mapTask)
}

// giveUpFetching has output made elsewhere whose tracker heartbeats, yet does
// not answer fetches.
func (s *Scheduler) giveUpFetching(reducer, a *attempt) {
	t, j := a.task, a.task.job
	if a.record.Unreachable || t.winner != a || j.verdict != nil {
		return
	}
	j.unreachable.add(a.tracker)
	if t.strikesOn(a.tracker) > 0 {
		// There was no better place for it, so only the limit on losses can end this.
		s.loseOutput(a, fmt.Sprintf("%s gets no answer from %s", reducer.task, a.tracker.name()))
	} else {
		s.setUnreachable(a, true)
		t.strikes = append(t.strikes, a.tracker)
		s.tell(j, notice("output-lost", "%s cannot fetch the output of %s, which is made again elsewhere",
			reducer.task, a).of(a))
	}
	s.want(t)
}

func (s *Scheduler) setUnreachable(a *attempt, unreachable bool) {
	if a.record.Unreachable != unreachable {
		a.record.Unreachable = unreachable
		s.journal(a.task.job, a.record)
	}
}

// moveReducer ends a reducer that reaches nobody, and clears the trackers that
// it could not reach.
func (s *Scheduler) moveReducer(reducer *attempt, silent []*attempt) {
	if !reducer.isRunning() {
		return
	}
	for _, a := range silent {
		s.setUnreachable(a, false)
		a.task.job.unreachable.remove(a.tracker)
		s.review(a.task)
	}
	reducer.record.Result = &pb.Result{State: pb.State_LOST}
	s.lose(reducer, "it cannot reach any other tracker")
}
