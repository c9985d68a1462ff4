package clusterstate

import (
	"context"
	"maps"
	"slices"
	"strings"

	"google.golang.org/grpc"

	"github.com/mrmini/mrmini/proto/adminpb"
)

// The states of a host.
const (
	Live     = "live"     // all its daemons are heard from
	Degraded = "degraded" // some are
	Down     = "down"     // none is
	Draining = "draining"
	Drained  = "drained" // it is safe to stop
)

// A Host is a host label, with the trackers and datanodes that bear it.
type Host struct {
	Host  string `json:"host"`
	State string `json:"state"`
	// Version lists those of its daemons, if they differ.
	Version string   `json:"version"`
	Daemons []string `json:"daemons"`
	// Reason says what a draining host is needed for, and which daemons are absent.
	// For a drained host it gives the next step.
	Reason string `json:"reason"`

	Running []string `json:"-"` // the daemons that are heard from
	Marked  bool     `json:"-"` // every master has it as draining
}

// Hosts asks the JobTracker, and then the NameNode if there is one. It returns the
// hosts in order.
func Hosts[Conn grpc.ClientConnInterface](ctx context.Context, masters []Conn) ([]Host, error) {
	var lists []*adminpb.NodeList
	for _, master := range masters {
		list, err := adminpb.NewNodesClient(master).List(ctx, &adminpb.ListRequest{})
		if err != nil {
			return nil, err
		}
		lists = append(lists, list)
	}
	return merge(lists), nil
}

// merge joins the JobTracker's list, and the NameNode's if there is one, into hosts.
// It puts a daemon's kind before its name, since by default both have the host's.
func merge(lists []*adminpb.NodeList) []Host {
	daemons, marks := map[string][]*adminpb.Daemon{}, map[string]int{}
	for i, list := range lists {
		kind := []string{"tracker", "datanode"}[i]
		for _, daemon := range list.GetDaemons() {
			if !strings.HasPrefix(daemon.Name, kind) {
				daemon.Name = kind + " " + daemon.Name
			}
			daemons[daemon.Host] = append(daemons[daemon.Host], daemon)
		}
		for _, host := range list.GetDraining() {
			daemons[host] = slices.Clip(daemons[host]) // so that it is listed even with none
			marks[host]++
		}
	}
	hosts := []Host{}
	for _, host := range slices.Sorted(maps.Keys(daemons)) {
		hosts = append(hosts, describe(host, daemons[host], marks[host], len(lists)))
	}
	return hosts
}

// describe is told how many of the masters have the host as draining.
func describe(name string, daemons []*adminpb.Daemon, marks, masters int) Host {
	host := Host{Host: name, Daemons: []string{}, Marked: marks == masters}
	var versions, needs, absences []string
	if marks > 0 && !host.Marked {
		needs = append(needs, "only one of the masters drains it: drain or undrain it again")
	}
	for _, daemon := range daemons {
		host.Daemons = append(host.Daemons, daemon.Name)
		if daemon.Absence == "" {
			host.Running = append(host.Running, daemon.Name)
			versions = append(versions, daemon.Version)
		} else {
			absences = append(absences, daemon.Name+": "+daemon.Absence)
		}
		for _, need := range daemon.NeededFor {
			needs = append(needs, daemon.Name+": "+need)
		}
	}
	slices.Sort(versions)
	host.Version = strings.Join(slices.Compact(versions), ", ")
	host.Reason = strings.Join(append(needs, absences...), "; ")
	switch {
	case needs != nil:
		host.State = Draining
	case host.Marked && host.Running != nil:
		host.State, host.Reason = Drained, "safe to stop"
	case host.Marked:
		host.State, host.Reason = Drained, "stopped; `mrmini node forget "+name+"` takes it off this list"
	case absences == nil:
		host.State = Live
	case host.Running != nil:
		host.State = Degraded
	default:
		host.State = Down
	}
	return host
}
