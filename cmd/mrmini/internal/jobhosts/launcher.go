package jobhosts

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/fingerprint"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/remote"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// The pause before a host is dialled again doubles between these, until a connection outlasts the longest.
const (
	firstPause   = 250 * time.Millisecond
	longestPause = 30 * time.Second
)

// Config describes the hosts of a job, and its JobTracker.
type Config struct {
	Hosts      []remote.Host
	JobTracker *client.Client
	Addresses  []string // its own, the likeliest first
	// Key also stands for the job's output: every run for that has the same.
	Key      []byte
	Settings config.Settings // the job's
	// Question is nil for a job that uses nothing of a host.
	Question *fingerprint.Question
}

// Hosts are the launcher's side. Its methods are safe for concurrent use.
type Hosts struct {
	Config
	stop    context.CancelFunc
	tending sync.WaitGroup
	forget  bool

	mu     sync.Mutex
	states []hostState // in the order of Hosts
	// seen has the answers by host. Once settled, it is in the job's fingerprint and cannot grow.
	seen    map[string]*fingerprint.Host
	settled bool
	jobRuns bool
	untold  []*pb.Event   // until then
	outage  time.Duration // for how long no host has been able to work
	checked time.Time
}

type hostState struct {
	isConnected bool
	trouble     error // why its last session ended, or could not begin
	givenUp     bool
}

// Start begins to dial the hosts. The caller closes the result.
func Start(cfg Config) *Hosts {
	ctx, stop := context.WithCancel(context.Background())
	h := &Hosts{Config: cfg, stop: stop, states: make([]hostState, len(cfg.Hosts))}
	if cfg.Question != nil {
		h.seen = map[string]*fingerprint.Host{}
	}
	for i := range cfg.Hosts {
		h.tending.Go(func() { h.tend(ctx, i) })
	}
	return h
}

// Close ends the agents, and waits for them. With forget they remove the job's files.
func (h *Hosts) Close(forget bool) {
	h.forget = forget
	h.stop()
	h.tending.Wait()
}

func (h *Hosts) locked(f func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f()
}

// tend keeps an agent on a host until ctx ends, unless that cannot work.
func (h *Hosts) tend(ctx context.Context, i int) {
	var told string
	for inARow := 1; ; inARow++ {
		began := time.Now()
		err := h.runAgent(ctx, i)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > longestPause {
			inARow, told = 1, ""
		}
		failure, _ := errors.AsType[*remote.Failure](err)
		text := err.Error() + ". It is dialled again"
		if failure.Lasting {
			text = err.Error() + ". It is left out"
		}
		h.locked(func() { h.states[i].trouble, h.states[i].givenUp = err, failure.Lasting })
		if text != told {
			told = text
			h.tell(ctx, &pb.Event{Kind: "host-trouble", Tracker: failure.Host, Text: text})
		}
		if failure.Lasting || sleep.For(ctx, sleep.Doubled(firstPause, longestPause, inARow)) != nil {
			return
		}
	}
}

// runAgent returns when the agent has ended.
func (h *Hosts) runAgent(ctx context.Context, i int) error {
	session, err := remote.Dial(ctx, h.Hosts[i], Mode, config.HostsDir.Get(h.Settings))
	if err != nil {
		return err
	}
	h.locked(func() { h.states[i].isConnected = true })
	defer h.locked(func() { h.states[i].isConnected = false })
	dismiss := func(forGood bool) {
		if forGood {
			session.Send(forget)
		}
		session.Close()
	}
	j := h.joinOf(h.Hosts[i])
	session.Send(j)
	defer context.AfterFunc(ctx, func() { dismiss(h.forget) })() // That is set before ctx ends.
	if j.Question != nil {
		var seen fingerprint.Host
		if err := session.Receive(&seen); err != nil {
			return err
		}
		if err := h.admit(j.Name, &seen); err != nil {
			dismiss(true)
			return err
		}
	}
	session.Send(work)
	return session.Receive(nil) // The agent has no more to say.
}

// admit keeps the job's fingerprint true of every host that works for it.
func (h *Hosts) admit(name string, seen *fingerprint.Host) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.settled {
		h.seen[name] = seen
	} else if difference := seen.DifferenceFromAll(h.seen); difference != "" {
		return &remote.Failure{
			Host: name, Cause: "it has come late, and is unlike the hosts that began the job, in " + difference,
			Cure: "to have it take part, start the job again while it is up", Lasting: true,
		}
	}
	return nil
}

func (h *Hosts) joinOf(host remote.Host) *join {
	settings := maps.Clone(h.Settings)
	// The rest are the job's own parameters, which may be secret, and the host stores these.
	maps.DeleteFunc(settings, func(name, _ string) bool {
		return config.Lookup(name) == nil || strings.HasSuffix(name, ".env")
	})
	j := &join{
		Name: host.Name, Key: h.Key, Addresses: h.Addresses, Slots: host.CPUs, Settings: settings.Bytes(),
		Run: fmt.Sprintf("mrmini-%.10x", sha256.Sum256(slices.Concat(h.Key, []byte(host.Name)))), // Hosts may share their directory.
	}
	h.locked(func() {
		if h.seen[host.Name] == nil {
			j.Question = h.Question
		}
	})
	return j
}
