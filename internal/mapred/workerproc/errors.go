package workerproc

import (
	"fmt"

	"github.com/mrmini/mrmini/internal/base/procgroup"
	"github.com/mrmini/mrmini/internal/rpc"
)

// An ExecError means that this machine cannot execute the program.
type ExecError struct{ Err error }

func (e *ExecError) Error() string {
	return fmt.Sprintf("the job's program cannot be executed (%v): build it for this system, with CGO_ENABLED=0", e.Err)
}

func (e *ExecError) Unwrap() error { return e.Err }

// A NoexecError means that the program is on a mount that forbids running it. That
// is the fault of its place, not of the program.
type NoexecError struct{ Path string }

func (e *NoexecError) Error() string {
	return fmt.Sprintf("the job's program %s is on a file system that is mounted noexec", e.Path)
}

// A HandshakeError means that the program ended without a greeting.
type HandshakeError struct{ Exit procgroup.Exit }

func (e *HandshakeError) Error() string {
	return fmt.Sprintf("the job's program %v before it called worker.Main", e.Exit)
}

// A VersionError means that the program speaks another protocol.
type VersionError struct {
	Version int // 0 when its greeting made no sense
}

func (e *VersionError) Error() string {
	return fmt.Sprintf("the job's program speaks worker protocol %d, and this mrmini speaks %d: "+
		"rebuild the job against this version", e.Version, rpc.Protocol)
}
