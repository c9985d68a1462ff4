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

// IsOnThisMachine reports whether all of a cluster's daemons are.
func (c *Cluster) IsOnThisMachine() bool { return c.Local != nil && c.Local.Hosts == nil }

// isLauncher reports whether the cluster's daemons are reached by ssh.
func (c *Cluster) isLauncher() bool {
	return c.Local != nil && c.Local.Hosts != nil && c.Local.Here == 0
}

// A link is what one command knows of one host.
type link struct {
	session *remote.Session
	// failure is why the host takes no further part in the command.
	failure error
	last    reply
}

// ask gives each host that has not failed a request, all at once. A nil one skips the host.
func (c *Cluster) ask(ctx context.Context, requestFor func(Host) *request) {
	if c.links == nil {
		c.links = map[int]*link{}
	}
	var asking sync.WaitGroup
	for _, host := range c.Local.Hosts {
		if c.links[host.Number] == nil {
			c.links[host.Number] = &link{}
		}
		if l, r := c.links[host.Number], requestFor(host); r != nil && l.failure == nil {
			asking.Go(func() { l.failure = c.askOne(ctx, host, l, *r) })
		}
	}
	asking.Wait()
}

func (c *Cluster) askOne(ctx context.Context, host Host, l *link, r request) (err error) {
	if l.session == nil {
		ssh := cmp.Or(os.Getenv(remote.SSHVariable), c.Local.SSH)
		if l.session, err = remote.Dial(ctx, remote.OverSSH(host.Login, ssh), AgentMode, config.HostsDir.Get(c.Settings)); err != nil {
			return err
		}
	}
	defer context.AfterFunc(ctx, l.session.Abandon)()
	r.Dir = c.dirOn(host)
	l.session.Send(r)
	var answer reply
	for answer.IsBusy = true; answer.IsBusy; {
		answer = reply{}
		if err := l.session.Receive(&answer); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	if l.last = answer; answer.Error != "" {
		return fmt.Errorf("%s: %s", remote.NameOf(host.Login), answer.Error)
	}
	return nil
}

// askAbout gives a request to the hosts of some daemons, each with the names of its own.
func (c *Cluster) askAbout(ctx context.Context, op string, daemons []daemon) error {
	var asked []Host
	c.ask(ctx, func(host Host) *request {
		r := &request{Op: op}
		for _, d := range daemons {
			if d.host == host.Number {
				r.Names = append(r.Names, d.name)
			}
		}
		if r.Names == nil {
			return nil
		}
		asked = append(asked, host)
		return r
	})
	return errors.Join(c.failures(asked)...)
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
		c.ask(ctx, func(Host) *request { return &request{Op: opLook} })
	}
}

// hangUp ends the command's agents.
func (c *Cluster) hangUp() {
	var closing sync.WaitGroup
	for _, l := range c.links {
		if l.session != nil {
			closing.Go(l.session.Close)
		}
	}
	closing.Wait()
	c.links = nil
}

func indexOfHost(hosts []Host, name string) int {
	return slices.IndexFunc(hosts, func(host Host) bool { return remote.NameOf(host.Login) == name })
}

func (l *Local) setHosts(hosts []Host) {
	l.Hosts, l.Trackers, l.DataNodes = hosts, len(hosts), len(hosts)
}

// addHosts adds the logins that are new. They have no address until they are placed.
func (l *Local) addHosts(logins []string) {
	for _, login := range logins {
		host := Host{Login: login, Number: 1}
		for _, other := range slices.Concat(l.Hosts, l.Forgotten) {
			host.Number = max(host.Number, other.Number+1)
		}
		if at := indexOfHost(l.Forgotten, remote.NameOf(login)); at >= 0 {
			host.Number, l.Forgotten = l.Forgotten[at].Number, slices.Delete(l.Forgotten, at, at+1)
		}
		if at := indexOfHost(l.Hosts, remote.NameOf(login)); at >= 0 {
			l.Hosts[at].Login = login
		} else {
			l.setHosts(append(l.Hosts, host))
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
		if at < 0 || indexOfHost(l.Forgotten, name) >= 0 {
			return nil
		}
		if l.Forgotten = append(l.Forgotten, l.Hosts[at]); at >= l.masters() {
			l.setHosts(slices.Delete(l.Hosts, at, at+1))
		}
		return c.save()
	})
}

// deleteOnHosts passes over a host that cannot be reached only if that was forgotten, or with force.
func (c *Cluster) deleteOnHosts(ctx context.Context, force bool, warn func(string)) error {
	l := c.Local
	for _, host := range l.Forgotten {
		if indexOfHost(l.Hosts, remote.NameOf(host.Login)) < 0 {
			l.setHosts(append(l.Hosts, host))
		}
	}
	_ = c.stop(ctx, c.daemons()) // Each host's failure is told below.
	_ = c.askAbout(ctx, opDelete, c.daemons())
	var failures []error
	for _, host := range l.Hosts {
		switch failure := c.links[host.Number].failure; {
		case failure == nil:
		case ctx.Err() == nil && (force || indexOfHost(l.Forgotten, remote.NameOf(host.Login)) >= 0):
			warn(fmt.Sprintf("%v. Any daemons stay there, and so do the key and the data in %s",
				failure, filepath.Join(cmp.Or(config.HostsDir.Get(c.Settings), "~/.local/state/mrmini/agent"), ClustersDir, c.dirOn(host))))
		default:
			failures = append(failures, failure)
		}
	}
	if failures == nil {
		return nil
	}
	return fmt.Errorf("%w\nThe other hosts are done: repeat this command when all can be reached, or with --force", errors.Join(failures...))
}

// dirOn names the cluster's directory on a host. Hosts may share the one above.
func (c *Cluster) dirOn(host Host) string {
	return fmt.Sprintf("%.6x-%d", sha256.Sum256([]byte(c.Token)), host.Number)
}
