package main

import (
	"cmp"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/internal/base/rungroup"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/workerproc"
	"github.com/mrmini/mrmini/jobtracker"
	"github.com/mrmini/mrmini/tasktracker"
)

func newJobTrackerCommand() *cobra.Command {
	var d daemonSetup
	var dir, dashboard string
	start := func() (*rungroup.Group, error) {
		c := d.cluster
		listen, err := d.MasterAddress("--listen", d.listen, c.JobTracker)
		dashboardListen, dashboardErr := d.MasterAddress("--dashboard-listen", dashboard, c.Dashboard)
		if err := cmp.Or(err, dashboardErr); err != nil {
			return nil, err
		}
		return jobtracker.Start(jobtracker.Config{
			Dir: cmp.Or(dir, c.DataDir(d.Name)), KeyFile: c.KeyFile(),
			Listen: listen, Masters: c.JobTracker, NameNode: c.NameNode,
			DashboardListen: dashboardListen, DashboardToken: c.Token, Dashboards: c.Dashboard,
			Settings: d.Settings, Logger: d.Log, Metrics: d.Metrics,
		})
	}
	cmd := d.command("jobtracker", "the JobTracker", "--dir /var/lib/mrmini/jobtracker", "the cluster's JobTracker address", start)
	cmd.Flags().StringVar(&dir, "dir", "",
		"the `DIR` of its journal and of shipped files (default: in the cluster's directory)")
	cmd.Flags().StringVar(&dashboard, "dashboard-listen", "",
		"the `HOST:PORT` of the dashboard (default: the cluster's dashboard address)")
	return cmd
}

func newTaskTrackerCommand() *cobra.Command {
	var d daemonSetup
	var mapSlots, reduceSlots uint16
	start := func() (*rungroup.Group, error) {
		c := d.cluster
		if len(config.LocalDirs.Get(d.Settings)) == 0 {
			d.Settings[config.LocalDirs.Name] = c.DataDir("tasktracker", d.Name)
		}
		tracker, err := tasktracker.Start(tasktracker.Config{
			Name: d.Name, Host: d.host, KeyFile: c.KeyFile(),
			Listen: d.listen, Advertise: d.advertise, JobTracker: c.JobTracker, NameNode: c.NameNode,
			MapSlots: int(mapSlots), ReduceSlots: int(reduceSlots), Worker: workerproc.Launcher(),
			Settings: d.Settings, Logger: d.Log, Metrics: d.Metrics,
		})
		if err != nil {
			return nil, err
		}
		return tracker.Group, nil
	}
	cmd := d.nodeCommand("tasktracker", "a TaskTracker", "--listen node1:8060 -D mapred.local.dir=/disk1/mr,/disk2/mr", start)
	cores := uint16(runtime.GOMAXPROCS(0))
	cmd.Flags().Uint16Var(&mapSlots, "map-slots", cores, "runs up to `N` maps at once")
	cmd.Flags().Uint16Var(&reduceSlots, "reduce-slots", cores, "runs up to `N` reduces at once")
	return cmd
}
