package config

import "time"

// Limits of hdfsmini.
const (
	MaxPathBytes   = 4096
	MaxFileBlocks  = 250_000
	MaxReplication = 512
	MinBlockSize   = 512
	MaxBlockSize   = 4 << 30
)

// Settings of hdfsmini's clients.
var (
	Replication = define("dfs.replication", count(1, MaxReplication), "3",
		"replicas of each block of a new file, capped by the number of datanodes")
	BlockSize = define("dfs.block.size", size(1, MinBlockSize, MaxBlockSize), "128MiB",
		"size of the blocks of a new file", "dfs.blocksize")
	SocketTimeout = define("dfs.client.socket-timeout", interval, "10s",
		"silence after which a replica is given up", "dfs.socket.timeout")
	HedgeThreshold = define("dfs.client.hedged.read.threshold.millis", interval, "500ms",
		"silence after which a second replica is asked as well")
	ShortCircuit = define("dfs.client.read.shortcircuit", boolean, "true",
		"read a replica on this host from its file, not through its datanode")
	AcquireFailures = define("dfs.client.max.block.acquire.failures", atLeast(1), "3",
		"rounds over all replicas before a read fails")
	RetryWindow = define("dfs.client.retry.window.base", delay, "1s",
		"wait after a failed round over the replicas, times the number of rounds")
	NameNodeWait = define("mrmini.namenode.wait", interval, "30s",
		"how long a call waits for a NameNode that is down or in safe mode")
)

// Settings of the NameNode and the datanodes.
var (
	DatanodeExpiry = define("mrmini.datanode.expiry.interval", duration(time.Millisecond, 100*time.Millisecond), "30s",
		"silence after which a datanode's blocks are copied elsewhere")
	SafeModeLimit = define("mrmini.namenode.safemode.limit", delay, "10s",
		"how long a restarted NameNode waits for unreported blocks")
	UploadLease = define("mrmini.namenode.lease", duration(time.Millisecond, 100*time.Millisecond), "60s",
		"silence after which an unfinished file's blocks are deleted")
	CopyStreams = define("dfs.max-repl-streams", count(1, 64), "2",
		"blocks that a datanode re-replicates at once", "dfs.namenode.replication.max-streams")
	ScanPeriod = define("dfs.datanode.scan.period.hours", duration(time.Hour, 0), "504",
		"time for the background scan to verify every replica; 0 means the default")
)
