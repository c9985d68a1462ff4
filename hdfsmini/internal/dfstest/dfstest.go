// Package dfstest runs a store inside a test's process.
package dfstest

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/hdfsmini/datanode"
	"github.com/mrmini/mrmini/hdfsmini/namenode"
	"github.com/mrmini/mrmini/internal/base/rungroup"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/rpc"
)

const patience = 2 * time.Minute

// A Store is a NameNode and its datanodes, which stop when the test ends.
type Store struct {
	t         testing.TB
	Dir       string
	KeyFile   string
	Settings  config.Settings
	Client    *hdfsmini.Client
	NameNode  *rungroup.Group
	Datanodes map[int]*rungroup.Group
	metrics   map[string]*prometheus.Registry // by daemon
}

// Start returns a store whose datanodes, numbered from 1, are live. So that a
// busy machine changes no outcome, nothing is silent unless settings say so.
func Start(t testing.TB, datanodes int, settings ...string) *Store {
	t.Helper()
	s := &Store{
		t: t, Dir: t.TempDir(), Datanodes: map[int]*rungroup.Group{}, metrics: map[string]*prometheus.Registry{},
	}
	s.KeyFile = filepath.Join(s.Dir, "key")
	Check(t, rpc.CreateKey(s.KeyFile))
	s.Settings = s.parse(append([]string{
		"mrmini.heartbeat.interval=1m", "mrmini.datanode.expiry.interval=1h", "mrmini.namenode.wait=2m",
		"dfs.client.hedged.read.threshold.millis=1m", "dfs.client.socket-timeout=2m", "dfs.client.retry.window.base=0",
	}, settings...))
	s.StartNameNode("namenode")
	s.Client = s.Dial("")
	for number := 1; number <= datanodes; number++ {
		s.StartDatanode(number)
	}
	s.WaitState(hdfsmini.Live, slices.Collect(maps.Keys(s.Datanodes))...)
	return s
}

func (s *Store) parse(pairs []string) config.Settings {
	settings, err := config.Parse(pairs)
	Check(s.t, err)
	return settings
}

// Dial returns another client, on the given host.
func (s *Store) Dial(host string, settings ...string) *hdfsmini.Client {
	client, err := hdfsmini.Dial(hdfsmini.Config{
		NameNode: s.NameNode.Addr(), KeyFile: s.KeyFile, Host: host, Settings: s.parse(settings).Over(s.Settings),
	})
	Check(s.t, err)
	s.t.Cleanup(func() { Check(s.t, client.Close()) })
	return client
}

// StartNameNode starts one on a directory under Dir, in place of the one before.
func (s *Store) StartNameNode(dir string) {
	s.t.Helper()
	// No outgoing connection starts from this address, so none takes the port during a restart.
	listen := "127.0.0.2:0"
	if s.NameNode != nil {
		listen = s.NameNode.Addr()
		Check(s.t, s.NameNode.Stop())
	}
	server, err := namenode.Start(namenode.Config{
		Dir: filepath.Join(s.Dir, dir), KeyFile: s.KeyFile, Listen: listen,
		Settings: s.Settings, Metrics: s.newRegistry("namenode"),
	})
	Check(s.t, err)
	s.t.Cleanup(func() { Check(s.t, server.Stop()) })
	s.NameNode = server
}

// Name returns a datanode's name.
func Name(number int) string { return fmt.Sprint("datanode-", number) }

// DatanodeConfig describes a datanode, whose host is "node-N".
func (s *Store) DatanodeConfig(number int) datanode.Config {
	return datanode.Config{
		Name: Name(number), Host: fmt.Sprint("node-", number),
		Dir: filepath.Join(s.Dir, Name(number)), KeyFile: s.KeyFile,
		Listen: "127.0.0.1:0", NameNode: s.NameNode.Addr(), Settings: s.Settings, Metrics: s.newRegistry(Name(number)),
	}
}

// StartDatanode starts a datanode, and does not wait for it to join.
func (s *Store) StartDatanode(number int) {
	s.t.Helper()
	server, err := datanode.Start(s.DatanodeConfig(number))
	Check(s.t, err)
	s.t.Cleanup(func() { _ = server.Stop() }) // Some tests want it to fail.
	s.Datanodes[number] = server
}

// StopDatanode returns once the NameNode has noticed.
func (s *Store) StopDatanode(number int) {
	s.t.Helper()
	Check(s.t, s.Datanodes[number].Stop())
	s.WaitReport("the datanode to be missed", func(r *hdfsmini.Report) bool {
		return state(r, number) != hdfsmini.Live
	})
}

func state(report *hdfsmini.Report, number int) string {
	named := func(d hdfsmini.Datanode) bool { return d.Name == Name(number) }
	if i := slices.IndexFunc(report.Datanodes, named); i >= 0 {
		return report.Datanodes[i].State
	}
	return ""
}

// WaitState waits until the datanodes are in a state.
func (s *Store) WaitState(want string, numbers ...int) *hdfsmini.Report {
	s.t.Helper()
	return s.WaitReport(fmt.Sprint("datanodes ", numbers, " to be ", want), func(r *hdfsmini.Report) bool {
		return !slices.ContainsFunc(numbers, func(number int) bool { return state(r, number) != want })
	})
}

// WaitReport returns the first report that meets a condition.
func (s *Store) WaitReport(what string, condition func(*hdfsmini.Report) bool) (report *hdfsmini.Report) {
	s.t.Helper()
	Wait(s.t, what, func() bool {
		var err error
		report, err = s.Client.Report(s.t.Context())
		Check(s.t, err)
		return condition(report)
	})
	return report
}

func (s *Store) newRegistry(daemon string) *prometheus.Registry {
	s.metrics[daemon] = prometheus.NewPedanticRegistry()
	return s.metrics[daemon]
}

// Metric returns the sum of a daemon's metrics of that name.
func (s *Store) Metric(daemon, name string) (sum int64) {
	s.t.Helper()
	families, err := s.metrics[daemon].Gather()
	Check(s.t, err)
	for _, family := range families {
		if family.GetName() == name {
			for _, metric := range family.GetMetric() {
				sum += int64(metric.GetCounter().GetValue() + metric.GetGauge().GetValue())
			}
			return sum
		}
	}
	s.t.Fatalf("%s has no metric %s", daemon, name)
	return 0
}

// Replicas returns the paths of a datanode's block files, in name order.
func (s *Store) Replicas(number int) []string {
	paths, err := filepath.Glob(filepath.Join(s.Dir, Name(number), "*", "blk_*[0-9]"))
	Check(s.t, err)
	return paths
}

// Put stores a file.
func (s *Store) Put(path string, data []byte) error {
	w, err := s.Client.Create(s.t.Context(), path)
	if err != nil {
		return err
	}
	if _, err := w.Write(data); err != nil {
		return err
	}
	return w.Close()
}

// CheckFile fails the test unless a file has the given content.
func (s *Store) CheckFile(path string, want []byte) {
	s.t.Helper()
	got, err := fs.ReadFile(s.Client.FS(s.t.Context()), path[1:])
	if err != nil || !slices.Equal(got, want) {
		s.t.Fatalf("%s: got %d bytes and error %v; want the %d bytes written", path, len(got), err, len(want))
	}
}

// Data returns random bytes, which are the same for a size.
func Data(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8), byte(size >> 16)}).Read(data) // It cannot fail.
	return data
}

// Wait polls a condition, and fails the test if it does not come true.
func Wait(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", patience, what)
		}
	}
}

// Check fails the test at an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
