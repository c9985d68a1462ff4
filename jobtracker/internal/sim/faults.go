package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
)

// A fault is a kind of trouble. Its strike may return a cure, which is applied
// some time later.
type fault struct {
	name   string
	strike func(w *world, t *tracker) (cure func())
}

// The faults that others ask about.
const (
	masterCrash    = "JobTracker crash"
	masterPause    = "JobTracker pause"
	hostDrain      = "host drain"
	recoveryOff    = "restart without recovery"
	storageOutage  = "storage outage"
	outputDiskFull = "full output disk"
)

var faults = []fault{
	{"tracker kill", func(_ *world, t *tracker) func() {
		t.kill()
		return raise(&t.down)
	}},
	{"tracker kill with its disks", func(_ *world, t *tracker) func() {
		t.kill()
		clear(t.outputs)
		clear(t.jobs)
		return raise(&t.down)
	}},
	{"tracker freeze", func(_ *world, t *tracker) func() { return raise(&t.frozen) }},
	{"partition", func(_ *world, t *tracker) func() { return raise(&t.partitioned) }},
	{"slow node", func(_ *world, t *tracker) func() { return raise(&t.slow) }},
	{"node that fails every task", func(_ *world, t *tracker) func() { return raise(&t.failing) }},
	{"health script error", func(_ *world, t *tracker) func() { return raise(&t.unhealthy) }},
	{"hung shuffle", func(_ *world, t *tracker) func() { return raise(&t.shuffleHung) }},
	{"reducers that reach nobody", func(_ *world, t *tracker) func() { return raise(&t.isolated) }},
	{"broken stream", func(w *world, t *tracker) func() {
		t.connection.sever(w)
		return nil
	}},
	{"disk loss", spoil(func(t *tracker, name string) { t.loseOutput(name, true) })},
	{"silently deleted map output", spoil(func(t *tracker, name string) { t.loseOutput(name, false) })},
	{"corrupt map output", spoil(func(t *tracker, name string) { t.outputs[name].corrupt = true })},
	{"list change", changeLists},
	{hostDrain, drainHost},
	{"host forgotten", forgetHost},
	{"job kill", killJob},
	{"kept work freed", freeWork},
	{masterCrash, func(w *world, _ *tracker) func() {
		if w.master.scheduler != nil {
			w.master.crash(crashIdle)
		}
		return nil
	}},
	{masterPause, func(w *world, _ *tracker) func() {
		if w.master.answers() {
			w.master.awakeAt = w.now.Add(w.duration(2 * expiry))
		}
		return nil
	}},
	{recoveryOff, func(*world, *tracker) func() { return nil }}, // it acts at the next start
	{storageOutage, func(w *world, _ *tracker) func() { return raise(&w.outages) }},
	{outputDiskFull, func(*world, *tracker) func() { return nil }}, // it acts at each write
	{"journal backup, to be restored", backUpJournal},
}

func raise(level *int) (cure func()) {
	*level++
	return func() { *level-- }
}

// spoil returns a strike that harms about half of a tracker's map output, for good.
func spoil(harm func(t *tracker, name string)) func(*world, *tracker) func() {
	return func(w *world, t *tracker) func() {
		for _, name := range t.outputNames() {
			if w.oneIn(2) {
				harm(t, name)
			}
		}
		return nil
	}
}

func changeLists(w *world, t *tracker) (cure func()) {
	refresh := func(hosts scheduler.Hosts) {
		m := w.master
		m.hosts = hosts
		m.requests = append(m.requests, func() {
			m.scheduler.SetHosts(m.hosts)
			w.checker.hosts = m.hosts
		})
	}
	entry := []string{pick(w, t.name, strings.ToUpper(t.host))}
	refresh(pick(w, scheduler.Hosts{Deny: entry}, scheduler.Hosts{Allow: entry}))
	return func() { refresh(scheduler.Hosts{}) }
}

func killJob(w *world, _ *tracker) (cure func()) {
	if j := pick(w, w.jobs...); j.accepted && w.oneIn(3) {
		j.killed = true
		w.master.requests = append(w.master.requests, func() { w.master.scheduler.Kill(j.id) })
	}
	return nil
}

// weather is the faults of one run. Each run has its own few kinds, since some
// bugs show only when one kind is frequent and the others are absent.
type weather struct {
	kinds []fault
	odds  int // against a strike in any one step
	cures []cure
}

type cure struct {
	at    time.Time
	apply func()
}

func chooseWeather(w *world) weather {
	chosen := weather{odds: pick(w, 10, 25, 60)}
	share := pick(w, 2, 4, 10)
	onlyMaster := w.oneIn(10)
	for _, f := range faults {
		if onlyMaster && f.sparesTrackers() || !onlyMaster && w.oneIn(share) {
			chosen.kinds = append(chosen.kinds, f)
			w.log("possible: %s", f.name)
		}
	}
	return chosen
}

func (we *weather) has(name string) bool {
	return slices.ContainsFunc(we.kinds, func(f fault) bool { return f.name == name })
}

// sparesTrackers reports whether the fault gives no cause to run a task again.
func (f fault) sparesTrackers() bool {
	return f.name == masterCrash || f.name == masterPause || f.name == hostDrain
}

func (we *weather) sparesTrackers() bool {
	return !slices.ContainsFunc(we.kinds, func(f fault) bool { return !f.sparesTrackers() })
}

func (we *weather) strike(w *world) {
	we.cures = slices.DeleteFunc(we.cures, func(c cure) bool {
		due := !w.now.Before(c.at)
		if due {
			c.apply()
		}
		return due
	})
	if len(we.kinds) == 0 || !w.oneIn(we.odds) {
		return
	}
	f, t := pick(w, we.kinds...), pick(w, w.trackers...)
	lasts := w.duration(pick(w, heartbeat, expiry, 3*expiry))
	w.log("fault: %s (%s, %v)", f.name, t.name, lasts.Round(time.Millisecond))
	if apply := f.strike(w, t); apply != nil {
		we.cures = append(we.cures, cure{w.now.Add(lasts), apply})
	}
}

func (we *weather) clear() {
	for _, c := range we.cures {
		c.apply()
	}
	we.cures = nil
}
