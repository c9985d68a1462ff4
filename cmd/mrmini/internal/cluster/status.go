package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"

	"github.com/mrmini/mrmini/internal/rpc"
)

// Status is what "cluster status --json" prints.
type Status struct {
	Dir       string          `json:"dir"`
	Dashboard string          `json:"dashboard"`
	Processes []ProcessStatus `json:"processes"`
	// Problems say why several masters of a kind have no leader, and which daemons
	// are of another version.
	Problems []string `json:"problems,omitempty"`
}

// ProcessStatus describes one daemon.
type ProcessStatus struct {
	Name    string   `json:"name"`
	PID     int      `json:"pid"`     // 0 unless it runs on this machine
	Running bool     `json:"running"` // also while it is paused
	Paused  bool     `json:"paused"`
	Role    string   `json:"role,omitempty"`   // of one of several masters, if it answers
	Behind  uint64   `json:"behind,omitempty"` // the changes that it lacks, in that role
	Address string   `json:"address"`
	Metrics string   `json:"metrics,omitempty"` // a URL
	Log     string   `json:"log,omitempty"`
	Dirs    []string `json:"dirs"`
	// Dashboard is the link to the dashboard of one of several local JobTrackers.
	Dashboard string `json:"dashboard,omitempty"`
}

// Status describes the daemons of a local cluster, or else its masters.
func (c *Cluster) Status(ctx context.Context) (Status, error) {
	status := Status{Dir: c.Dir, Dashboard: c.DashboardURL("", true)}
	key, err := rpc.LoadKey(c.KeyFile())
	if err != nil {
		return Status{}, err
	}
	roles, lag := map[string]string{}, map[string]uint64{}
	for _, kind := range masterRoles {
		found, err := c.survey(ctx, key, kind)
		if err != nil {
			return Status{}, err
		}
		maps.Copy(roles, found.roles)
		maps.Copy(lag, found.lag)
		if found.noLeader != nil && len(found.roles) > 0 {
			status.Problems = append(status.Problems, fmt.Sprintf("no %s leads: %v", kind, found.noLeader))
		}
	}
	if c.Local != nil {
		for _, d := range c.daemons() {
			process := c.statusOf(d)
			process.Role, process.Behind = roles[d.address], lag[d.address]
			status.Processes = append(status.Processes, process)
		}
		if err := c.checkVersions(); err != nil {
			status.Problems = append(status.Problems, err.Error())
		}
		return status, nil
	}
	for _, kind := range masterRoles {
		if c.addressOf(kind) == "" {
			continue
		}
		addresses := rpc.SplitAddresses(c.addressOf(kind))
		for i, address := range addresses {
			process := ProcessStatus{
				Name: masterName(kind, i, len(addresses)), Address: address, Role: roles[address],
				Behind: lag[address], Dirs: []string{},
			}
			if process.Role != "" || len(addresses) == 1 {
				err := key.Probe(ctx, address)
				process.Running = err == nil || process.Role != ""
				if errors.Is(err, rpc.ErrOtherProtocol) {
					process.Running = true
					status.Problems = append(status.Problems, process.Name+": "+rpc.Message(err))
				}
			}
			status.Processes = append(status.Processes, process)
		}
	}
	return status, nil
}

func (c *Cluster) statusOf(d daemon) ProcessStatus {
	status := ProcessStatus{
		Name: d.name, Address: d.address, Metrics: "http://" + d.metrics + "/metrics", Log: c.logFile(d),
	}
	if p := c.process(d); p.alive() {
		status.PID, status.Running, status.Paused = p.PID, true, p.paused()
	}
	if d.dashboard != "" && c.Local.masters() > 1 {
		status.Dashboard = c.dashboardLink(d.dashboard, "", true)
	}
	for _, dir := range d.dirs {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(c.Dir, dir)
		}
		status.Dirs = append(status.Dirs, dir)
	}
	return status
}
