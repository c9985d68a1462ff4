package cluster

import (
	"context"
	"path/filepath"

	"github.com/mrmini/mrmini/internal/rpc"
)

// Status is what "cluster status --json" prints.
type Status struct {
	Dir       string          `json:"dir"`
	Dashboard string          `json:"dashboard"`
	Processes []ProcessStatus `json:"processes"`
}

// ProcessStatus describes one daemon.
type ProcessStatus struct {
	Name    string   `json:"name"`
	PID     int      `json:"pid"`     // 0 unless it runs on this machine
	Running bool     `json:"running"` // also while it is paused
	Paused  bool     `json:"paused"`
	Address string   `json:"address"`
	Metrics string   `json:"metrics,omitempty"` // a URL
	Log     string   `json:"log,omitempty"`
	Dirs    []string `json:"dirs"`
}

// Status describes the daemons of a local cluster, or else its masters.
func (c *Cluster) Status(ctx context.Context) (Status, error) {
	status := Status{Dir: c.Dir, Dashboard: c.DashboardURL("")}
	if c.Local != nil {
		for _, d := range c.daemons() {
			status.Processes = append(status.Processes, c.statusOf(d))
		}
		return status, nil
	}

	key, err := rpc.LoadKey(c.KeyFile())
	if err != nil {
		return Status{}, err
	}
	for _, master := range []ProcessStatus{{Name: "jobtracker", Address: c.JobTracker}, {Name: "namenode", Address: c.NameNode}} {
		if master.Address != "" {
			master.Running, master.Dirs = key.Probe(ctx, master.Address) == nil, []string{}
			status.Processes = append(status.Processes, master)
		}
	}
	return status, nil
}

func (c *Cluster) statusOf(d daemon) ProcessStatus {
	status := ProcessStatus{Name: d.name, Address: d.address, Metrics: "http://" + d.metrics + "/metrics", Log: c.logFile(d)}
	if info, ok := c.process(d).info(); ok {
		status.PID, status.Running, status.Paused = info.PID, true, info.stopped
	}
	for _, dir := range d.dirs {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(c.Dir, dir)
		}
		status.Dirs = append(status.Dirs, dir)
	}
	return status
}
