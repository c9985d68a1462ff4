// Package transfer moves blocks to and from datanodes, and gets around those
// that are dead, frozen or rotten.
package transfer

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/internal/base/diskspace"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/rpc"
)

// slowMemory is how long a datanode that kept a reader waiting is asked last.
const slowMemory = time.Minute

// Peers holds a process's connections to datanodes and what it has learned of
// them. It is safe for concurrent use.
type Peers struct {
	key          *rpc.Key
	host         string
	shortCircuit bool // replicas on this host are read from their files
	// Silence is counted in steps, not read off the clock, so that a process
	// that was itself paused does not blame its peers.
	step, timeout time.Duration

	mu    sync.Mutex
	conns map[string]*grpc.ClientConn // by address; nil once closed
	slow  map[string]time.Time        // by name: when it last kept a reader waiting
}

// NewPeers returns the peers of a process on the host with the given label.
func NewPeers(key *rpc.Key, host string, settings config.Settings) *Peers {
	timeout := config.SocketTimeout.Get(settings)
	return &Peers{
		key: key, host: host, shortCircuit: config.ShortCircuit.Get(settings),
		step: min(config.HedgeThreshold.Get(settings), timeout), timeout: timeout,
		conns: map[string]*grpc.ClientConn{}, slow: map[string]time.Time{},
	}
}

// Close ends all transfers.
func (p *Peers) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var err error
	for _, conn := range p.conns {
		err = errors.Join(err, conn.Close())
	}
	p.conns = nil
	return err
}

func (p *Peers) conn(address string) (*grpc.ClientConn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conns == nil {
		return nil, errors.New("the client is closed")
	}
	if p.conns[address] == nil {
		conn, err := p.key.Dial(address)
		if err != nil {
			return nil, err
		}
		p.conns[address] = conn
	}
	return p.conns[address], nil
}

func (p *Peers) markSlow(datanode string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.slow[datanode] = time.Now()
}

func (p *Peers) isSlow(datanode string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	since, ok := p.slow[datanode]
	return ok && time.Since(since) < slowMemory
}

// Failures is the error of a transfer that has no datanode left. It tells what
// each one did, by name.
type Failures map[string]error

func (f Failures) Error() string {
	if len(f) == 0 {
		return "no datanode holds it"
	}
	var parts []string
	for _, datanode := range slices.Sorted(maps.Keys(f)) {
		parts = append(parts, fmt.Sprintf("%s %v", datanode, f[datanode]))
	}
	return strings.Join(parts, "; ")
}

// Is matches ENOSPC if any datanode's disk is full, since making room would then help.
func (f Failures) Is(target error) bool {
	return errors.Is(target, syscall.ENOSPC) && slices.ContainsFunc(slices.Collect(maps.Values(f)), diskspace.IsFull)
}

// AllDamaged reports whether there are replicas and all of them are damaged.
func (f Failures) AllDamaged() bool {
	for _, err := range f {
		if !errors.Is(err, block.ErrDamaged) {
			return false
		}
	}
	return len(f) > 0
}

func silentFor(silence time.Duration) error { return fmt.Errorf("was silent for %v", silence) }

func failedWith(err error) error {
	if status.Code(err) == codes.ResourceExhausted {
		return errkind.Errorf(syscall.ENOSPC, "failed: %s", rpc.Message(err))
	}
	return fmt.Errorf("failed: %s", rpc.Message(err))
}
