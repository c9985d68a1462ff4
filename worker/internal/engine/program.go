// Package engine is the engine of a worker process. It takes one request
// from the process's parent, runs a Program over the attempt's input, and
// reports progress and a result.
//
// User code runs in one way, as a pass (pb.Pass, runner.go): some input, less some
// items, whose output is kept, thrown away or sampled. A plain attempt is one
// pass. A search for bad records is many (attempt.go, search.go), and where user
// code can crash the process, a supervisor runs them in children.
package engine

import (
	"errors"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/worker/internal/badrecord"
)

// A Program is a user's job as the engine sees it.
//
// The engine may call Map or Reduce many times, one call at a time, on any
// subset of the input, and throw the output away: that is how it finds bad
// records. So every call has its own Task and starts afresh. A call returns
// soon after its Task's context ends, unless the program is InProcess, and
// leaves behind no goroutine or process that uses its arguments.
//
// Input that cannot be read just ends early. The engine knows, and reports that
// in place of whatever the call returns. Errors from out and from the Task are
// returned as they are. The user's failures are *UserError; any other error is
// the runtime's, and costs the task none of its attempts.
//
// The engine counts input. The program counts MAP_OUTPUT_RECORDS,
// MAP_OUTPUT_BYTES, REDUCE_OUTPUT_RECORDS and the COMBINE counters.
type Program interface {
	Traits() Traits
	Map(t *Task, in *Records, out *Output) error
	Reduce(t *Task, in *Groups, out *Output) error
	// AppendLine appends a record that Map added to an Output as the line, without
	// its end, that users would recognize. Skipped groups are saved in this form.
	AppendLine(t *Task, line, key, value []byte) []byte
}

// Traits are what the engine must know of a Program before it calls it.
type Traits struct {
	Name string
	// Configure, if set, is called once in each process, before anything else. An
	// error refuses the job's settings.
	Configure func(config.Settings) error
	// TotalOrder asks for partition boundaries from a sample of Map's keys.
	TotalOrder bool
	// GroupOf, if set, returns the start of a key. Keys with the same start are one
	// group of Reduce's input.
	GroupOf func(key []byte) []byte
	// SendsNotes says that Map may call AddNote, and that no other record then has an empty key.
	SendsNotes bool
	// InProcess says that user code runs in this process, one record at a time:
	// it can crash the process, and cannot be cancelled.
	InProcess bool
	// MapHasState says that an InProcess program is known to carry state from one
	// record to the next.
	MapHasState bool
	// IndependentOfCuts says that what reducers get does not depend on where the
	// input is cut.
	IndependentOfCuts bool
	// Combines says that Map merges the values of each key.
	Combines bool
}

// A UserError is a failure of the user's program.
type UserError struct {
	// Err names the cause in one line, such as a command's exit status with the
	// last line of its stderr.
	Err error
	// Hint says what to try next. It may be empty.
	Hint string
	// FromRecord says that one record or group may be the cause. It is false for
	// a combiner, for a command that could not start, and past a limit of the job.
	FromRecord bool
	// Kind is that of such a failure, if the words of Err do not tell it.
	Kind badrecord.Kind
	// FailsJob says that no attempt of any task can do better.
	FailsJob bool
	// CannotRun says that a program is missing on this host, or cannot be started here.
	CannotRun bool
}

// FromRecord reports whether err may be the fault of one record or group.
func FromRecord(err error) bool {
	user, ok := errors.AsType[*UserError](err)
	return ok && user.FromRecord
}

// kindOf returns 0 unless err may be the fault of one record or group.
func kindOf(err error) badrecord.Kind {
	user, ok := errors.AsType[*UserError](err)
	switch {
	case !ok || !user.FromRecord:
		return 0
	case user.Kind != 0:
		return user.Kind
	}
	return badrecord.KindOf("", user.Error())
}

func (e *UserError) Error() string { return e.Err.Error() }

func (e *UserError) Unwrap() error { return e.Err }
