// Package bridge lets package jobtest run a worker.Job, without package worker
// exporting the engine's types.
package bridge

import "github.com/mrmini/mrmini/worker/internal/engine"

// Program checks a worker.Job, and returns it as the engine calls it. Package
// worker sets it.
var Program func(job any) (engine.Program, error)
