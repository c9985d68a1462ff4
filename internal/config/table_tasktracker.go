package config

import "time"

// Settings of a TaskTracker.
var (
	LocalDirs = define("mapred.local.dir", list, "",
		"directories for map output, spills and task logs", "mapreduce.cluster.local.dir")
	HostsDir = define("mrmini.hosts.dir", text, "",
		"with --hosts or --slurm, where each host keeps the binary and its data; by default in its state directory")
	LocalDirPolicy = define("mrmini.local.dir.policy", oneOf("round-robin", "least-used"), "round-robin",
		"how new files are spread over the local directories")
	LocalDirMinSpace = define("mapred.local.dir.minspacestart", size(1, 0, anySize), "256MiB",
		"a directory with less free space takes no new files", "mapreduce.tasktracker.local.dir.minspacestart")
	LocalDirCheckInterval = define("mapred.disk.healthChecker.interval",
		duration(time.Millisecond, 10*time.Millisecond), "2s",
		"time between checks of each local directory")
	LocalDirTimeout = define("mrmini.local.dir.timeout", duration(time.Millisecond, 10*time.Millisecond), "30s",
		"a local directory whose check takes longer has failed")
	FileCacheSize = define("local.cache.size", size(1, 0, anySize), "2GiB",
		"most bytes of shipped files cached in each local directory", "mapreduce.tasktracker.cache.local.size")
	HealthScript = define("mapred.healthChecker.script.path", text, "",
		"node health script; a line that starts with ERROR blacklists the tracker",
		"mapreduce.tasktracker.healthchecker.script.path")
	HealthScriptArgs = define("mapred.healthChecker.script.args", list, "",
		"arguments of the health script", "mapreduce.tasktracker.healthchecker.script.args")
	HealthInterval = define("mapred.healthChecker.interval", interval, "60s",
		"time between runs of the health script", "mapreduce.tasktracker.healthchecker.interval")
	HealthTimeout = define("mapred.healthChecker.script.timeout", interval, "60s",
		"a health script that runs longer blacklists the tracker", "mapreduce.tasktracker.healthchecker.script.timeout")
	LogRetention = define("mapred.userlog.retain.hours", duration(time.Hour, 0), "24",
		"how long task logs are kept after their job ends", "mapreduce.job.userlog.retain.hours")
	LogLimit = define("mapred.userlog.limit.kb", size(1<<10, 0, anySize), "2048",
		"a task log over this size keeps its head and tail; 0 is no limit", "mapreduce.task.userlog.limit.kb")
)
