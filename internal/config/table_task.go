package config

// Settings of a job that decide how its attempts run.
var (
	SortMemory = define("io.sort.mb", size(1<<20, 1<<20, 4<<30), "256",
		"a task's buffer memory, map or reduce", "mapreduce.task.io.sort.mb")
	ShuffleStall = define("mrmini.shuffle.stall", interval, "5s",
		"silence after which a fetch of map output is reported")
	CompressMapOutput = define("mapred.compress.map.output", boolean, "",
		"compress map output and spills; unset, it is on from 4 GiB of input", "mapreduce.map.output.compress")
	SkipMapRecords = define("mapred.skip.map.max.skip.records", atLeast(0), "0",
		"above 0, bad map records are found one by one and skipped", "mapreduce.map.skip.maxrecords")
	SkipReduceGroups = define("mapred.skip.reduce.max.skip.groups", atLeast(0), "0",
		"above 0, bad reduce key groups are found one by one and skipped", "mapreduce.reduce.skip.maxgroups")
	SkipFiles = define("mrmini.skip.files", atLeast(0), "0",
		"most files to leave out that are damaged or, with --format file, crash the program")
	Stateless = define("mrmini.skip.stateless", boolean, "false",
		"the program's work on a record does not depend on earlier ones, so skipping is faster")
	ExplainLimit = define("mrmini.explain.limit", delay, "15s",
		"how long a failed last attempt may search for the first bad record; 0 is off")
)
