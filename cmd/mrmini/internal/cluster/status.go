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
	// Problems say why several masters of a kind have no leader, which daemons are of
	// another version or keep dying, and which hosts cannot be asked.
	Problems []string `json:"problems,omitempty"`
}

// ProcessStatus describes one daemon.
type ProcessStatus struct {
	Name    string `json:"name"`
	Host    string `json:"host,omitempty"` // in a cluster that was started with --hosts
	PID     int    `json:"pid"`            // on its host; 0 unless it is known to run
	Running bool   `json:"running"`        // also while it is paused
	Paused  bool   `json:"paused"`
	// Restarting says that it has died, and will be started again. Unknown says that its host cannot be asked.
	Restarting bool     `json:"restarting,omitempty"`
	Unknown    bool     `json:"unknown,omitempty"`
	Role       string   `json:"role,omitempty"`   // of one of several masters, if it answers
	Behind     uint64   `json:"behind,omitempty"` // the changes that it lacks, in that role
	Address    string   `json:"address"`
	Metrics    string   `json:"metrics,omitempty"` // a URL
	Log        string   `json:"log,omitempty"`
	Dirs       []string `json:"dirs"`
	// Dashboard is the link to the dashboard of one of several local JobTrackers.
	Dashboard string `json:"dashboard,omitempty"`
}

// Status describes the daemons of a local cluster, or else its masters.
func (c *Cluster) Status(ctx context.Context) (Status, error) {
	defer c.hangUp()
	c.look(ctx)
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
		maps.Copy(roles, found.Roles)
		maps.Copy(lag, found.Lag)
		if found.NoLeader != nil && len(found.Roles) > 0 {
			status.Problems = append(status.Problems, fmt.Sprintf("no %s leads: %v", kind, found.NoLeader))
		}
	}
	if c.Local != nil {
		processes, problems := c.processes()
		for _, process := range processes {
			process.Role, process.Behind = roles[process.Address], lag[process.Address]
			status.Processes = append(status.Processes, process)
		}
		status.Problems = append(status.Problems, problems...)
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

// processes describes the daemons that this directory runs or, as its launcher, has just looked at.
func (c *Cluster) processes() (all []ProcessStatus, problems []string) {
	for _, d := range c.daemons() {
		if c.isOwn(d) || c.isLauncher() {
			all = append(all, c.statusOf(d))
		}
		if trouble := c.restartTrouble(d); trouble != "" {
			problems = append(problems, trouble)
		}
	}
	if err := c.checkVersions(); err != nil {
		problems = append(problems, err.Error())
	}
	for _, host := range c.Local.Hosts {
		if l := c.links[host.Number]; l != nil && l.failure != nil {
			problems = append(problems, l.failure.Error())
		} else if l != nil {
			problems = append(problems, l.last.Problems...)
		}
	}
	return all, problems
}

func (c *Cluster) statusOf(d daemon) ProcessStatus {
	status := ProcessStatus{Name: d.name, Address: d.address}
	if d.host != 0 {
		status.Host = d.label
	}
	if l := c.links[d.host]; !c.isOwn(d) {
		status.Unknown, status.Dirs = l == nil || l.failure != nil, []string{}
		for i := 0; !status.Unknown && i < len(l.last.Processes); i++ {
			if l.last.Processes[i].Name == d.name {
				return l.last.Processes[i]
			}
		}
		return status
	}
	status.Metrics, status.Log = "http://"+d.metrics+"/metrics", c.logFile(d)
	if record := c.record(d); record.alive() {
		status.PID, status.Running, status.Paused = record.PID, true, record.paused()
	} else {
		status.Restarting = record.Agent.alive()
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
