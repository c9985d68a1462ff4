// Package cluster keeps the directory that names a cluster, and runs its daemons:
// on this machine, or on hosts that it reaches by ssh.
//
// The first two files are all that a client or another host needs:
//
//	cluster.json    addresses, dashboard token, settings, local daemons
//	cluster.key     the key of every connection
//	lock            held while a command starts, stops or signals daemons
//	pids/NAME       the process of a daemon, from its start to "cluster stop"
//	logs/NAME.log   its log
//	data/NAME/      its journal, namespace, blocks or local directories
package cluster

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/mrmini/mrmini/internal/base/durable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	descriptionFile = "cluster.json"
	keyFile         = "cluster.key"
	pidDir          = "pids"
	logDir          = "logs"
	lockFile        = "lock"
	dataDir         = "data"
	// format is that of cluster.json. Format 2 has no hosts and no restarts, and in format 1 no address is a list.
	format = 3
)

// ErrNotFound says that a directory holds no cluster.
var ErrNotFound = errors.New("no cluster")

// A Cluster is the content of a cluster's directory.
type Cluster struct {
	Dir    string `json:"-"` // absolute
	Format int    `json:"format"`

	// With several masters each of these three may be a list: "A,B,C".
	JobTracker string `json:"jobtracker"`
	NameNode   string `json:"namenode,omitempty"` // empty when there is no hdfsmini
	Dashboard  string `json:"dashboard"`
	Token      string `json:"token"`
	// Settings are those of the daemons, and the defaults of jobs.
	Settings config.Settings `json:"settings"`

	// Local is nil when something else runs the daemons.
	Local *Local `json:"local,omitempty"`
	// KeyPath, if set, stands in for cluster.key.
	KeyPath string `json:"key_path,omitempty"`

	// These last for one command.
	links  map[int]*link // by a Host's number
	guards reservation
}

// StateDir returns the directory of the user's default cluster and embedded
// runs. It may not exist yet.
func StateDir() string {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "mrmini")
	}
	// Without a home, as in some containers, the state goes under the working
	// directory.
	home, _ := os.UserHomeDir()
	dir, _ := filepath.Abs(filepath.Join(home, ".local", "state", "mrmini"))
	return dir
}

// Find returns the directory of the cluster to use, given the value of the
// --cluster flag, and whether the user named it.
func Find(flag string) (dir string, named bool) {
	for _, dir := range []string{flag, os.Getenv("MRMINI_CLUSTER")} {
		if dir != "" {
			return dir, true
		}
	}
	return filepath.Join(StateDir(), "cluster"), false
}

// Load reads the cluster in dir. If there is none, the error is ErrNotFound. It
// refuses the copy of a local cluster that runs.
func Load(dir string) (*Cluster, error) {
	c, err := read(dir)
	if err != nil {
		return nil, err
	}
	if original := c.original(); original != nil && original.Started() {
		return nil, c.copyError(original)
	}
	return c, nil
}

func read(dir string) (*Cluster, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, descriptionFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w in %s: start one with `mrmini cluster start`, or name another with --cluster",
			ErrNotFound, dir)
	}
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: dir}
	if err := json.Unmarshal(data, c); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if c.Format < 1 || c.Format > format {
		return nil, fmt.Errorf("%s has format %d and this mrmini reads up to format %d: use the version that wrote it",
			path, c.Format, format)
	}
	if c.Local != nil && !c.Local.valid() {
		return nil, fmt.Errorf("%s is damaged: the numbers in its shape must be from 0 to %d, and masters 1 or %d, and suit its hosts",
			path, MaxPerShape, rpc.SeveralMasters)
	}
	if c.Settings, err = config.Check(c.Settings); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// Init describes a cluster whose daemons the user runs, on any hosts. It fills
// in the key and the token.
func Init(dir string, c Cluster) (*Cluster, error) {
	if _, err := Load(dir); !errors.Is(err, ErrNotFound) {
		return nil, cmp.Or(err, fmt.Errorf(
			"%s already holds a cluster: edit its %s, or name another directory with --cluster", dir, descriptionFile))
	}
	if err := c.createKeys(dir); err != nil {
		return nil, err
	}
	return &c, c.save()
}

// createKeys gives the cluster a directory, with a new key and token.
func (c *Cluster) createKeys(dir string) (err error) {
	if c.Dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	c.Token = rand.Text()
	return rpc.CreateKey(c.KeyFile())
}

func (c *Cluster) save() error {
	c.Format = format
	data, err := json.MarshalIndent(c, "", "  ")
	if err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(c.Dir, descriptionFile), append(data, '\n'))
}

// DataDir returns a place for a daemon's files within the cluster's directory.
func (c *Cluster) DataDir(names ...string) string {
	return filepath.Join(c.Dir, dataDir, filepath.Join(names...))
}

// KeyFile returns the path of the cluster's key.
func (c *Cluster) KeyFile() string { return cmp.Or(c.KeyPath, filepath.Join(c.Dir, keyFile)) }

// Access returns what a client needs to reach the cluster.
func (c *Cluster) Access() *pb.Access {
	return &pb.Access{KeyFile: []byte(c.KeyFile()), Jobtracker: c.JobTracker, Namenode: c.NameNode}
}

// DashboardURL returns the link to a job's page, or for "" to the overview. A link
// without the token leads to a page that asks for it.
func (c *Cluster) DashboardURL(job string, withToken bool) string {
	return c.dashboardLink(c.dashboardAddress(), job, withToken)
}

func (c *Cluster) dashboardLink(address, job string, withToken bool) string {
	link := url.URL{Scheme: "http", Host: address, Path: "/"}
	if withToken {
		link.RawQuery = url.Values{"token": {c.Token}}.Encode()
	}
	if job != "" {
		link.Path = "/jobs/" + job
	}
	return link.String()
}

// Started reports whether the cluster is meant to be up. A local one is, from
// "cluster start" to "cluster stop", even if its daemons have been killed.
func (c *Cluster) Started() bool {
	if c.Local == nil {
		return true
	}
	_, err := os.Stat(filepath.Join(c.Dir, pidDir))
	return err == nil
}

func (c *Cluster) markStarted() error { return os.MkdirAll(filepath.Join(c.Dir, pidDir), 0o700) }

// markStopped does nothing while a daemon's process is on record.
func (c *Cluster) markStopped() { _ = os.Remove(filepath.Join(c.Dir, pidDir)) }
