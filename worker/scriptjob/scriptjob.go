// Package scriptjob lets the mrmini binary be the worker of a job that is made
// of commands. Jobs written in Go have no use for it.
package scriptjob

import (
	"github.com/mrmini/mrmini/worker/internal/engine"
	"github.com/mrmini/mrmini/worker/internal/script"
)

// Main runs the attempts that the parent process assigns, and exits.
func Main() { engine.Main(script.Program()) }
