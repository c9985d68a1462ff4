package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/internal/rpc"
)

// Wait returns once the cluster in dir can run jobs. The cluster need not exist yet.
func Wait(ctx context.Context, dir string, limit time.Duration) error {
	return poll(ctx, limit, func(ctx context.Context) (string, error) {
		c, err := Load(dir)
		switch {
		case errors.Is(err, ErrNotFound):
			return "a cluster in " + dir + ", which `mrmini cluster start` makes", nil
		case err != nil:
			return "", err
		case !c.Started():
			return "the cluster to be started, with `mrmini cluster start`", nil
		}
		if awaited, err := c.awaitedForTasks(ctx); awaited != "" || err != nil || c.NameNode == "" {
			return awaited, err
		}
		return c.awaitedForFiles(ctx)
	})
}

func (c *Cluster) awaitedForTasks(ctx context.Context) (string, error) {
	jobTracker, err := client.Dial(c.Access())
	if err != nil {
		return "", err
	}
	defer jobTracker.Close()
	trackers, err := jobTracker.Trackers(ctx)
	if err != nil {
		return fmt.Sprintf("the JobTracker at %s to answer (%v)", c.JobTracker, err), nil
	}
	var maps, reduces int32
	var troubles []string
	for _, tracker := range trackers {
		if tracker.CanWork() {
			maps, reduces = maps+tracker.MapSlots, reduces+tracker.ReduceSlots
		} else {
			troubles = append(troubles, fmt.Sprintf("; %s is %s: %s", tracker.Name, tracker.State, tracker.Reason))
		}
	}
	if maps == 0 || reduces == 0 {
		return "a tracker with map slots, and one with reduce slots" + strings.Join(troubles[:min(len(troubles), 3)], ""), nil
	}
	return "", nil
}

func (c *Cluster) awaitedForFiles(ctx context.Context) (string, error) {
	if err := rpc.Probe(ctx, c.KeyFile(), c.NameNode); err != nil { // Its client would wait in silence.
		return fmt.Sprintf("the NameNode (%s)", rpc.Message(err)), nil
	}
	files, err := hdfsmini.Dial(hdfsmini.Config{NameNode: c.NameNode, KeyFile: c.KeyFile(), Settings: c.Settings})
	if err != nil {
		return "", err
	}
	defer files.Close()
	switch report, err := files.Report(ctx); {
	case err != nil:
		return fmt.Sprintf("the NameNode to answer (%v)", err), nil
	case report.SafeMode != "":
		return "the NameNode to leave safe mode (" + report.SafeMode + ")", nil
	case !slices.ContainsFunc(report.Datanodes, func(node hdfsmini.Datanode) bool { return node.State == hdfsmini.Live }):
		return "a live datanode", nil
	}
	return "", nil
}
