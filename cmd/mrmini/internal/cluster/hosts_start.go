package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/mrmini/mrmini/internal/rpc"
)

// placeHosts has each host choose its address and ports, and drops those that were to join and cannot.
func (c *Cluster) placeHosts(ctx context.Context, masters int, warn func(string)) error {
	if err := c.ask(ctx, request{Action: place}, c.daemons()); err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	l := c.Local
	var placed []Host
	for i, host := range l.Hosts {
		switch link := c.links[host.Number]; {
		case link.failure == nil: // One that was forgotten joins again.
			placed = append(placed, link.last.Host)
			l.Forgotten = only(l.Forgotten, func(other Host) bool { return other.Number != host.Number })
		case i < masters && (host.Address == "" || masters > l.masters()):
			return fmt.Errorf("%w\nThat host is to run a master; or put another first in --hosts", link.failure)
		case i < masters || host.Address != "" && !l.isForgotten(host):
			placed = append(placed, host)
		default:
			warn(link.failure.Error() + ". It is not added to the cluster")
		}
	}
	l.Hosts = placed
	c.replaceLostMaster(warn)
	return nil
}

// replaceLostMaster moves one of three masters from a host that is forgotten and gone to the
// first that has none. It starts empty there, and the other two fill it.
func (c *Cluster) replaceLostMaster(warn func(string)) {
	l := c.Local
	lost := only(l.Hosts[:l.masters()], func(host Host) bool { return c.links[host.Number].failure != nil })
	spares := only(l.Hosts[l.masters():], func(host Host) bool { return c.links[host.Number].failure == nil })
	if l.masters() > 1 && len(lost) == 1 && l.isForgotten(lost[0]) && len(spares) > 0 {
		warn(fmt.Sprintf("%s takes over the masters of %s", spares[0].name(), lost[0].name()))
		l.Hosts = only(l.Hosts, func(host Host) bool { return host != spares[0] })
		l.Hosts[slices.Index(l.Hosts, lost[0])] = spares[0]
	}
}

// startOnHosts warns of a host that fails and leaves it behind, unless the masters cannot work without it.
func (c *Cluster) startOnHosts(ctx context.Context, warn func(string)) error {
	key, err := os.ReadFile(c.KeyFile())
	if err := cmp.Or(err, c.markStarted()); err != nil {
		return err
	}
	wasStopped := len(c.running()) == 0
	_ = c.ask(ctx, request{Action: start, Key: key}, c.daemons()) // The failures are told below.
	if err = c.checkPaths(ctx); err == nil {
		for _, failure := range c.failures(c.Local.Hosts) {
			warn(failure.Error() + ". The cluster runs without it, until the next `mrmini cluster start`")
		}
		err = c.awaitReady(ctx, only(c.daemons(), c.isAwake), warn)
	}
	if err != nil && wasStopped {
		c.hangUp() // The hosts that have failed are asked again.
		_ = c.stop(context.WithoutCancel(ctx), c.daemons())
	}
	return err
}

// checkPaths fails the hosts that this machine cannot reach, or that cannot reach the masters.
// Its error says that too few masters are left.
func (c *Cluster) checkPaths(ctx context.Context) error {
	daemons := only(c.daemons(), c.isAwake)
	for i, err := range c.probeAll(ctx, daemons) {
		if d := daemons[i]; err != nil && c.links[d.host].failure == nil {
			c.links[d.host].failure = fmt.Errorf("%s: %s runs, but this machine gets %w; open its ports from %d to %d, "+
				"or name it by an address that every host reaches", d.label, d.name, err, d.firstPort, d.firstPort+blockSize-1)
		}
	}
	_ = c.ask(ctx, request{Action: reach}, only(daemons, c.isAwake))
	if failures := c.failures(c.Local.Hosts[:c.Local.masters()]); len(failures) > c.Local.masters()/2 && ctx.Err() == nil {
		return fmt.Errorf("the cluster cannot run without its masters:\n%w", errors.Join(failures...))
	}
	return context.Cause(ctx)
}

func (c *Cluster) probeAll(ctx context.Context, daemons []daemon) []error {
	failures := make([]error, len(daemons))
	var probing sync.WaitGroup
	for i, d := range daemons {
		probing.Go(func() { failures[i] = rpc.Probe(ctx, c.KeyFile(), d.address) })
	}
	probing.Wait()
	return failures
}
