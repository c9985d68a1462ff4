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

// mayStay reports whether the process may run another attempt after this one succeeds.
//
// That is only for script and built-in jobs, whose workers hold no code of the
// user's. A Go job's global variables would carry over from one task to the next, and
// its output would depend on which tasks had met in a process.
func mayStay(assignment *pb.Assignment) bool {
	return !assignment.Replay && assignment.Launch.Job.Spec.GetProgram().GetBinary() == nil
}

// currentUsage returns the CPU time of this process and its ended children, in
// milliseconds, and the bytes of the largest of them.
func currentUsage() (cpu, peak int64) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var used syscall.Rusage
		if syscall.Getrusage(who, &used) == nil {
			cpu += used.Utime.Nano() + used.Stime.Nano()
			peak = max(peak, used.Maxrss*maxrssUnit)
		}
	}
	return time.Duration(cpu).Milliseconds(), peak
}
