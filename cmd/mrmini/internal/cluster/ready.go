package cluster

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	// readyTimeout allows for a long journal or block scan on a busy machine.
	readyTimeout = 2 * time.Minute
	// askTimeout bounds one question, so that a death is noticed meanwhile.
	askTimeout = 2 * time.Second
	quietWait  = 10 * time.Second
)

// awaitReady waits until the given daemons answer, and until each of them has
// met its master or its nodes, as far as those run. It tells of a long wait.
func (c *Cluster) awaitReady(ctx context.Context, daemons []daemon, tell func(string)) error {
	key, err := rpc.LoadKey(c.KeyFile())
	if err != nil {
		return err
	}
	silent, told := slices.Clone(daemons), time.Now()
	return poll(ctx, readyTimeout, func(ctx context.Context) (awaited string, err error) {
		for _, d := range daemons {
			if !c.process(d).alive() {
				return "", fmt.Errorf("%s ended while it was starting. The end of %s:\n%s",
					d.name, c.logFile(d), logTail(c.logFile(d)))
			}
		}
		probeCtx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		for len(silent) > 0 && key.Probe(probeCtx, silent[0].address) == nil {
			silent = silent[1:]
		}
		if len(silent) > 0 {
			awaited = fmt.Sprintf("%s to answer (its log is %s)", silent[0].name, c.logFile(silent[0]))
		} else {
			awaited, err = c.unmet(ctx, key, daemons)
		}
		if awaited != "" && time.Since(told) > quietWait {
			tell("still waiting for " + awaited)
			told = time.Now()
		}
		return awaited, err
	})
}

// unmet describes one of the daemons that answers, and has yet to meet the others.
func (c *Cluster) unmet(ctx context.Context, key *rpc.Key, daemons []daemon) (string, error) {
	for _, kind := range masterRoles {
		if awaited, err := c.unjoined(ctx, key, daemons, kind); awaited != "" || err != nil {
			return awaited, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	trackers := func() ([]string, error) { return c.liveTrackers(ctx, key) }
	if awaited := c.unregistered(daemons, jobTracker, taskTracker, trackers); awaited != "" {
		return awaited, nil
	}
	dataNodes := func() ([]string, error) { return c.liveDataNodes(ctx) }
	return c.unregistered(daemons, nameNode, dataNode, dataNodes), nil
}

// unregistered describes a node that its master does not list yet, among the
// pairs in which both are awake and either is awaited.
func (c *Cluster) unregistered(awaited []daemon, master, node role, list func() ([]string, error)) string {
	var nodes []daemon
	for _, d := range c.daemons() {
		if !c.isAwake(d) {
			continue
		}
		concerns := func(a daemon) bool { return a.name == d.name || a.role == master }
		if d.role == node && slices.ContainsFunc(awaited, concerns) {
			nodes = append(nodes, d)
		}
	}
	if !c.hasMajority(master) || nodes == nil {
		return ""
	}
	live, err := list()
	if err != nil {
		return fmt.Sprintf("the %s to list its nodes (%s)", master, rpc.Message(err))
	}
	for _, d := range nodes {
		if !slices.Contains(live, d.name) {
			return fmt.Sprintf("%s to register (its log is %s)", d.name, c.logFile(d))
		}
	}
	return ""
}

func (c *Cluster) liveTrackers(ctx context.Context, key *rpc.Key) ([]string, error) {
	conn, err := key.Dial(c.JobTracker)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	list, err := pb.NewJobTrackerClient(conn).ListTrackers(ctx, &pb.ListTrackersRequest{})
	var names []string
	for _, tracker := range list.GetTrackers() {
		if tracker.State != "suspect" && tracker.State != "lost" {
			names = append(names, tracker.Name)
		}
	}
	return names, err
}

func (c *Cluster) liveDataNodes(ctx context.Context) ([]string, error) {
	store, err := hdfsmini.Dial(hdfsmini.Config{NameNode: c.NameNode, KeyFile: c.KeyFile()})
	if err != nil {
		return nil, err
	}
	defer store.Close()
	report, err := store.Report(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, node := range report.Datanodes {
		if node.State == hdfsmini.Live {
			names = append(names, node.Name)
		}
	}
	return names, nil
}

// logTail returns the last lines of a log.
func logTail(path string) string {
	const lines = 20
	data, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	all := strings.Split(strings.TrimSpace(string(data)), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}
