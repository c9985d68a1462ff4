package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/mrmini/mrmini/internal/config"
)

// Delete stops a local cluster and removes its files. The directory may hold the
// user's own as well, so it goes only if that leaves it empty. A Delete that is cut
// short can be repeated, since cluster.json goes after the data.
// With force it passes over the hosts that cannot be reached, and warns of them.
func Delete(ctx context.Context, dir string, force bool, warn func(string)) error {
	return exclusively(ctx, dir, func(c *Cluster) error { return c.delete(ctx, force, warn) })
}

var daemonFileName = regexp.MustCompile(`^(jobtracker|namenode|tracker|datanode)(-[0-9]+)?(\.log.*)?$`)

func (c *Cluster) delete(ctx context.Context, force bool, warn func(string)) error {
	c.Local.Hosts = c.Local.allHosts()
	err := c.stop(ctx, c.daemons())
	if c.isLauncher() {
		err = c.deleteOnHosts(ctx, force, warn)
	}
	if err != nil {
		return err
	}
	var paths []string
	for _, d := range only(c.daemons(), c.isOwn) {
		paths = append(paths, only(d.dirs, filepath.IsAbs)...)
	}
	for _, name := range []string{dataDir, logDir} { // with the files of daemons that an earlier shape had
		entries, _ := os.ReadDir(filepath.Join(c.Dir, name)) // It may never have been made.
		for _, entry := range entries {
			if daemonFileName.MatchString(entry.Name()) {
				paths = append(paths, filepath.Join(c.Dir, name, entry.Name()))
			}
		}
	}
	for _, path := range append(paths, filepath.Join(c.Dir, descriptionFile), filepath.Join(c.Dir, keyFile)) {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	for _, name := range []string{lockFile, dataDir, logDir, pidDir, "."} {
		_ = os.Remove(filepath.Join(c.Dir, name)) // It fails for a directory that is not empty.
	}
	return nil
}

// deleteOnHosts passes over a host that has failed only if that was forgotten, or with force.
func (c *Cluster) deleteOnHosts(ctx context.Context, force bool, warn func(string)) (err error) {
	_ = c.ask(ctx, request{Action: remove}, c.daemons())
	for _, host := range c.Local.Hosts {
		if failure := c.links[host.Number].failure; failure != nil && ctx.Err() == nil && (force || c.Local.isForgotten(host)) {
			warn(fmt.Sprintf("%v. Any daemons stay there, and so do the key and the data in %s",
				failure, c.dirOn(host, cmp.Or(config.HostsDir.Get(c.Settings), "~/.local/state/mrmini/agent"))))
		} else {
			err = errors.Join(err, failure)
		}
	}
	if err != nil {
		return fmt.Errorf("%w\nThe other hosts are done: repeat this command when all can be reached, or with --force", err)
	}
	return nil
}
