package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc"

	"github.com/mrmini/mrmini/internal/clusterstate"
	"github.com/mrmini/mrmini/proto/adminpb"
)

// FindHost returns one host.
func (m Masters) FindHost(ctx context.Context, name string) (clusterstate.Host, error) {
	hosts, err := clusterstate.Hosts(ctx, m)
	for _, host := range hosts {
		if host.Host == name {
			return host, nil
		} else if slices.Contains(host.Daemons, name) {
			err = fmt.Errorf("%s is a daemon, and its host is %s", name, host.Host)
		}
	}
	return clusterstate.Host{}, cmp.Or(err, fmt.Errorf("there is no host %q; `mrmini node list` shows the hosts", name))
}

// A HostChange is a method of adminpb.NodesClient, such as Drain.
type HostChange func(adminpb.NodesClient, context.Context, *adminpb.HostRequest, ...grpc.CallOption) (*adminpb.HostReply, error)

// ChangeHost goes to both masters, since the JobTracker knows a host's trackers and the NameNode its
// datanodes. The NameNode is first, since only it may refuse a drain. A change that reaches only one
// shows in the list, and is completed by repeating it.
func (m Masters) ChangeHost(ctx context.Context, host string, change HostChange, warn func(string)) error {
	var done string
	for _, master := range slices.Backward(m) {
		reply, err := change(adminpb.NewNodesClient(master), ctx, &adminpb.HostRequest{Host: host})
		if err != nil {
			return fmt.Errorf("%w%s", err, done)
		}
		for _, warning := range reply.GetWarnings() {
			warn(warning)
		}
		done = "\nThe " + master.Name + " has done its part; repeat the command for the rest"
	}
	return nil
}
