// Package nodes finds, drains and forgets a cluster's hosts. The JobTracker knows a
// host's trackers and the NameNode its datanodes, so each step goes to both. A step
// that reaches only one shows in the list, and is completed by repeating it.
package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/admin"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/clusterstate"
	"github.com/mrmini/mrmini/proto/adminpb"
)

const (
	// A list costs the NameNode a look at every block, for each draining datanode.
	pollInterval = 500 * time.Millisecond
	// reportInterval keeps the progress of a long drain to a line now and then.
	reportInterval = 5 * time.Second
)

// Find returns one host.
func Find(ctx context.Context, masters admin.Masters, name string) (clusterstate.Host, error) {
	hosts, err := clusterstate.Hosts(ctx, masters)
	if err != nil {
		return clusterstate.Host{}, err
	}
	if i := slices.IndexFunc(hosts, func(host clusterstate.Host) bool { return host.Host == name }); i >= 0 {
		return hosts[i], nil
	}
	if i := slices.IndexFunc(hosts, func(host clusterstate.Host) bool { return slices.Contains(host.Daemons, name) }); i >= 0 {
		return clusterstate.Host{}, fmt.Errorf("%s is a daemon, and its host is %s", name, hosts[i].Host)
	}
	return clusterstate.Host{}, fmt.Errorf("there is no host %q; `mrmini node list` shows the hosts", name)
}

// Drain begins to drain a host.
func Drain(ctx context.Context, masters admin.Masters, host clusterstate.Host) (warnings []string, err error) {
	return change(ctx, masters, host, adminpb.NodesClient.Drain)
}

// Undrain lets a host have work and blocks again.
func Undrain(ctx context.Context, masters admin.Masters, host clusterstate.Host) (warnings []string, err error) {
	return change(ctx, masters, host, adminpb.NodesClient.Undrain)
}

// Forget drops a host whose daemons have stopped.
func Forget(ctx context.Context, masters admin.Masters, host clusterstate.Host) (warnings []string, err error) {
	if host.Running != nil { // Checked here too, or one master could forget what the other refuses to.
		return nil, fmt.Errorf("%s still runs %s; drain it, stop its daemons, and then forget it",
			host.Host, strings.Join(host.Running, " and "))
	}
	return change(ctx, masters, host, adminpb.NodesClient.Forget)
}

type method func(
	adminpb.NodesClient, context.Context, *adminpb.HostRequest, ...grpc.CallOption,
) (*adminpb.HostReply, error)

// change asks the NameNode first, since only it may refuse a drain.
func change(ctx context.Context, masters admin.Masters, host clusterstate.Host, call method) (warnings []string, err error) {
	var done string
	for _, master := range slices.Backward(masters) {
		reply, err := call(adminpb.NewNodesClient(master), ctx, &adminpb.HostRequest{Host: host.Host})
		if err != nil && done != "" {
			return warnings, fmt.Errorf("%w\nThe %s has done its part; repeat the command for the rest", err, done)
		} else if err != nil {
			return nil, err
		}
		done = master.Name
		warnings = append(warnings, reply.GetWarnings()...)
	}
	return warnings, nil
}

// AwaitDrained returns once a draining host is safe to stop, and reports meanwhile
// what it waits for. It has no deadline: it lasts as long as the host's jobs, and
// outlasts the masters' absence.
func AwaitDrained(ctx context.Context, masters admin.Masters, name string, report func(string)) error {
	var reported string
	var reportedAt time.Time
	for {
		host, err := Find(ctx, masters, name)
		awaited := host.Reason
		switch {
		case errors.Is(err, admin.ErrUnavailable):
			awaited = err.Error()
		case err != nil:
			return err
		case host.State == clusterstate.Drained:
			return nil
		case !host.Marked:
			return fmt.Errorf("%s was undrained meanwhile, and is not safe to stop", name)
		}
		if awaited != reported && time.Since(reportedAt) >= reportInterval {
			report(awaited)
			reported, reportedAt = awaited, time.Now()
		}
		if err := sleep.For(ctx, pollInterval); err != nil {
			return err
		}
	}
}
