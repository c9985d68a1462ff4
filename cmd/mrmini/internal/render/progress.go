package render

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/mattn/go-isatty"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/sleep"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	// tick is how often the display is refreshed. A job that ends sooner shows
	// no progress at all.
	tick = 100 * time.Millisecond
	// lineInterval is the least time between plain lines of progress.
	lineInterval = 2 * time.Second
	// waitingDelay is how long a reason for waiting lasts before it is shown.
	waitingDelay = time.Second
	// In each noticeWindow, at most noticesPerKind events of a kind are shown.
	noticeWindow   = 10 * time.Second
	noticesPerKind = 5
)

// Progress shows a running job: bars on a terminal and plain lines elsewhere,
// with a line for each loss and recovery. If quiet, it shows only warnings, outages
// and hosts that fail.
type Progress struct {
	terminal bool
	quiet    bool
	job      string
	flags    ClusterFlags
	started  time.Time
	stop     context.CancelFunc
	ticking  sync.WaitGroup

	mu     sync.Mutex
	out    io.Writer
	bars   *bars // nil until the first refresh on a terminal
	status *pb.JobStatus

	printed  string // the last line of any kind
	failure  string // the last notice of a failed attempt
	line     string // the last plain line of progress
	lineTime time.Time
	clock    fileClock

	waitingSince time.Time // when status.Waiting became what it is
	waitingShown string

	window time.Time      // when the notices were last counted from zero
	shown  map[string]int // by kind
	hidden int

	searching map[string]bool // the running attempts that have met bad records
}

// StartProgress begins to show a job on out. Nothing else may write to out
// until Close.
func StartProgress(out io.Writer, job string, flags ClusterFlags, quiet bool) *Progress {
	now := time.Now()
	ctx, stop := context.WithCancel(context.Background())
	p := &Progress{
		terminal: IsTerminal(out) && os.Getenv("TERM") != "dumb", quiet: quiet, job: job, flags: flags,
		started: now, stop: stop, out: out, lineTime: now, window: now,
		shown: map[string]int{}, searching: map[string]bool{},
	}
	if !quiet {
		p.ticking.Go(func() { sleep.Every(ctx, tick, p.refresh) })
	}
	return p
}

// IsTerminal reports whether what is written goes to a person, and not to a log.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && isatty.IsTerminal(file.Fd())
}

// Status takes the job's latest status.
func (p *Progress) Status(status *pb.JobStatus) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if status.Waiting != p.status.GetWaiting() {
		p.waitingSince = time.Now()
	}
	p.status = status
}

// Event shows an event if it is a notice, unless there is a storm of its kind.
func (p *Progress) Event(event *pb.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if event.Kind == "search-started" {
		p.searching[event.Attempt] = true
	} else if strings.HasPrefix(event.Kind, "attempt-") {
		delete(p.searching, event.Attempt)
	}
	text := printable.Short(event.Text, longestReason)
	if event.Kind == "warning" {
		text = "warning: " + text
	}
	if p.quiet && (event.Kind == "warning" || event.Kind == "host-trouble" || event.Kind == "daemon-failing") {
		p.print(text)
	}
	if p.quiet || !event.Notice {
		return
	}
	if p.shown[event.Kind]++; p.shown[event.Kind] > noticesPerKind {
		p.hidden++
		return
	}
	switch text {
	case p.printed:
		p.stamp("the same again")
	case p.failure:
		what, _, _ := strings.Cut(text, ": ")
		p.print(what + " as before")
	default:
		p.print(text)
	}
	if event.Kind == "attempt-failed" {
		p.failure = text
	}
}

// Outage tells that the JobTracker has gone, or is back.
func (p *Progress) Outage(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.print(printable.Line(line))
}

// Close leaves the display as the last status has it.
func (p *Progress) Close() {
	p.stop()
	p.ticking.Wait()
	p.endWindow()
	if p.bars != nil {
		p.bars.show(p.status)
		p.bars.Shutdown()
	}
}

func (p *Progress) refresh(context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.window) >= noticeWindow {
		p.endWindow()
		if n := len(p.searching); n > 0 && p.status.GetFiles() == nil {
			p.print(fmt.Sprintf("the search for bad records goes on in %s: %s",
				printable.Count(n, "task"), p.flags.Command("job", "status", p.job)))
		}
	}
	if p.status == nil {
		return
	}
	if waiting := p.status.Waiting; waiting != p.waitingShown && time.Since(p.waitingSince) >= waitingDelay {
		p.waitingShown = waiting
		if waiting != "" {
			p.print("waiting: " + printable.Line(waiting))
		}
	}
	if p.terminal {
		p.refreshBars()
	} else {
		p.refreshLine()
	}
}

func (p *Progress) refreshBars() {
	if p.bars == nil {
		p.bars = newBars(p.out, p.status)
		p.out = p.bars
	}
	p.bars.show(p.status)
}

func (p *Progress) refreshLine() {
	line := "map " + share(p.status.Maps)
	if p.status.Files != nil {
		line = "files " + p.clock.describe(p.status)
	} else if p.status.Reduces.GetTotal() > 0 {
		line += "  reduce " + share(p.status.Reduces)
	}
	if line != p.line && time.Since(p.lineTime) >= lineInterval {
		p.line, p.lineTime = line, time.Now()
		p.print(line)
	}
}

func share(counts *pb.TaskCounts) string {
	return fmt.Sprintf("%d%% (%s)", percent(counts), tally(counts))
}

func (p *Progress) endWindow() {
	if p.hidden > 0 {
		p.print(fmt.Sprintf("%s like these: %s",
			printable.Count(p.hidden, "more event"), p.flags.Command("job", "events", p.job)))
	}
	p.window, p.hidden = time.Now(), 0
	clear(p.shown)
}

func (p *Progress) print(text string) {
	p.printed = text
	p.stamp(text)
}

func (p *Progress) stamp(text string) {
	if !p.quiet {
		text = fmt.Sprintf("%6.1fs  %s", time.Since(p.started).Seconds(), text)
	}
	fmt.Fprintln(p.out, text)
}
