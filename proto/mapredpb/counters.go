package mapredpb

import "strings"

// The groups of the counters that the runtime keeps.
const (
	FrameworkGroup  = "Map-Reduce Framework"
	FileSystemGroup = "FileSystemCounters"
	JobGroup        = "Job Counters"
)

// Group returns the name of the group that the counter belongs to.
func (c StandardCounter) Group() string {
	if strings.HasSuffix(c.String(), "_BYTES_READ") || strings.HasSuffix(c.String(), "_BYTES_WRITTEN") {
		return FileSystemGroup
	}
	return FrameworkGroup
}

// Get returns the value of a standard counter. x may be nil.
func (x *Counters) Get(c StandardCounter) int64 {
	if int(c) >= len(x.GetStandard()) {
		return 0
	}
	return x.Standard[c]
}

// Add adds n to a standard counter.
func (x *Counters) Add(c StandardCounter, n int64) {
	for int(c) >= len(x.Standard) {
		x.Standard = append(x.Standard, 0)
	}
	x.Standard[c] += n
}
