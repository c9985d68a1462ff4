// Package sim runs the shipped scheduler, journal and publishing code against
// modelled trackers, network, disks and clock, on one goroutine. A seed decides
// everything, so it replays a run exactly.
//
// A run has two phases. In the first, jobs are submitted while faults strike,
// and the checker watches every turn. In the second everything heals, and every
// job must end and leave nothing behind.
package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/storage/memfs"
)

const (
	heartbeat = 500 * time.Millisecond
	expiry    = 5 * time.Second
	// step is the grain of time: in each, every part of the world acts once.
	step = heartbeat / 8
	// stormLength is the first phase, and healBound the longest second one.
	stormLength = 15 * time.Second
	healBound   = 3 * time.Minute
)

var epoch = time.Unix(1e9, 0)

type world struct {
	random  *rand.Rand
	now     time.Time
	calm    bool // the second phase
	trace   io.Writer
	reached Paths

	files    *memfs.FS // shared by all hosts
	outages  int       // of files, that are in force
	master   *master
	trackers []*tracker
	jobs     []*job
	weather  weather
	checker  *checker
}

// A violation is what a check panics with, from however deep in a step.
type violation string

// Run plays one seed. It adds the recovery paths that were taken to reached,
// and writes the story to trace unless that is nil.
func Run(seed uint64, reached Paths, trace io.Writer) (err error) {
	dir, err := journalDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	w := &world{random: rand.New(rand.NewPCG(seed, 0)), now: epoch, trace: trace, reached: reached, files: memfs.New()}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case violation:
			err = fmt.Errorf("at %v: %s", w.now.Sub(epoch), cause)
		default:
			err = fmt.Errorf("at %v: panic: %v\n%s", w.now.Sub(epoch), cause, debug.Stack())
		}
	}()
	w.checker = newChecker(w)
	w.master = newMaster(w, dir)
	defer func() { w.master.journal.Close() }()
	for i := range w.between(1, 5) {
		w.trackers = append(w.trackers, newTracker(w, i))
	}
	for i := range w.between(1, 3) {
		w.jobs = append(w.jobs, newJob(w, i))
	}
	w.weather = chooseWeather(w)

	for w.now.Sub(epoch) < stormLength && !w.settled() {
		w.weather.strike(w)
		w.step()
	}
	w.calm = true
	w.weather.clear()
	for deadline := w.now.Add(healBound); !w.settled(); w.step() {
		if !w.now.Before(deadline) {
			panic(violation("the cluster has not come to rest: " + w.unsettled()))
		}
	}
	w.checker.finish()
	return nil
}

func (w *world) step() {
	w.now = w.now.Add(step)
	for _, t := range w.trackers {
		t.step()
	}
	w.master.step()
}

func (w *world) settled() bool {
	return !slices.ContainsFunc(w.jobs, func(j *job) bool { return !j.gone() || !j.accepted }) &&
		!slices.ContainsFunc(w.trackers, (*tracker).busy)
}

func (w *world) unsettled() (text string) {
	for _, j := range w.jobs {
		if !j.gone() {
			text += fmt.Sprintf("\n%s: %v", j.token, w.master.scheduler.Status(j.id))
		}
	}
	for _, t := range w.trackers {
		text += fmt.Sprintf("\n%s: %d running, %d unacknowledged, %d outputs, %d jobs",
			t.name, len(t.running), len(t.results), len(t.outputs), len(t.jobs))
	}
	return text
}

// jobNamed returns the job whose spec has a name.
func (w *world) jobNamed(name string) *job {
	return find(w.jobs, name, func(j *job) string { return j.token })
}

func (w *world) jobWithID(jobID id.Job) *job {
	return find(w.jobs, jobID, func(j *job) id.Job { return j.id })
}

func (w *world) trackerNamed(name string) *tracker {
	return find(w.trackers, name, func(t *tracker) string { return t.name })
}

func find[T any, K comparable](items []T, wanted K, key func(T) K) T {
	at := slices.IndexFunc(items, func(item T) bool { return key(item) == wanted })
	require(at >= 0, "there is no %v", wanted)
	return items[at]
}

func require(holds bool, format string, args ...any) {
	if !holds {
		panic(violation(fmt.Sprintf(format, args...)))
	}
}

func must(err error) { require(err == nil, "%v", err) }

func (w *world) log(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%8.3f  %s\n", w.now.Sub(epoch).Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world) between(least, most int) int { return least + w.random.IntN(most-least+1) }

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func (w *world) duration(most time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(most)))
}

func pick[T any](w *world, items ...T) T { return items[w.random.IntN(len(items))] }
