package config

import "time"

// Settings of the JobTracker.
var (
	HeartbeatInterval = define("mrmini.heartbeat.interval", duration(time.Millisecond, 10*time.Millisecond), "500ms",
		"time between heartbeats; a tracker keeps to the JobTracker's if that is shorter, "+
			"and is suspect when it misses four")
	TrackerExpiry = define("mapred.tasktracker.expiry.interval",
		duration(time.Millisecond, 100*time.Millisecond), "10s",
		"silence after which a tracker is lost", "mapreduce.jobtracker.expire.trackers.interval")
	RestartRecover = define("mapred.jobtracker.restart.recover", boolean, "true",
		"resume running jobs at start; otherwise they are killed", "mapreduce.jobtracker.restart.recover")
	HistoryRetention = define("mrmini.history.retain", duration(time.Hour, time.Second), "720h",
		"how long an ended job stays in the history")
	HistoryJobs = define("mrmini.history.jobs", atLeast(1), "1000",
		"most ended jobs in the history", "mapred.jobtracker.completeuserjobs.maximum")
	HostsFile = define("mapred.hosts", text, "",
		"file of the host labels or tracker names that may work; none or empty allows all",
		"mapreduce.jobtracker.hosts.filename")
	ExcludeFile = define("mapred.hosts.exclude", text, "",
		"file of the host labels or tracker names that may not work", "mapreduce.jobtracker.hosts.exclude.filename")
	FaultWindow = define("mapred.jobtracker.blacklist.fault-timeout-window",
		duration(time.Minute, time.Millisecond), "3h",
		"how long a fault counts toward the graylist")
	GraylistFaults = define("mapred.max.tracker.blacklists", atLeast(1), "4",
		"faults in the window that make a tracker a graylist candidate",
		"mapreduce.jobtracker.tasktracker.maxblacklists")
	GraylistThreshold = define("mapred.cluster.average.blacklist.threshold", decimal(1000), "0.5",
		"a candidate is graylisted above (1 + this) times the average number of faults",
		"mapreduce.jobtracker.blacklist.average.threshold")
)

// Settings of a job that decide how it is scheduled.
var (
	Reducers = define("mapred.reduce.tasks", count(0, MaxReducers), "",
		"reducers, 0 for map-only; by default 1 for a script reducer, else one per 256 MiB",
		"mapreduce.job.reduces")
	TrackerFailures = define("mapred.max.tracker.failures", atLeast(1), "4",
		"failures of one job on a tracker that bar it from that job", "mapreduce.job.maxtaskfailures.per.tracker")
	MapAttempts = define("mapred.map.max.attempts", atLeast(1), "4",
		"failed attempts that fail a map", "mapreduce.map.maxattempts")
	ReduceAttempts = define("mapred.reduce.max.attempts", atLeast(1), "4",
		"failed attempts that fail a reduce", "mapreduce.reduce.maxattempts")
	Tries = define("mrmini.tries", atLeast(1), "",
		"attempts for a task, and failures in a row that make a record or file bad")
	RetryDelay = define("mrmini.retry.delay", seconds, "0",
		"the pause before a retry, doubled each time")
	MapFailuresPercent = define("mapred.max.map.failures.percent", count(0, 100), "0",
		"percentage of failed maps that a job tolerates, and lists", "mapreduce.map.failures.maxpercent")
	ReduceFailuresPercent = define("mapred.max.reduce.failures.percent", count(0, 100), "0",
		"percentage of failed reduces that a job tolerates, and lists", "mapreduce.reduce.failures.maxpercent")
	TaskTimeout = define("mapreduce.task.timeout", delay, "10m",
		"no progress for this long fails the attempt; 0 is off", "mapred.task.timeout")
	TaskTimeoutCheck = define("mapreduce.task.timeout.check-interval-ms", interval, "1s",
		"how often attempts are checked for the timeout")
	MapSpeculation = define("mapred.map.tasks.speculative.execution", boolean, "true",
		"back up slow maps on another tracker", "mapreduce.map.speculative")
	ReduceSpeculation = define("mapred.reduce.tasks.speculative.execution", boolean, "true",
		"back up slow reduces on another tracker", "mapreduce.reduce.speculative")
	Slowstart = define("mapred.reduce.slowstart.completed.maps", decimal(1), "0.05",
		"share of the maps that finish before reducers start", "mapreduce.job.reduce.slowstart.completedmaps")
	SkipBudget = define("mrmini.skip.budget", atLeast(0), "1000",
		"most records and groups that a job's winning attempts may skip")
	Resume = define("mrmini.resume", boolean, "false",
		"continue a job that failed, was killed or was interrupted, if nothing has changed")
	ResumeRetention = define("mrmini.resume.retain", duration(time.Hour, 0), "168h",
		"how long a job that failed or was killed keeps its finished work for --resume")
	TrustUnseen = define("mrmini.trust.unseen", boolean, "false",
		"let --if-changed and --resume take what they cannot see to be unchanged")
	TrustPaths = define("mrmini.trust.paths", list, "",
		"files and directories, such as logs, that --if-changed and --resume do not compare")
)

// RecordBudget returns how many records and groups a job may skip.
func RecordBudget(settings Settings) int {
	if SkipMapRecords.Get(settings) == 0 && SkipReduceGroups.Get(settings) == 0 {
		return 0
	}
	return SkipBudget.Get(settings)
}
