package cluster

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// Delete stops a local cluster and removes its files. The directory may hold the
// user's own as well, so it goes only if that leaves it empty. A Delete that is cut
// short can be repeated, since cluster.json goes last.
// With force it passes over the hosts that cannot be reached, and warns of them.
func Delete(ctx context.Context, dir string, force bool, warn func(string)) error {
	return exclusively(ctx, dir, func(c *Cluster) (err error) {
		if c.isLauncher() {
			err = c.deleteOnHosts(ctx, force, warn)
		} else if err = c.stop(ctx, c.daemons()); err == nil {
			err = c.removeDaemonFiles()
		}
		if err != nil {
			return err
		}
		for _, name := range []string{descriptionFile, keyFile, lockFile} {
			if err := os.RemoveAll(filepath.Join(c.Dir, name)); err != nil {
				return err
			}
		}
		for _, name := range []string{dataDir, logDir, pidDir, "."} {
			_ = os.Remove(filepath.Join(c.Dir, name)) // It fails for one that is not empty.
		}
		return nil
	})
}

// removeDaemonFiles also finds those of daemons that an earlier shape had.
func (c *Cluster) removeDaemonFiles() error {
	var paths []string
	for _, d := range c.ownDaemons() {
		paths = append(paths, slices.DeleteFunc(d.dirs, func(dir string) bool { return !filepath.IsAbs(dir) })...)
	}
	for _, name := range []string{dataDir, logDir} {
		entries, _ := os.ReadDir(filepath.Join(c.Dir, name)) // It may never have been made.
		for _, entry := range entries {
			if daemonFileName.MatchString(entry.Name()) {
				paths = append(paths, filepath.Join(c.Dir, name, entry.Name()))
			}
		}
	}
	var err error
	for _, path := range paths {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}

var daemonFileName = regexp.MustCompile(`^(jobtracker|namenode|tracker|datanode)(-[0-9]+)?(\.log.*)?$`)
