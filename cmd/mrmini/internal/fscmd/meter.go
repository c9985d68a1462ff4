package fscmd

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mattn/go-isatty"

	"github.com/mrmini/mrmini/internal/config"
)

const (
	barPeriod  = 200 * time.Millisecond
	linePeriod = 5 * time.Second
	barWidth   = 30
	clearLine  = "\r\x1b[K"
)

// A meter counts the bytes written to it, and shows them as a bar on a terminal
// and as a line now and then elsewhere. A quick transfer shows nothing.
type meter struct {
	done        atomic.Int64
	total       int64 // as far as known
	stopping    chan struct{}
	lastDrawing chan struct{}
}

func startMeter(out io.Writer, total int64) *meter {
	m := &meter{total: total, stopping: make(chan struct{}), lastDrawing: make(chan struct{})}
	file, ok := out.(*os.File)
	go m.show(out, ok && isatty.IsTerminal(file.Fd()))
	return m
}

func (m *meter) Write(p []byte) (int, error) {
	m.done.Add(int64(len(p)))
	return len(p), nil
}

func (m *meter) stop() {
	close(m.stopping)
	<-m.lastDrawing
}

func (m *meter) show(out io.Writer, terminal bool) {
	defer close(m.lastDrawing)
	period, format := linePeriod, "%s\n"
	if terminal {
		period, format = barPeriod, clearLine+"%s\r"
		defer fmt.Fprint(out, clearLine)
	}
	for began := time.Now(); ; {
		select {
		case <-m.stopping:
			return
		case <-time.After(period):
			fmt.Fprintf(out, format, progressText(m.done.Load(), m.total, time.Since(began), terminal))
		}
	}
}

func progressText(done, total int64, elapsed time.Duration, bar bool) string {
	rate := config.FormatSize(int64(float64(done) / elapsed.Seconds()))
	if total == 0 || done > total {
		return fmt.Sprintf("%s, %s/s", config.FormatSize(done), rate)
	}
	text := fmt.Sprintf("%3d%%  %s of %s, %s/s",
		100*done/total, config.FormatSize(done), config.FormatSize(total), rate)
	if bar {
		return fmt.Sprintf("[%-*s] %s", barWidth, strings.Repeat("=", int(barWidth*done/total)), text)
	}
	return text
}
