package engine

import (
	"syscall"
	"time"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// mostGrowth is how far a worker's peak memory may rise before it takes no more
// attempts. The kernel never lowers a peak, so this bounds how far a later attempt's
// is overstated, as well as what an idle worker holds. Beside an attempt that needs
// more, a process's start costs little.
const mostGrowth = 32 << 20

// A usage is what this process and its ended children have used.
type usage struct {
	cpu  time.Duration
	peak int64 // the bytes of the largest of them
}

func currentUsage() (total usage) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var used syscall.Rusage
		if syscall.Getrusage(who, &used) == nil {
			total.cpu += time.Duration(used.Utime.Nano() + used.Stime.Nano())
			total.peak = max(total.peak, used.Maxrss*maxrssUnit)
		}
	}
	return total
}

// A usageMeter shares out a process's usage among its attempts.
type usageMeter struct {
	firstPeak int64
	counted   usage
}

func newUsageMeter() *usageMeter { return &usageMeter{firstPeak: currentUsage().peak} }

// addTo counts the CPU time since the last result, and the peak memory.
func (m *usageMeter) addTo(result *pb.Result) {
	if result.Counters == nil {
		result.Counters = &pb.Counters{}
	}
	now := currentUsage()
	result.Counters.Add(pb.StandardCounter_CPU_MILLISECONDS, now.cpu.Milliseconds()-m.counted.cpu.Milliseconds())
	result.Counters.Add(pb.StandardCounter_PHYSICAL_MEMORY_BYTES, now.peak)
	m.counted = now
}

func (m *usageMeter) hasGrown() bool { return m.counted.peak-m.firstPeak > mostGrowth }
