package main

import (
	"cmp"
	"runtime"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/daemon"
	"github.com/mrmini/mrmini/internal/base/rungroup"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/workerproc"
	"github.com/mrmini/mrmini/jobtracker"
	"github.com/mrmini/mrmini/tasktracker"
)

func newJobTrackerCommand() *cobra.Command {
	var flags daemonFlags
	var dir, dashboard string
	cmd := &cobra.Command{
		Use:     "jobtracker",
		Short:   "Run the JobTracker in the foreground",
		Example: "  mrmini jobtracker --cluster /etc/mrmini --dir /var/lib/mrmini/jobtracker",
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, cfg, err := flags.open(cmd, "jobtracker")
			if err != nil {
				return err
			}
			listen, err := ownAddress("listen", flags.listen, c.JobTracker)
			if err != nil {
				return err
			}
			dashboardListen, err := ownAddress("dashboard-listen", dashboard, c.Dashboard)
			if err != nil {
				return err
			}
			cfg.Listens = map[string]string{"--listen": listen, "--dashboard-listen": dashboardListen}
			start := func(log hclog.Logger, metrics prometheus.Registerer) (*rungroup.Group, error) {
				return jobtracker.Start(jobtracker.Config{
					Dir: cmp.Or(dir, c.DataDir(cfg.Name)), KeyFile: c.KeyFile(),
					Listen: listen, Masters: c.JobTracker, NameNode: c.NameNode,
					DashboardListen: dashboardListen, DashboardToken: c.Token, Dashboards: c.Dashboard,
					Settings: cfg.Settings, Logger: log, Metrics: metrics,
				})
			}
			return daemon.Run(cmd.Context(), cfg, start)
		},
	}
	flags.declare(cmd, "the `HOST:PORT` to listen on (default: the cluster's JobTracker address)")
	cmd.Flags().StringVar(&dir, "dir", "",
		"the `DIR` of its journal and of shipped files (default: in the cluster's directory)")
	cmd.Flags().StringVar(&dashboard, "dashboard-listen", "",
		"the `HOST:PORT` of the dashboard (default: the cluster's dashboard address)")
	return cmd
}

func newTaskTrackerCommand() *cobra.Command {
	var flags nodeFlags
	var mapSlots, reduceSlots uint16
	cmd := &cobra.Command{
		Use:   "tasktracker",
		Short: "Run a TaskTracker in the foreground",
		Example: "  mrmini tasktracker --cluster /etc/mrmini --listen node1:8060 " +
			"-D mapred.local.dir=/disk1/mr,/disk2/mr",
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, cfg, err := flags.open(cmd)
			if err != nil {
				return err
			}
			if len(config.LocalDirs.Get(cfg.Settings)) == 0 {
				cfg.Settings[config.LocalDirs.Name] = c.DataDir("tasktracker", flags.name)
			}
			start := func(log hclog.Logger, metrics prometheus.Registerer) (*rungroup.Group, error) {
				tracker, err := tasktracker.Start(tasktracker.Config{
					Name: flags.name, Host: flags.host, KeyFile: c.KeyFile(),
					Listen: flags.listen, Advertise: flags.advertise, JobTracker: c.JobTracker, NameNode: c.NameNode,
					MapSlots: int(mapSlots), ReduceSlots: int(reduceSlots), Worker: workerproc.Launcher(),
					Settings: cfg.Settings, Logger: log, Metrics: metrics,
				})
				if err != nil {
					return nil, err
				}
				return tracker.Group, nil
			}
			return daemon.Run(cmd.Context(), cfg, start)
		},
	}
	flags.declare(cmd)
	cores := uint16(runtime.GOMAXPROCS(0))
	cmd.Flags().Uint16Var(&mapSlots, "map-slots", cores, "runs up to `N` maps at once")
	cmd.Flags().Uint16Var(&reduceSlots, "reduce-slots", cores, "runs up to `N` reduces at once")
	return cmd
}
