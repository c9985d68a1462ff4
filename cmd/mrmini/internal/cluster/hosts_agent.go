package cluster

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/netaddr"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/remote"
	"github.com/mrmini/mrmini/internal/base/durable"
)

// AgentMode is the argument of `mrmini agent` that leads to Serve.
const AgentMode = "cluster"

// ClustersDir is where, in an agent's directory, each cluster has its own.
const ClustersDir = "clusters"

// What else a launcher may ask of a host.
const (
	look   Action = "look"
	place  Action = "place" // choose its address and ports
	start  Action = "start" // store the description and the Key, and start its daemons
	reach  Action = "reach" // make sure that the masters among the Names answer
	remove Action = "remove"
)

type request struct {
	Action  Action
	Cluster *Cluster
	Host    Host
	Names   []string // of the daemons that it is about
	Key     []byte
}

type reply struct {
	Error     string
	Host      Host
	Processes []ProcessStatus
	Problems  []string
}

// Serve carries out a launcher's requests on this host, until it hangs up.
func Serve(ctx context.Context, root string) error {
	launcher, err := remote.Accept(ctx)
	if err != nil {
		return err
	}
	for r := (request{}); launcher.Receive(&r) == nil; r = (request{}) {
		c, answer := r.Cluster, reply{}
		c.Dir, c.Local.Here = c.dirOn(r.Host, root), r.Host.Number
		defer c.hangUp() // The ports that were chosen stay reserved until the daemons listen.
		if err := c.carryOut(ctx, &r); err != nil {
			answer.Error = remote.WithCure(err).Error()
		}
		answer.Host = r.Host
		answer.Processes, answer.Problems = c.processes()
		launcher.Send(answer)
	}
	return nil
}

func (c *Cluster) carryOut(ctx context.Context, r *request) error {
	named := only(c.daemons(), func(d daemon) bool { return slices.Contains(r.Names, d.name) })
	switch r.Action {
	case look:
		return nil
	case place:
		return c.place(&r.Host)
	case reach:
		return c.reach(ctx, only(named, func(d daemon) bool { return d.is(masterRoles...) }))
	}
	held, err := lock(ctx, c.Dir)
	if err != nil {
		return err
	}
	defer held.Close()
	switch r.Action {
	case start:
		if err := cmp.Or(c.checkVersions(), durable.WriteFile(c.KeyFile(), r.Key), c.save()); err != nil {
			return err
		}
		return c.startOwn(ctx, quiet)
	case remove:
		return c.delete(ctx, false, quiet)
	}
	return c.act(ctx, r.Action, named, quiet)
}

// quiet drops a warning. The launcher tells of long waits and new addresses.
func quiet(string) {}

// place keeps a host's address and ports while it can.
func (c *Cluster) place(host *Host) (err error) {
	if len(c.running()) > 0 {
		return nil
	}
	peers := strings.Fields(os.Getenv("SSH_CONNECTION")) // It begins with the launcher's address.
	peers = peers[:min(len(peers), 1)]
	for _, other := range c.Local.Hosts {
		if other.Number != host.Number {
			peers = append(peers, other.name())
		}
	}
	if own := netaddr.Own(askTimeout, peers...); !slices.Contains(own, host.Address) {
		host.Address = own[0]
	}
	const anyAddress = ""
	host.FirstPort, c.guards, err = reserveAny(anyAddress, host.FirstPort, listenersPerMaster+listenersPerNode, quiet)
	return err
}

func (c *Cluster) reach(ctx context.Context, masters []daemon) error {
	if err := cmp.Or(c.probeAll(ctx, masters)...); err != nil {
		return fmt.Errorf("it cannot dial a master: %w; let it through that host's firewall, "+
			"or name that host by an address that every host reaches", err)
	}
	return nil
}
