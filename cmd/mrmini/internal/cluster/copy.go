package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A copy of a local cluster's directory has the original's ports, key and pids, so
// a command on it would reach the original's daemons. To tell the two apart,
// cluster.json records the directory in which the cluster last started. If another
// directory at that path still holds the same cluster, this one is a copy. If none
// does, this one has only been moved.

// original returns the cluster of which c is a copy, or nil if it is no copy.
func (c *Cluster) original() *Cluster {
	if c.Local == nil || c.Local.Home == "" || isSameFile(c.Dir, c.Local.Home) {
		return nil
	}
	other, err := read(c.Local.Home)
	if errors.Is(err, fs.ErrPermission) {
		return &Cluster{Dir: c.Local.Home} // Another user's, which counts as started.
	}
	if err != nil || other.Token != c.Token {
		return nil
	}
	return other
}

func isSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func (c *Cluster) copyError(original *Cluster) error {
	advice := "give the copy daemons of its own with `mrmini cluster start`"
	if len(c.running()) > 0 {
		advice = "stop the original before the copy's first start; " +
			"only a copy made while it is stopped is sure to be whole"
	}
	return fmt.Errorf("%s is a copy of the running cluster in %s, on which this command would act: "+
		"name the original with --cluster, or %s", c.Dir, original.Dir, advice)
}

// settle makes c's directory its home, before any daemon starts there. A copy
// becomes another cluster, with a key and token of its own, so that neither one's
// clients reach the other even if it takes over their ports. It refuses a cluster
// in which the new daemons would join those of another version.
func (c *Cluster) settle() error {
	original := c.original()
	if original != nil && len(c.running()) > 0 {
		return c.copyError(original)
	}
	if err := c.checkVersions(); err != nil {
		return err
	}
	home, err := filepath.EvalSymlinks(c.Dir)
	if err != nil || home == c.Local.Home || c.Local.Hosts != nil {
		return err
	}
	c.Local.Home = home
	if original != nil {
		if err := c.createKeys(c.Dir); err != nil {
			return err
		}
	}
	return c.save()
}
