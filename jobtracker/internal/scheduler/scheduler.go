// Package scheduler makes every scheduling and recovery decision of the
// JobTracker, as a pure state machine.
//
// A turn begins with Advance, which tells the time. Its events are method calls: Submit, Kill,
// Resume, Free, WorkDone, WorkWaitsForStorage, Heartbeat, Disconnect, SetHosts, SetDraining,
// Forget, Report and Tick. They change the state and collect effects. After any number of them
// the caller ends the turn with Flush, and carries out the Effects that it returns.
//
// The package has no clock, goroutine, lock, file, socket or randomness, and no
// decision depends on the order of a Go map. An event's cost follows the tasks
// that it affects and the number of trackers; only Tick looks at every running attempt
// and every task that pauses or awaits a check.
package scheduler

import (
	"fmt"
	"time"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
)

// missedHeartbeats is the silence, in heartbeats, that makes a tracker suspect.
const missedHeartbeats = 4

// redialTime is twice the longest pause of a live tracker between two streams.
const redialTime = 500 * time.Millisecond

var kinds = [...]id.Kind{id.Map, id.Reduce}

// A Scheduler is the JobTracker's state. It is not safe for concurrent use.
type Scheduler struct {
	settings  config.Settings
	heartbeat time.Duration
	expiry    time.Duration

	now time.Time
	// uptime is the clock of every timeout. It stands still while the
	// JobTracker does, so that its own absence is held against nobody.
	uptime time.Duration

	nextJob id.Job
	jobs    []*job              // not yet ended, oldest first
	running map[string]*attempt // by name
	// resumable holds the jobs that have ended and keep their work: see resumable.go.
	resumable []*job

	trackers []*tracker // in name order
	byStream map[Stream]*tracker
	hosts    Hosts
	draining []string // hosts, sorted; replaced at each change
	// free holds the trackers with a free slot of each kind, longest free first.
	free [len(kinds)]orderedSet[*tracker]
	// yielding is the last reducer that was asked to give up its slot.
	yielding *attempt

	effects Effects
}

// New returns a scheduler that carries on from what the journal holds. It
// fails if that history contradicts itself.
func New(now time.Time, settings config.Settings, hosts Hosts, history History) (*Scheduler, error) {
	s := &Scheduler{
		heartbeat: config.HeartbeatInterval.Get(settings),
		expiry:    config.TrackerExpiry.Get(settings),
		settings:  settings,
		now:       now,
		hosts:     hosts,
		draining:  history.Draining,
		nextJob:   history.NextJob,
		running:   map[string]*attempt{},
		byStream:  map[Stream]*tracker{},
		effects:   noEffects(),
	}
	if s.expiry < 2*s.heartbeat {
		return nil, fmt.Errorf("%s (%v) must be at least twice %s (%v)",
			config.TrackerExpiry.Name, s.expiry, config.HeartbeatInterval.Name, s.heartbeat)
	}
	return s, s.restore(history)
}

// TickInterval is how often Tick must be called.
func (s *Scheduler) TickInterval() time.Duration { return s.heartbeat / 4 }

// Tick notices what the passing of time has changed.
func (s *Scheduler) Tick() {
	s.noticeSilence()
	s.forgetOldTrackers()
	s.reviseGraylist()
	s.freeExpired()
	for _, j := range s.jobs {
		s.timeOut(j)
		s.endPauses(j)
		s.waiveChecks(j)
		s.makeRoomForMap(j)
	}
	s.assign() // first, so that only slots that no task needs go to backups
	for _, j := range s.jobs {
		for _, kind := range kinds {
			s.speculate(j, kind)
			s.estimate(j, kind)
		}
	}
	s.shareReduceSlots()
}

// Flush ends a turn: it fills the free slots, and returns all that the turn's
// events have caused.
func (s *Scheduler) Flush() Effects {
	s.assign()
	effects := s.effects
	s.effects = noEffects()
	return effects
}

// Advance moves the clocks to now. Ticks come several times a heartbeat, so a
// longer gap means that the JobTracker itself was not running.
func (s *Scheduler) Advance(now time.Time) {
	gap := max(0, now.Sub(s.now))
	s.now = s.now.Add(gap)
	s.uptime += min(gap, s.heartbeat)
	if gap < max(s.expiry/2, 2*s.heartbeat) {
		return
	}
	// Trackers hang up on a silent JobTracker, and are not suspect for that.
	for _, t := range s.trackers {
		t.graceUntil = s.uptime + s.expiry
		if t.presence == present || t.redialBy != 0 {
			t.redialBy = s.uptime + missedHeartbeats*s.heartbeat
		}
	}
	s.tellAll(notice("jobtracker-resumed", "the JobTracker did not run for %v; that time counts against nobody",
		rounded(gap)))
}

func rounded(d time.Duration) time.Duration { return d.Round(100 * time.Millisecond) }
