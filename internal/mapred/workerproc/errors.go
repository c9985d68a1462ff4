package workerproc

import (
	"errors"
	"fmt"

	"github.com/mrmini/mrmini/internal/base/procgroup"
)

// The kinds of error of a program that does not answer as a worker.
var (
	// ErrMustRebuild is for one that this machine cannot execute, or of another protocol.
	ErrMustRebuild = errors.New("the program must be built again")
	// ErrNoexec is for one on a mount that forbids running it, which is not its fault.
	ErrNoexec = errors.New("the program's file system is mounted noexec")
	// ErrNoReport is for one that greeted, and ended without an answer.
	ErrNoReport = errors.New("the worker did not report")
)

// A HandshakeError means that the program ended without a greeting.
type HandshakeError struct{ Exit procgroup.Exit }

func (e *HandshakeError) Error() string {
	return fmt.Sprintf("the job's program %v before it called worker.Main", e.Exit)
}
