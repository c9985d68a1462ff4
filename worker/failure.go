package worker

import (
	"fmt"
	"io"
	"path/filepath"
	"runtime"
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
		stack := panicStack()
		place := fmt.Sprintf("%s:%d", filepath.Base(stack[0].File), stack[0].Line)
		err = &panicError{value: value, place: place}
		if !t.panicLogged && t.engine.Log != io.Discard {
			t.panicLogged = true
			logPanic(t.engine.Log, value, stack)
		}
	}()
	err = jobCode()
	returned = true
	return err
}

// panicStack returns the stack of the panic that its caller has recovered, from
// the innermost call outside the runtime up to catchPanic.
func panicStack() []runtime.Frame {
	const ownFrames = 3 // Callers, panicStack and the deferred function
	var callers [32]uintptr
	depth := runtime.Callers(ownFrames, callers[:])
	frames := runtime.CallersFrames(callers[:depth])

	frame, more := frames.Next()
	for more && inRuntime(frame) {
		frame, more = frames.Next()
	}
	stack := []runtime.Frame{frame}
	for more && !strings.HasSuffix(frame.Function, "worker.(*Task).catchPanic") {
		frame, more = frames.Next()
		stack = append(stack, frame)
	}
	return stack
}

func inRuntime(frame runtime.Frame) bool {
	return strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(frame.Function, "internal/runtime/")
}

// logPanic is briefer than the runtime, since a failed job shows only ten lines of the log.
func logPanic(log io.Writer, value any, stack []runtime.Frame) {
	fmt.Fprintf(log, "panic: %v\n", value)
	for _, frame := range stack {
		fmt.Fprintf(log, "%s\n\t%s:%d\n", frame.Function, frame.File, frame.Line)
	}
}
