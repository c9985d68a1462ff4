package worker

import (
	"bufio"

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
	leftTrace   bool   // the current record or key has emitted or counted
	encoded     []byte // a buffer for one value

	// The output of a reducer, or of a map in a job with none.
	lines      *bufio.Writer
	written    lineCounter
	wholeLines bool // see write
}

func (t *Task) trace() {
	t.leftTrace = true
	t.engine.Progress()
}

// Settings returns the job's settings.
func (t *Task) Settings() Settings { return Settings{t.engine.Settings} }

// Count adds n to a counter, which the job's status shows summed over its
// tasks. A job may have 1,000 counters.
func (t *Task) Count(group, name string, n int64) {
	t.trace()
	if err := t.engine.User.Add(group, name, n); err != nil {
		t.fail(err)
	}
}

// SetStatus sets the text that is shown beside the running attempt.
func (t *Task) SetStatus(status string) { t.engine.SetStatus(status) }

// Progress tells mrmini that a long computation is not stuck, and so holds off
// mapreduce.task.timeout. Reading, emitting, writing and counting do that too.
func (t *Task) Progress() { t.engine.Progress() }
