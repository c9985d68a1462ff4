package worker

import (
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// Settings are a job's settings and its own parameters, as given with -D.
type Settings struct{ values config.Settings }

// Get returns a value as the user wrote it. For a key that was not given it
// returns the setting's default, or "".
func (s Settings) Get(key string) string {
	info := config.Lookup(key)
	if info == nil {
		return s.values[key]
	}
	if value, given := s.values[info.Name]; given {
		return value
	}
	return info.Default
}

// A Task is what a [Mapper] and a [Reducer] have in common.
type Task struct {
	engine      *engine.Task
	firstErr    error // see fail
	panicLogged bool

	// Counts are gathered here, where adding takes no lock.
	counters map[counterName]*counter
	changed  []*counter // those with a pending count
}

type counterName struct{ group, name string }

type counter struct {
	name    counterName
	total   int64 // from the records or keys that have passed
	pending int64 // from the current one

	committed bool // one that has passed counted here, if only 0
	changed   bool // the counter is in Task.changed
}

// Settings returns the job's settings.
func (t *Task) Settings() Settings { return Settings{t.engine.Settings} }

// Count adds n to a counter, which the job's status shows summed over its
// tasks. A job may have 1,000 counters.
func (t *Task) Count(group, name string, n int64) {
	t.engine.Progress()
	c := t.counters[counterName{group, name}]
	if c == nil {
		if len(t.counters) == config.MaxCounters {
			t.fail(engine.TooManyCounters(group, name))
			return
		}
		c = t.newCounter(counterName{group, name})
	}
	c.pending += n
	if !c.changed {
		c.changed = true
		t.changed = append(t.changed, c)
	}
}

// SetStatus sets the text that is shown beside the running attempt.
func (t *Task) SetStatus(status string) { t.engine.SetStatus(status) }

// Progress tells mrmini that a long computation is not stuck, and so holds off
// mapreduce.task.timeout. Reading, emitting, writing and counting do that too.
func (t *Task) Progress() { t.engine.Progress() }

func (t *Task) newCounter(name counterName) *counter {
	if t.counters == nil {
		t.counters = map[counterName]*counter{}
	}
	c := &counter{name: name}
	t.counters[name] = c
	return c
}

// commitCounts makes the pending counts final.
func (t *Task) commitCounts() {
	for _, c := range t.changed {
		c.total += c.pending
		c.pending = 0
		c.committed = true
		c.changed = false
	}
	t.changed = t.changed[:0]
}

// rollBackTask forgets what a bad record or key left here: its error, its counts,
// and the counters that only it used.
func (t *Task) rollBackTask() {
	t.firstErr = nil
	for _, c := range t.changed {
		c.pending = 0
		c.changed = false
		if !c.committed {
			delete(t.counters, c.name)
		}
	}
	t.changed = t.changed[:0]
}

func (t *Task) reportCounts() error {
	t.commitCounts()
	for _, c := range t.counters {
		if err := t.engine.Count(c.name.group, c.name.name, c.total); err != nil {
			return err
		}
	}
	return nil
}
