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
	SocketTimeout = define("dfs.client.socket-timeout", duration(time.Millisecond, time.Millisecond), "10s",
		"silence after which a replica is given up", "dfs.socket.timeout")
	HedgeThreshold = define("dfs.client.hedged.read.threshold.millis",
		duration(time.Millisecond, time.Millisecond), "500ms",
		"silence after which a second replica is asked as well")
	ShortCircuit = define("dfs.client.read.shortcircuit", boolean, "true",
		"read a replica on the reader's own host from its file, and not through its datanode")
	AcquireFailures = define("dfs.client.max.block.acquire.failures", atLeast(1), "3",
		"rounds over all replicas before a read fails")
	RetryWindow = define("dfs.client.retry.window.base", duration(time.Millisecond, 0), "1s",
		"wait after the first failed round over the replicas; each later wait is longer by as much")
	NameNodeWait = define("mrmini.namenode.wait", duration(time.Millisecond, time.Millisecond), "30s",
		"how long a call waits for a NameNode that is down or in safe mode")
)

// Settings of the NameNode and the datanodes.
var (
	DatanodeExpiry = define("mrmini.datanode.expiry.interval", duration(time.Millisecond, 100*time.Millisecond), "30s",
		"silence after which a datanode's blocks are copied elsewhere")
	SafeModeLimit = define("mrmini.namenode.safemode.limit", duration(time.Millisecond, 0), "10s",
		"how long a restarted NameNode waits for blocks that no datanode has reported")
	UploadLease = define("mrmini.namenode.lease", duration(time.Millisecond, 100*time.Millisecond), "60s",
		"silence after which a writer is taken for dead, and its blocks are deleted")
	CopyStreams = define("dfs.max-repl-streams", count(1, 64), "2",
		"blocks that one datanode copies at a time while the store heals", "dfs.namenode.replication.max-streams")
	ScanPeriod = define("dfs.datanode.scan.period.hours", duration(time.Hour, 0), "504",
		"time in which the background scan verifies every replica once; 0 means the default")
)
