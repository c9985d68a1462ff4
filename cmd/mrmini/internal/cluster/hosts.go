package cluster

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/remote"
	"github.com/mrmini/mrmini/internal/config"
)

// A cluster on several hosts is a local cluster on each. Every host has a directory of its own,
// with the whole description and its number in it, and runs only its own daemons. A command
// on the launcher's directory is carried out there, by an agent that lasts as long as the command.

// A Host is a machine of a cluster that has several.
type Host struct {
	Login string `json:"login"`
	// Number is in the names of its tracker and its datanode.
	Number    int    `json:"number"`
	Address   string `json:"address"` // an IP address
	FirstPort int    `json:"first_port"`
}

func (h Host) name() string { return remote.NameOf(h.Login) }

// IsOnThisMachine reports whether all of a cluster's daemons are.
func (c *Cluster) IsOnThisMachine() bool { return c.Local != nil && c.Local.Hosts == nil }

// isLauncher reports whether the cluster's daemons are reached by ssh.
func (c *Cluster) isLauncher() bool { return c.Local != nil && !c.HasOwnDaemons() }

// HasOwnDaemons reports whether "cluster start" runs daemons from this very directory.
func (c *Cluster) HasOwnDaemons() bool {
	return c.IsOnThisMachine() || c.Local != nil && c.Local.Here != 0
}

// A link is what one command knows of one host.
type link struct {
	session *remote.Session
	// failure is why the host takes no further part in the command.
	failure error
	last    reply
}

// ask gives a request about some daemons to their hosts, all at once, and returns those hosts' failures.
func (c *Cluster) ask(ctx context.Context, r request, daemons []daemon) error {
	if c.links == nil {
		c.links = map[int]*link{}
	}
	r.Cluster, r.Names = c, namesOf(daemons)
	hosts := only(c.Local.Hosts, func(host Host) bool {
		return slices.ContainsFunc(daemons, func(d daemon) bool { return d.host == host.Number })
	})
	var asking sync.WaitGroup
	for _, host := range hosts {
		l := cmp.Or(c.links[host.Number], &link{})
		if c.links[host.Number] = l; l.failure == nil {
			asking.Go(func() { l.failure = c.askOne(ctx, host, l, r) })
		}
	}
	asking.Wait()
	return errors.Join(c.failures(hosts)...)
}

func (c *Cluster) askOne(ctx context.Context, host Host, l *link, r request) (err error) {
	if l.session == nil {
		ssh := cmp.Or(os.Getenv(remote.SSHVariable), c.Local.SSH)
		if l.session, err = remote.Dial(ctx, remote.OverSSH(host.Login, ssh), AgentMode, config.HostsDir.Get(c.Settings)); err != nil {
			return err
		}
	}
	defer context.AfterFunc(ctx, l.session.Abandon)()
	r.Host, l.last = host, reply{}
	l.session.Send(r)
	if err := l.session.Receive(&l.last); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if l.last.Error != "" {
		return fmt.Errorf("%s: %s", host.name(), l.last.Error)
	}
	return nil
}

func (c *Cluster) failures(hosts []Host) (failures []error) {
	for _, host := range hosts {
		if l := c.links[host.Number]; l != nil && l.failure != nil {
			failures = append(failures, l.failure)
		}
	}
	return failures
}

// look learns how the daemons on other hosts stand, if there are such.
func (c *Cluster) look(ctx context.Context) {
	if c.isLauncher() {
		_ = c.ask(ctx, request{Action: look}, c.daemons()) // Those of a host that fails are unknown.
	}
}

// hangUp ends the command's agents, and lets go of the ports that it has reserved.
func (c *Cluster) hangUp() {
	var closing sync.WaitGroup
	for _, l := range c.links {
		if l.session != nil {
			closing.Go(l.session.Close)
		}
	}
	closing.Wait()
	c.guards.release()
	c.links, c.guards = nil, nil
}

func indexOfHost(hosts []Host, name string) int {
	return slices.IndexFunc(hosts, func(host Host) bool { return host.name() == name })
}

func (l *Local) isForgotten(host Host) bool { return indexOfHost(l.Forgotten, host.name()) >= 0 }

// allHosts returns the Hosts, and then the other ones that are forgotten.
func (l *Local) allHosts() []Host {
	return slices.Concat(l.Hosts, only(l.Forgotten, func(host Host) bool { return indexOfHost(l.Hosts, host.name()) < 0 }))
}

// addHosts adds the logins that are new. They have no address until they are placed.
func (l *Local) addHosts(logins []string) {
	for _, login := range logins {
		host := Host{Number: 1}
		for _, other := range l.allHosts() {
			if other.name() == remote.NameOf(login) {
				host = other
				break
			}
			host.Number = max(host.Number, other.Number+1)
		}
		host.Login = login
		if at := indexOfHost(l.Hosts, host.name()); at >= 0 {
			l.Hosts[at] = host
		} else {
			l.Hosts = append(l.Hosts, host)
		}
	}
}

// ForgetHost notes that a host has left the cluster in dir, if that was started with it.
func ForgetHost(ctx context.Context, dir, name string) error {
	if c, err := Load(dir); err != nil || !c.isLauncher() {
		return err
	}
	return exclusively(ctx, dir, func(c *Cluster) error {
		l := c.Local
		at := indexOfHost(l.Hosts, name)
		if at < 0 || l.isForgotten(l.Hosts[at]) {
			return nil
		}
		if l.Forgotten = append(l.Forgotten, l.Hosts[at]); at >= l.masters() {
			l.Hosts = slices.Delete(l.Hosts, at, at+1)
		}
		return c.save()
	})
}

// dirOn returns the cluster's directory on a host, given the agent's. Hosts may share that.
func (c *Cluster) dirOn(host Host, root string) string {
	return filepath.Join(root, ClustersDir, fmt.Sprintf("%.6x-%d", sha256.Sum256([]byte(c.Token)), host.Number))
}
