package worker

import (
	"strings"
	"testing"

	"github.com/mrmini/mrmini/worker/internal/engine"
)

func panics() error { panic("no") }

func TestALoggedPanicBeginsWithTheJobsOwnCall(t *testing.T) {
	var log strings.Builder
	task := &Task{engine: &engine.Task{Log: &log}}
	err := task.catchPanic(panics)
	if want := "panic: no\ngithub.com/mrmini/mrmini/worker.panics\n"; err == nil || !strings.HasPrefix(log.String(), want) {
		t.Errorf("got %v and the log %q, want an error and %q first", err, &log, want)
	}
}
