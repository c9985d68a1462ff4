package worker

import (
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/mrmini/mrmini/worker/internal/engine"
)

// A severity says whether leaving out a record or a key could mend a failure.
type severity int

const (
	fatal severity = iota
	skippable
)

// userError returns a failure of a named part of the job.
func userError(part string, s severity, err error) error {
	return &engine.UserError{Err: fmt.Errorf("%s: %w", part, err), FromRecord: s == skippable}
}

func codecError(err error, s severity) error { return userError("the Values codec", s, err) }

// fail keeps the error of a method that cannot return one, such as Emit, until
// the job's function returns. The first error stays, unless skipping the record
// would forget it, and with it a later one that is fatal.
func (t *Task) fail(err error) {
	if t.firstErr == nil || (engine.FromRecord(t.firstErr) && !engine.FromRecord(err)) {
		t.firstErr = err
	}
}

// errorAfter returns the outcome of one of the job's functions, given what it
// returned. A failure inside Emit and the like comes first, since the function's
// own error may be only its effect.
func (t *Task) errorAfter(function string, s severity, returned error) error {
	if t.firstErr != nil {
		return t.firstErr
	}
	if returned != nil {
		return userError(function, s, returned)
	}
	return nil
}

// runHook calls a Setup or Finish function, if the job has it.
func runHook[T any](t *Task, name string, s severity, hook func(T) error, argument T) error {
	if hook == nil {
		return nil
	}
	err := t.catchPanic(func() error { return hook(argument) })
	return t.errorAfter(name, s, err)
}

// A panicError is a recovered panic of the job's code.
type panicError struct {
	value any
	place string // file:line
}

func (e *panicError) Error() string { return fmt.Sprintf("panic at %s: %v", e.place, e.value) }

// catchPanic calls code of the job's, and returns a panic as an error. Only a
// task's first panic gets its stack into the log: skipping may meet thousands.
func (t *Task) catchPanic(jobCode func() error) (err error) {
	returned := false // recover cannot tell: with GODEBUG=panicnil=1 it may give nil.
	defer func() {
		if returned {
			return
		}
		value := recover()
		err = &panicError{value: value, place: panicPlace()}
		if !t.panicLogged && t.engine.Log != io.Discard {
			t.panicLogged = true
			fmt.Fprintf(t.engine.Log, "panic: %v\n%s", value, debug.Stack())
		}
	}()
	err = jobCode()
	returned = true
	return err
}

// panicPlace returns the innermost call outside the runtime, of the panic that its
// caller has recovered.
func panicPlace() string {
	const ownFrames = 3 // Callers, panicPlace and the deferred function
	var callers [32]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(ownFrames, callers[:])])
	frame, more := frames.Next()
	for more && (strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(frame.Function, "internal/runtime/")) {
		frame, more = frames.Next()
	}
	return fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
}
