package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/netaddr"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/remote"
	"github.com/mrmini/mrmini/internal/base/diskspace"
	"github.com/mrmini/mrmini/internal/base/durable"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/rpc"
)

// AgentMode is the argument of `mrmini agent` that leads to Serve.
const AgentMode = "cluster"

// ClustersDir is where, in an agent's directory, each cluster has its own.
const ClustersDir = "clusters"

// What a launcher may ask of a host.
const (
	opLook    = "look"
	opPlace   = "place" // choose an address and ports for Host, given its Peers
	opStart   = "start" // store the Cluster and the Key, and start the daemons of the host that is Here
	opReach   = "reach" // make sure that the Peers, which are daemons, answer
	opStop    = "stop"  // this and those below are for the daemons in Names
	opDelete  = "delete"
	opKill    = "kill"
	opPause   = "pause"
	opResume  = "resume"
	opRestart = "restart"
)

type request struct {
	Op, Dir string
	Names   []string `json:",omitempty"`
	Host    Host     `json:",omitzero"`
	Peers   []string `json:",omitempty"`
	Cluster *Cluster `json:",omitempty"`
	Here    int      `json:",omitempty"`
	Key     []byte   `json:",omitempty"`
}

type reply struct {
	// IsBusy says only that the host is still at work. The real reply follows.
	IsBusy    bool
	Error     string
	Host      Host
	Processes []ProcessStatus
	Problems  []string
}

// Serve carries out a launcher's requests on this host, until it hangs up.
func Serve(ctx context.Context, launcher *remote.Conn, root string) error {
	var guards reservation // They keep the ports that were chosen, until the daemons listen.
	defer func() { guards.release() }()
	for {
		var r request
		silence := time.AfterFunc(longestHold, func() { os.Exit(1) }) // A read of stdin cannot be cut short.
		if err := launcher.Receive(&r); !silence.Stop() || err != nil {
			return nil
		}
		busy, done := context.WithCancel(ctx)
		signalled := make(chan struct{})
		go func() {
			defer close(signalled)
			sleep.Every(busy, remote.Patience/3, func(context.Context) { _ = launcher.Send(reply{IsBusy: true}) })
		}()
		dir, answer := filepath.Join(root, ClustersDir, r.Dir), reply{}
		var err error
		if r.Op == opPlace {
			answer.Host, guards, err = choosePlace(ctx, dir, r)
		} else {
			err = carryOut(ctx, dir, r)
		}
		if diskspace.IsFull(err) {
			answer.Error = err.Error() + "; " + remote.CureForDisk
		} else if err != nil {
			answer.Error = err.Error()
		}
		if c, err := loadLocal(dir); err == nil {
			answer.Processes, answer.Problems = c.processes()
		}
		done()
		<-signalled
		if err := launcher.Send(answer); err != nil {
			return err
		}
	}
}

func carryOut(ctx context.Context, dir string, r request) (err error) {
	switch r.Op {
	case opStart:
		return startHere(ctx, dir, r)
	case opReach:
		return reach(ctx, dir, r.Peers)
	case opStop:
		err = exclusively(ctx, dir, func(c *Cluster) error {
			return c.stop(ctx, slices.DeleteFunc(c.daemons(), func(d daemon) bool { return !slices.Contains(r.Names, d.name) }))
		})
	case opDelete:
		err = Delete(ctx, dir, false, nil)
	case opKill, opPause, opResume:
		return actOn(ctx, dir, r.Op, r.Names[0])
	case opRestart:
		return Restart(ctx, dir, r.Names[0], func(string) {})
	}
	if errors.Is(err, ErrNotFound) { // It has never started here.
		return nil
	}
	return err
}

// choosePlace keeps a host's address and ports while it can.
func choosePlace(ctx context.Context, dir string, r request) (host Host, guards reservation, err error) {
	host = r.Host
	if c, err := loadLocal(dir); err == nil && len(c.running()) > 0 {
		at := slices.IndexFunc(c.Local.Hosts, func(own Host) bool { return own.Number == c.Local.Here })
		host.Address, host.FirstPort = c.Local.Hosts[at].Address, c.Local.Hosts[at].FirstPort
		return host, nil, nil
	}
	if launcher := strings.Fields(os.Getenv("SSH_CONNECTION")); len(launcher) > 0 {
		r.Peers = slices.Insert(r.Peers, 0, launcher[0])
	}
	lookup, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if own := netaddr.Own(lookup, r.Peers...); !slices.Contains(own, host.Address) {
		host.Address = own[0]
	}
	const anyAddress, listeners = "", listenersPerMaster + listenersPerNode
	if host.FirstPort != 0 {
		if guards, err = reserve(anyAddress, host.FirstPort, listeners); err == nil {
			return host, guards, nil
		}
	}
	host.FirstPort, guards, err = reserveAny(anyAddress, listeners)
	return host, guards, err
}

func startHere(ctx context.Context, dir string, r request) error {
	c := r.Cluster
	c.Dir, c.Local.Here = dir, r.Here
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := cmp.Or(durable.WriteFile(c.KeyFile(), r.Key), c.save()); err != nil {
		return err
	}
	return exclusively(ctx, dir, func(c *Cluster) error { return c.startOwn(ctx, func(string) {}) })
}

func reach(ctx context.Context, dir string, masters []string) error {
	key, err := rpc.LoadKey(filepath.Join(dir, keyFile))
	if err != nil {
		return err
	}
	if err := cmp.Or(probeAll(ctx, key, masters)...); err != nil {
		return fmt.Errorf("it cannot dial a master: %w; let it through that host's firewall, "+
			"or name that host by an address that every host reaches", err)
	}
	return nil
}
