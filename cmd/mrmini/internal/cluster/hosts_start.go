package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/remote"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/rpc"
)

// startOnHosts is the launcher's part of Start. A host that fails is warned of and left
// behind, unless the masters cannot work without it.
func (c *Cluster) startOnHosts(ctx context.Context, options StartOptions) (err error) {
	mastersBefore := c.JobTracker + c.NameNode
	c.Local.addHosts(options.Logins)
	c.Local.SSH = cmp.Or(os.Getenv(remote.SSHVariable), c.Local.SSH)
	settings := options.Settings.Over(c.Settings)
	if mastersBefore == "" {
		c.Settings = settings
	} else if config.HostsDir.Get(settings) != config.HostsDir.Get(c.Settings) {
		return fmt.Errorf("%s cannot change, since the cluster's data is there: delete the cluster, or start a new one with --cluster",
			config.HostsDir.Name)
	}
	if masters := c.Local.masters(); masters > len(c.Local.Hosts) {
		return fmt.Errorf("%d masters need %[1]d hosts, and --hosts names %d", masters, len(c.Local.Hosts))
	}
	if err := c.place(ctx, options.Warn); err != nil {
		return err
	}
	if err := c.change(ctx, options, settings); err != nil {
		return err
	}
	if c.describeMasters(); c.JobTracker+c.NameNode != mastersBefore && len(c.running()) > 0 {
		options.Warn("every daemon restarts, since a master has a new address; running jobs carry on")
		_ = c.stop(ctx, c.running()) // A host that fails is told of below.
	}
	if err := errors.Join(c.save(), os.MkdirAll(filepath.Join(c.Dir, pidDir), 0o700)); err != nil {
		return err
	}

	key, err := os.ReadFile(c.KeyFile())
	if err != nil {
		return err
	}
	wasStopped := len(c.running()) == 0
	c.ask(ctx, func(host Host) *request { return &request{Op: opStart, Cluster: c, Here: host.Number, Key: key} })
	if err = c.checkPaths(ctx); err == nil {
		for _, failure := range c.failures(c.Local.Hosts) {
			options.Warn(failure.Error() + ". The cluster runs without it, until the next `mrmini cluster start`")
		}
		err = c.awaitReady(ctx, slices.DeleteFunc(c.daemons(), func(d daemon) bool { return !c.isAwake(d) }), options.Warn)
	}
	if err != nil && wasStopped {
		c.hangUp() // The hosts that have failed are asked again.
		_ = c.stop(context.WithoutCancel(ctx), c.daemons())
	}
	return err
}

// place has each host choose its address and ports, and drops the new ones that cannot.
func (c *Cluster) place(ctx context.Context, warn func(string)) error {
	c.ask(ctx, func(host Host) *request {
		r := &request{Op: opPlace, Host: host}
		for _, other := range c.Local.Hosts {
			if other.Number != host.Number {
				r.Peers = append(r.Peers, remote.NameOf(other.Login))
			}
		}
		return r
	})
	var placed []Host
	for i, host := range c.Local.Hosts {
		switch l := c.links[host.Number]; {
		case l.failure == nil:
			placed = append(placed, l.last.Host)
			// A master's host that was forgotten, and is still there, joins again.
			c.Local.Forgotten = slices.DeleteFunc(c.Local.Forgotten, func(other Host) bool { return other.Number == host.Number })
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case host.Address != "":
			placed = append(placed, host)
		case i < c.Local.masters():
			return fmt.Errorf("%w\nThat host is to run a master; or put another first in --hosts", l.failure)
		default:
			warn(l.failure.Error() + ". It is not added to the cluster")
		}
	}
	c.Local.setHosts(placed)
	c.replaceLostMaster(warn)
	return nil
}

// replaceLostMaster moves one of three masters from a host that is forgotten and gone to the
// first that has none. It starts empty there, and the other two fill it.
func (c *Cluster) replaceLostMaster(warn func(string)) {
	l := c.Local
	works := func(host Host) bool { return c.links[host.Number].failure == nil }
	lost, spare := slices.IndexFunc(l.Hosts[:l.masters()], func(host Host) bool { return !works(host) }), l.masters()
	for spare < len(l.Hosts) && !works(l.Hosts[spare]) {
		spare++
	}
	if l.masters() == 1 || len(c.failures(l.Hosts[:l.masters()])) != 1 || spare == len(l.Hosts) ||
		indexOfHost(l.Forgotten, remote.NameOf(l.Hosts[lost].Login)) < 0 {
		return
	}
	warn(fmt.Sprintf("%s takes over the masters of %s", remote.NameOf(l.Hosts[spare].Login), remote.NameOf(l.Hosts[lost].Login)))
	l.Hosts[lost] = l.Hosts[spare]
	l.setHosts(slices.Delete(l.Hosts, spare, spare+1))
}

// checkPaths fails the hosts that this machine cannot reach, or that cannot reach the masters.
// Its error says that too few masters are left.
func (c *Cluster) checkPaths(ctx context.Context) error {
	key, err := rpc.LoadKey(c.KeyFile())
	if err != nil {
		return err
	}
	daemons := slices.DeleteFunc(c.daemons(), func(d daemon) bool { return !c.isAwake(d) })
	for i, err := range probeAll(ctx, key, addressesOf(daemons)) {
		if d := daemons[i]; err != nil && c.links[d.host].failure == nil {
			c.links[d.host].failure = fmt.Errorf("%s: %s runs, but this machine gets %w; open its ports from %d to %d, "+
				"or name it by an address that every host reaches", d.label, d.name, err, d.firstPort, d.firstPort+blockSize-1)
		}
	}
	masters := slices.DeleteFunc(daemons, func(d daemon) bool { return !c.isAwake(d) || !slices.Contains(masterRoles, d.role) })
	c.ask(ctx, func(Host) *request { return &request{Op: opReach, Peers: addressesOf(masters)} })
	if failures := c.failures(c.Local.Hosts[:c.Local.masters()]); len(failures) > c.Local.masters()/2 && ctx.Err() == nil {
		return fmt.Errorf("the cluster cannot run without its masters:\n%w", errors.Join(failures...))
	}
	return context.Cause(ctx)
}

func addressesOf(daemons []daemon) (addresses []string) {
	for _, d := range daemons {
		addresses = append(addresses, d.address)
	}
	return addresses
}

func probeAll(ctx context.Context, key *rpc.Key, addresses []string) []error {
	failures := make([]error, len(addresses))
	var probing sync.WaitGroup
	for i, address := range addresses {
		probing.Go(func() { failures[i] = key.Probe(ctx, address) })
	}
	probing.Wait()
	return failures
}
