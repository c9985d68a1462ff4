// Package supervise starts a daemon again whenever it dies, and tells the running jobs why it did.
package supervise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/procgroup"
	"github.com/mrmini/mrmini/internal/base/sleep"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = time.Minute
	// steadyTime is how long a daemon must live for its next death to count as a first.
	steadyTime = time.Minute
	// manyDeaths in a row mean that a daemon keeps dying.
	manyDeaths = 5
	// reportPatience outlasts the restart of the JobTracker, which may be what has died.
	reportPatience = time.Minute
)

// A Daemon is what to keep running.
type Daemon struct {
	Name    string // as a sentence would begin, such as "tracker-2 on b"
	Tracker string // its name, if it is a tracker
	Log     string // the file that gets its stderr
	Access  *pb.Access
	// Run starts it, and returns how it has ended, or nil if that cannot be known. It must
	// also return once the supervision has ended.
	Run func() (*procgroup.Exit, error)
	// Died is told why it died, and what follows. An error ends the supervision.
	Died func(text string, keepsDying bool) error
}

// Run supervises a daemon until ctx ends.
func Run(ctx context.Context, d Daemon) error {
	ctx, cancel := context.WithCancel(ctx)
	var reporting sync.WaitGroup // The pauses bound how many reports are on their way.
	defer reporting.Wait()
	defer cancel()
	for inARow := 1; ctx.Err() == nil; inARow++ {
		began, why := time.Now(), d.runOnce()
		if ctx.Err() != nil {
			break
		}
		if time.Since(began) > steadyTime {
			inARow = 1
		}
		pause := sleep.Doubled(firstPause, longestPause, inARow)
		event := &pb.Event{
			Kind: "daemon-restarted", Tracker: d.Tracker, Text: fmt.Sprintf("%s is started again in %v, since it %s", d.Name, pause, why),
		}
		if inARow >= manyDeaths {
			event.Kind, event.Text = "daemon-failing", fmt.Sprintf("%s keeps dying, %d times in a row by now: it %s", d.Name, inARow, why)
		}
		if err := d.Died(event.Text, inARow >= manyDeaths); err != nil {
			return err
		}
		reporting.Go(func() { report(ctx, d.Access, event) })
		_ = sleep.For(ctx, pause)
	}
	return nil
}

// runOnce returns how the daemon ended, as the rest of a sentence.
func (d Daemon) runOnce() string {
	before, _ := os.Stat(d.Log)
	switch exit, err := d.Run(); {
	case err != nil:
		return "could not be started: " + printable.Line(err.Error())
	case exit == nil:
		return "ended"
	case exit.Signal == syscall.SIGKILL:
		return exit.String() + ", as from kill -9 or a lack of memory"
	case exit.Code == 0:
		return "was told to stop"
	default:
		return fmt.Sprintf("%v; its last words: %s", exit, lastWords(d.Log, before))
	}
}

// fatalLine matches the line that begins a daemon's last error, or the runtime's report of a crash.
var fatalLine = regexp.MustCompile(`(?m)^(mrmini|panic|fatal error|SIG[A-Z]+): .*`)

// lastWords looks at what a log has gained since it was as before.
func lastWords(path string, before os.FileInfo) string {
	const longest = 500
	log, err := os.ReadFile(path)
	if err != nil {
		return printable.Line(err.Error())
	}
	if now, _ := os.Stat(path); os.SameFile(before, now) {
		log = log[min(before.Size(), int64(len(log))):]
	}
	text := strings.TrimSpace(string(log))
	fatal := strings.TrimPrefix(fatalLine.FindString(text), "mrmini: ")
	return printable.Short(cmp.Or(fatal, text[strings.LastIndexByte(text, '\n')+1:], "none"), longest)
}

// report passes an event on to the JobTracker, if it can.
func report(ctx context.Context, access *pb.Access, event *pb.Event) {
	jobTracker, err := client.Dial(access)
	if err != nil {
		return // The daemon will die of the same cause, and say so.
	}
	defer jobTracker.Close()
	ctx, cancel := context.WithTimeout(ctx, reportPatience)
	defer cancel()
	for errors.Is(jobTracker.ReportEvent(ctx, event), client.ErrUnavailable) && sleep.For(ctx, firstPause) == nil {
		continue
	}
}
