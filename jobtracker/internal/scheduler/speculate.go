package scheduler

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	// An attempt is slow after slowFactor times its expected time, plus
	// slowSlack, which keeps a busy machine's jitter from doubling short tasks.
	slowFactor = 2
	slowSlack  = 3 * time.Second
	// A phase may have backups for a tenth of its running attempts, and always
	// for minBackups.
	minBackups = 2
	// smallInput is too little to excuse a reducer's standstill, however much less
	// each map has read.
	smallInput = 32 << 20
)

// pace sums up the attempts of a phase that have succeeded.
type pace struct {
	attempts int
	busy     time.Duration
	bytes    int64
}

// add times a winner by its record and not in uptime: one that ran on while the
// JobTracker was away would seem quick, and make its peers seem slow.
func (p *pace) add(winner *attempt) {
	took := time.Duration(winner.record.EndedMs-winner.record.StartedMs) * time.Millisecond
	p.attempts++
	p.busy += max(0, took-winner.waited)
	p.bytes += winner.inputBytes()
}

// expected returns the seconds that an attempt should take: the mean, and more
// in proportion if its input is larger. So a large task is not a slow one.
func (p pace) expected(bytes int64) float64 {
	n := float64(p.attempts)
	return p.busy.Seconds() / n * max(1, float64(bytes)*n/float64(max(1, p.bytes)))
}

func (a *attempt) inputBytes() int64 {
	if a.task.kind == id.Reduce {
		shuffled := a.record.Result.GetCounters().Get(pb.StandardCounter_REDUCE_SHUFFLE_BYTES)
		return max(a.progress.GetInputBytes(), shuffled)
	}
	return a.task.split().Bytes()
}

// speculate backs up a phase's slow attempts, the one expected to finish last
// first, on trackers that have nothing against them.
func (s *Scheduler) speculate(j *job, kind id.Kind) {
	p := &j.phases[kind]
	if !p.speculative || !s.hasFreeSlot(kind) {
		return
	}
	room := max(minBackups, p.running.len()/10)
	var slow []*attempt
	for a := range p.running.all() {
		if a.tracker.presence != present {
			continue
		}
		if rival := a.trustedRival(); rival == nil && s.isSlow(a) {
			slow = append(slow, a)
		} else if rival != nil && a.record.Backup {
			room--
		}
	}
	slices.SortStableFunc(slow, func(a, b *attempt) int { return cmp.Compare(s.secondsLeft(b), s.secondsLeft(a)) })
	for _, a := range slow {
		t := a.task
		on := s.place(t, func(on *tracker) bool { return on != a.tracker && t.hasNothingAgainst(on) })
		if on != nil && room > 0 && !j.atLimit(kind) {
			room--
			s.tell(j, notice("backup-started", "%s is slow after %v; a backup starts on %s",
				a, rounded(s.busyTime(a)), on.name()).of(s.launch(t, on)))
		}
	}
}

func (a *attempt) trustedRival() *attempt {
	for _, other := range a.task.running {
		if other != a && other.tracker.trusted() {
			return other
		}
	}
	return nil
}

// isSlow reports whether an attempt is far behind its peers, and a fresh one
// would finish sooner.
func (s *Scheduler) isSlow(a *attempt) bool {
	if a.progress.GetWaiting() || a.progress.GetPhase() == pb.Progress_SEARCH || a.record.Checks {
		return false
	}
	peers, busy := a.task.phase().pace, s.busyTime(a)
	if peers.attempts == 0 {
		// Maps are a poor guide to reducers, so only a standstill counts.
		peers, busy = a.task.job.maps().pace, s.uptime-a.lastActive-slowSlack
		peers.bytes = max(peers.bytes, int64(peers.attempts)*smallInput)
	}
	if peers.attempts == 0 {
		return false
	}
	expected := peers.expected(a.inputBytes())
	return (busy-slowSlack).Seconds() > slowFactor*expected && s.secondsLeft(a) > expected
}

// busyTime returns how long an attempt has run, apart from its waits.
func (s *Scheduler) busyTime(a *attempt) time.Duration { return s.uptime - a.added - a.waited }

// secondsLeft extrapolates an attempt's progress. A script may have swallowed
// all its input long ago, so a standstill is expected to last as long again.
func (s *Scheduler) secondsLeft(a *attempt) float64 {
	done := float64(a.progress.GetFraction())
	if done == 0 {
		return math.Inf(1)
	}
	return max(s.busyTime(a).Seconds()*(1-done)/done, (s.uptime - a.lastActive).Seconds())
}
