package config

// Limits that are not settings.
const (
	MaxTasks        = 1_000_000
	MaxEachFiles    = 500_000 // the input of "mrmini each"
	MaxReducers     = 10_000
	MaxShufflePairs = 100_000_000 // maps times reducers
	MaxCounters     = 1_000       // a job's own
	MaxShippedBytes = 1 << 30
	// MaxSpecBytes leaves room in a message for a split and a result beside the
	// job's description.
	MaxSpecBytes = 48 << 20
)

// anySize is the upper bound of sizes that need none.
const anySize = 1 << 60
