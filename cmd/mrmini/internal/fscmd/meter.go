package fscmd

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/render"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
)

const (
	terminalPeriod = 200 * time.Millisecond
	linePeriod     = 5 * time.Second
	eraseRest      = "\x1b[K" // of a terminal's line
)

// A meter counts the bytes written to it.
type meter struct{ atomic.Int64 }

func (m *meter) Write(p []byte) (int, error) {
	m.Add(int64(len(p)))
	return len(p), nil
}

func progressText(done, total int64, elapsed time.Duration) string {
	rate := config.FormatSize(int64(float64(done) / elapsed.Seconds()))
	if total == 0 || done > total {
		return fmt.Sprintf("%s, %s/s", config.FormatSize(done), rate)
	}
	return fmt.Sprintf("%3d%%  %s of %s, %s/s", 100*done/total, config.FormatSize(done), config.FormatSize(total), rate)
}

// showProgress shows how much work has written: in one line that a terminal keeps up to
// date, and in a line now and then elsewhere. Quick work shows nothing.
func (c *call) showProgress(total int64, work func(progress io.Writer) error) error {
	if c.hadoop { // A program may be reading, even on a terminal.
		return work(io.Discard)
	}
	period, end := linePeriod, "\n"
	if render.IsTerminal(c.Stderr) {
		period, end = terminalPeriod, eraseRest+"\r"
		defer fmt.Fprint(c.Stderr, eraseRest)
	}
	m, began := &meter{}, time.Now()
	working, stop := context.WithCancel(context.Background())
	var display sync.WaitGroup
	defer display.Wait()
	defer stop()
	display.Go(func() {
		for sleep.For(working, period) == nil {
			fmt.Fprint(c.Stderr, progressText(m.Load(), total, time.Since(began))+end)
		}
	})
	return work(m)
}

// Notify writes a line to Stderr, over the progress if a terminal shows that.
func (s *Shell) Notify(line string) {
	if line = printable.Line(line); render.IsTerminal(s.Stderr) {
		line += eraseRest
	}
	fmt.Fprintln(s.Stderr, line)
}
