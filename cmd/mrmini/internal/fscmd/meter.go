package fscmd

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/render"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
)

const (
	barPeriod  = 200 * time.Millisecond
	linePeriod = 5 * time.Second
)

// A meter counts the bytes written to it.
type meter struct {
	done  atomic.Int64
	total int64 // as far as known
	began time.Time
}

func (m *meter) Write(p []byte) (int, error) {
	m.done.Add(int64(len(p)))
	return len(p), nil
}

func (m *meter) String() string { return progressText(m.done.Load(), m.total, time.Since(m.began)) }

func progressText(done, total int64, elapsed time.Duration) string {
	rate := config.FormatSize(int64(float64(done) / elapsed.Seconds()))
	if total == 0 || done > total {
		return fmt.Sprintf("%s, %s/s", config.FormatSize(done), rate)
	}
	return fmt.Sprintf("%3d%%  %s of %s, %s/s", 100*done/total, config.FormatSize(done), config.FormatSize(total), rate)
}

// showProgress shows how much work has written: as a bar on a terminal, and as a
// line now and then elsewhere. Quick work shows nothing.
func (c *call) showProgress(total int64, work func(progress io.Writer) error) error {
	m := &meter{total: total, began: time.Now()}
	working, stop := context.WithCancel(context.Background())
	var display sync.WaitGroup
	defer display.Wait()
	defer stop()
	display.Go(func() {
		switch {
		case c.hadoop: // A program may be reading, even on a terminal.
		case !render.IsTerminal(c.Stderr):
			for sleep.For(working, linePeriod) == nil {
				fmt.Fprintln(c.Stderr, m)
			}
		case sleep.For(working, barPeriod) == nil:
			c.showBar(working, m)
		}
	})
	return work(m)
}

func (s *Shell) showBar(working context.Context, m *meter) {
	display := mpb.New(mpb.WithOutput(s.Stderr))
	text := decor.Any(func(decor.Statistics) string { return m.String() })
	// Add fails only once the terminal has, when there is nobody to tell.
	bar, err := display.Add(m.total, mpb.BarStyle().Build(),
		mpb.BarWidth(32), mpb.AppendDecorators(text))
	if err == nil {
		s.bar.Store(display)
		for ; working.Err() == nil; _ = sleep.For(working, barPeriod) {
			bar.SetCurrent(min(m.done.Load(), max(0, m.total-1))) // A full bar would end before the work.
		}
		s.bar.Store(nil)
		bar.Abort(true)
	}
	display.Wait()
}

// Notify writes a line to Stderr, above the bar if there is one.
func (s *Shell) Notify(line string) {
	out := s.Stderr
	if bar := s.bar.Load(); bar != nil {
		out = bar
	}
	fmt.Fprintln(out, printable.Line(line))
}
