package jobhosts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/fingerprint"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	pollInterval = 10 * time.Millisecond
	// leastGrace is how long the first host that is ready waits for the others, unless it took
	// longer itself. The job is planned for the slots that there are by then.
	leastGrace = 3 * time.Second
	// startPatience allows for a first copy of the binary over a slow link.
	startPatience = 10 * time.Minute
	// outagePatience is how long a job waits while no host can work.
	outagePatience = 5 * time.Minute
	// A longer gap between checks means that this process was suspended, which counts against no host.
	longestCheck = 2 * time.Second
)

// A survey is how the hosts stand at one moment.
type survey struct {
	slots    int
	awaited  []string // have neither failed nor got ready
	troubles []string
	hopeful  bool // some host may yet work with no help
}

func (h *Hosts) survey(ctx context.Context) (s survey, err error) {
	trackers, err := h.JobTracker.Trackers(ctx)
	h.mu.Lock()
	defer h.mu.Unlock()
	for i, state := range h.states {
		name, tracker := h.Hosts[i].Name, &pb.TrackerStatus{}
		if at := slices.IndexFunc(trackers, func(t *pb.TrackerStatus) bool { return t.Name == name }); at >= 0 && state.isConnected {
			tracker = trackers[at]
		}
		switch barred := WhyBarred(tracker); {
		case barred != "":
			s.troubles = append(s.troubles, name+": "+barred)
			continue
		case tracker.CanWork():
			s.slots, h.outage = s.slots+int(tracker.MapSlots), 0
		case state.trouble != nil:
			s.troubles = append(s.troubles, state.trouble.Error())
		default:
			s.awaited = append(s.awaited, name)
		}
		s.hopeful = s.hopeful || !state.givenUp
	}
	return s, err
}

// WhyBarred returns why a tracker gets no tasks until somebody steps in, or "".
func WhyBarred(tracker *pb.TrackerStatus) string {
	switch {
	case tracker.State != "blacklisted" && tracker.State != "excluded":
		return ""
	case slices.ContainsFunc(tracker.Dirs, func(dir *pb.LocalDir) bool { return dir.Problem == "" }):
		return tracker.Reason
	}
	return tracker.Reason + "; make room, or name another place with -D " + config.LocalDirs.Name + "=DIR"
}

func (s survey) failure() error {
	for _, name := range s.awaited {
		s.troubles = append(s.troubles, name+": its tracker has not registered")
	}
	return errors.New("no host can run tasks:\n  " + strings.Join(s.troubles, "\n  "))
}

// Await returns once the job can start, with each host's answer to the Question. With all set,
// it waits for every host that has not failed. It warns of those that have; later failures are
// events of the job.
func (h *Hosts) Await(ctx context.Context, all bool, warn func(string)) (seen map[string]*fingerprint.Host, slots int, err error) {
	var toFirst time.Duration // the time that the first host took
	for began := time.Now(); ; _ = sleep.For(ctx, pollInterval) {
		s, err := h.survey(ctx)
		waited := time.Since(began)
		if s.slots == 0 {
			toFirst = waited
		}
		switch isGraceOver := !all && waited-toFirst > max(leastGrace, toFirst); {
		case err != nil:
			return nil, 0, err
		case len(s.awaited) > 0 && waited < startPatience && !isGraceOver:
			continue
		case s.slots == 0:
			return nil, 0, s.failure()
		}
		for _, trouble := range s.troubles {
			warn(trouble + ". The job starts without it")
		}
		for _, name := range s.awaited {
			warn(name + " has yet to answer. The job starts without it")
		}
		h.locked(func() {
			h.settled = true
			h.untold = slices.DeleteFunc(h.untold, func(event *pb.Event) bool { return !slices.Contains(s.awaited, event.Tracker) })
		})
		return h.seen, s.slots, nil
	}
}

// JobRuns says that there is a job to tell of the hosts' failures, from those since Await on.
func (h *Hosts) JobRuns(ctx context.Context) {
	h.locked(func() { h.jobRuns = true })
	h.tell(ctx)
}

func (h *Hosts) tell(ctx context.Context, events ...*pb.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.untold = append(h.untold, events...); h.jobRuns {
		for _, event := range h.untold {
			_ = h.JobTracker.ReportEvent(ctx, event) // It is in this process, so it fails only as the run ends.
		}
		h.untold = nil
	}
}

// Check returns why the job can wait no longer for a host that works, or nil.
func (h *Hosts) Check(ctx context.Context) error {
	s, err := h.survey(ctx)
	var outage time.Duration
	h.locked(func() {
		h.outage, h.checked = h.outage+min(time.Since(h.checked), longestCheck), time.Now()
		outage = h.outage
	})
	switch {
	case err != nil || s.slots > 0 || s.hopeful && outage < outagePatience:
		return nil // Trouble with the JobTracker shows by itself.
	case s.hopeful:
		return fmt.Errorf("for %v, %w", outagePatience, s.failure())
	}
	return s.failure()
}
