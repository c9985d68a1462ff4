package jobhosts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/fingerprint"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/remote"
	"github.com/mrmini/mrmini/internal/base/sleep"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	pollInterval = 10 * time.Millisecond
	// headStart is how long the first host that is ready waits for the others. The job is
	// planned for the slots that there are by then, and the rest join it later.
	headStart = time.Second
	// startPatience allows for a first copy of the binary over a slow link.
	startPatience = 10 * time.Minute
	// outagePatience is how long a job waits while no host can work.
	outagePatience = 5 * time.Minute
)

// A survey is how the hosts stand at one moment.
type survey struct {
	slots    int
	seen     map[string]*fingerprint.Host // of those that can work
	awaited  []string                     // have neither failed nor got ready
	troubles []string
	hopeful  bool // some host may yet work with no help
}

func (h *Hosts) survey(ctx context.Context) (s survey, err error) {
	trackers, err := h.JobTracker.Trackers(ctx)
	h.mu.Lock()
	defer h.mu.Unlock()
	s.seen = map[string]*fingerprint.Host{}
	for i, state := range h.states {
		name, tracker := h.Hosts[i].Name, &pb.TrackerStatus{}
		if at := slices.IndexFunc(trackers, func(t *pb.TrackerStatus) bool { return t.Name == name }); at >= 0 && state.session != nil {
			tracker = trackers[at]
		}
		switch {
		case tracker.State == "blacklisted" || tracker.State == "excluded":
			trouble := name + ": " + tracker.Reason
			if !slices.ContainsFunc(tracker.Dirs, func(dir *pb.LocalDir) bool { return dir.Problem == "" }) {
				trouble += "; " + remote.CureForDisk
			}
			s.troubles = append(s.troubles, trouble)
			continue
		case (tracker.State == "healthy" || tracker.State == "graylisted") && (h.question == nil || state.seen != nil):
			s.slots, s.seen[name], h.lastAlive = s.slots+int(tracker.MapSlots), state.seen, time.Now()
		case state.trouble != nil:
			s.troubles = append(s.troubles, state.trouble.Error())
		default:
			s.awaited = append(s.awaited, name)
		}
		s.hopeful = s.hopeful || !state.givenUp
	}
	return s, err
}

func (s survey) failure() error {
	for _, name := range s.awaited {
		s.troubles = append(s.troubles, name+": its tracker has not registered")
	}
	return errors.New("no host can run tasks:\n  " + strings.Join(s.troubles, "\n  "))
}

// Await returns once the job can start. That takes one host that works or, with all set, every
// host that can. If there is a question, it returns the answers by host. It warns of the
// hosts that have failed so far; later failures are events of the job.
func (h *Hosts) Await(ctx context.Context, question *fingerprint.Question, all bool, warn func(string),
) (seen map[string]*fingerprint.Host, slots int, err error) {
	h.ask(question)
	defer h.locked(func() { h.question = nil })
	var firstReady time.Time
	for began := time.Now(); ; _ = sleep.For(ctx, pollInterval) {
		s, err := h.survey(ctx)
		if len(s.seen) == 0 {
			firstReady = time.Now()
		}
		isOver := len(s.awaited) == 0 || time.Since(began) > startPatience || !all && time.Since(firstReady) > headStart
		switch {
		case err != nil:
			return nil, 0, err
		case !isOver:
			continue
		case len(s.seen) == 0:
			return nil, 0, s.failure()
		}
		for _, trouble := range s.troubles {
			warn(trouble + ". The job goes on without it")
		}
		for _, name := range s.awaited {
			warn(name + " is not ready yet, and joins the job when it is")
		}
		h.locked(func() {
			h.untold = slices.DeleteFunc(h.untold, func(event *pb.Event) bool { return !slices.Contains(s.awaited, event.Tracker) })
		})
		return s.seen, s.slots, nil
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

func (h *Hosts) ask(question *fingerprint.Question) {
	var sessions []*remote.Session
	h.locked(func() {
		h.question = question
		for i := range h.states {
			if h.states[i].seen = nil; h.states[i].session != nil {
				sessions = append(sessions, h.states[i].session)
			}
		}
	})
	for _, session := range sessions {
		h.tending.Go(func() { session.Send(order{Look: question}) })
	}
}

// Check returns why the job can wait no longer for a host that works, or nil.
func (h *Hosts) Check(ctx context.Context) error {
	s, err := h.survey(ctx)
	var outage time.Duration
	h.locked(func() { outage = time.Since(h.lastAlive) })
	switch {
	case err != nil || len(s.seen) > 0 || s.hopeful && outage < outagePatience:
		return nil // Trouble with the JobTracker shows by itself.
	case s.hopeful:
		return fmt.Errorf("for %v, %w", outagePatience, s.failure())
	}
	return s.failure()
}
