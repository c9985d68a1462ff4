package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/adminpb"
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
	died := map[string]string{}
	for _, d := range daemons {
		died[d.name] = c.record(d).LastDeath
	}
	return poll(ctx, readyTimeout, func(ctx context.Context) (awaited string, err error) {
		for _, d := range daemons {
			if record := c.record(d); c.isOwn(d) && (!record.alive() || record.LastDeath != died[d.name]) {
				return "", c.errorWithLog(d, d.name+" ended while it was starting")
			}
		}
		probeCtx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		for len(silent) > 0 && key.Probe(probeCtx, silent[0].address) == nil {
			silent = silent[1:]
		}
		if len(silent) > 0 {
			awaited = fmt.Sprintf("%s to answer (its log is %s)", silent[0].name, c.logFile(silent[0]))
		} else if c.Local.Here == 0 { // Other hosts are for their launcher to wait for.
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
	if awaited := c.unregistered(ctx, key, daemons, jobTracker, taskTracker); awaited != "" {
		return awaited, nil
	}
	return c.unregistered(ctx, key, daemons, nameNode, dataNode), nil
}

// unregistered describes a node that its master does not list yet, among the
// pairs in which both are awake and either is awaited.
func (c *Cluster) unregistered(ctx context.Context, key *rpc.Key, awaited []daemon, master, node role) string {
	nodes := only(c.daemons(), func(d daemon) bool {
		return d.role == node && c.isAwake(d) && slices.ContainsFunc(awaited, func(a daemon) bool { return a.name == d.name || a.role == master })
	})
	if !c.hasMajority(master) || len(nodes) == 0 {
		return ""
	}
	list, err := listNodes(ctx, key, c.addressOf(master))
	if err != nil {
		return fmt.Sprintf("the %s to list its nodes (%s)", master, rpc.Message(err))
	}
	for _, d := range nodes {
		isLive := func(listed *adminpb.Daemon) bool { return listed.Name == d.name && listed.Absence == "" }
		if !slices.ContainsFunc(list.Daemons, isLive) {
			return fmt.Sprintf("%s to register (its log is %s)", d.name, c.logFile(d))
		}
	}
	return ""
}

func listNodes(ctx context.Context, key *rpc.Key, master string) (*adminpb.NodeList, error) {
	conn, err := key.Dial(master)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return adminpb.NewNodesClient(conn).List(ctx, &adminpb.ListRequest{})
}

// errorWithLog adds the last lines of a daemon's log to what has happened.
func (c *Cluster) errorWithLog(d daemon, what string) error {
	const shown = 20
	log, err := os.ReadFile(c.logFile(d))
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return errors.Join(fmt.Errorf("%s. The end of %s:\n%s", what, c.logFile(d), strings.Join(lines[max(0, len(lines)-shown):], "\n")), err)
}
