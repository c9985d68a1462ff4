// Package health runs the operator's node health script.
package health

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/procgroup"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
)

const (
	errorPrefix   = "ERROR"
	longestReason = 1000
)

// Watch runs the script that the settings name, if any, at once and then at
// intervals, until ctx ends. After each run it reports why the node is
// unhealthy, or "".
func Watch(ctx context.Context, settings config.Settings, report func(reason string)) {
	script := config.HealthScript.Get(settings)
	if script == "" {
		return
	}
	argv := append([]string{script}, config.HealthScriptArgs.Get(settings)...)
	timeout, interval := config.HealthTimeout.Get(settings), config.HealthInterval.Get(settings)
	for {
		reason := check(ctx, argv, timeout)
		if ctx.Err() != nil {
			return
		}
		report(printable.Short(reason, longestReason))
		if sleep.For(ctx, interval) != nil {
			return
		}
	}
}

// check ignores the exit code, as Hadoop does: a bug in a script that every
// node runs must not stop the whole cluster.
func check(ctx context.Context, argv []string, timeout time.Duration) string {
	var output errorLines
	group, err := procgroup.Start(procgroup.Command{Argv: argv, Stdout: &output})
	if err != nil {
		return fmt.Sprintf("the health script cannot be run: %v", err)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	inTime := context.AfterFunc(ctx, func() { group.Signal(syscall.SIGKILL) })
	group.Wait()
	if !inTime() {
		return fmt.Sprintf("the health script %s timed out after %v", argv[0], timeout)
	}
	output.endLine()
	return strings.Join(output.found, "; ")
}

// errorLines keeps the first lines that begin with ERROR, in bounded memory.
type errorLines struct {
	found []string
	size  int
	line  []byte // the start of the current line
}

func (e *errorLines) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		e.line = append(e.line, piece[:min(len(piece), longestReason+1-len(e.line))]...)
		if piece[len(piece)-1] == '\n' {
			e.endLine()
		}
	}
	return len(p), nil
}

func (e *errorLines) endLine() {
	if bytes.HasPrefix(e.line, []byte(errorPrefix)) && e.size < longestReason {
		e.found = append(e.found, string(bytes.TrimSpace(e.line)))
		e.size += len(e.line)
	}
	e.line = e.line[:0]
}
