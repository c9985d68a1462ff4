package jobcmd

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobspec"
	"github.com/mrmini/mrmini/internal/base/proc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// describeTrackers tells a job which environments its tasks would inherit. A tracker
// sends its own nowhere, since it may hold secrets. So it is known only for the daemons
// of a local cluster, from the kernel.
func (t *Target) describeTrackers(trackers []*pb.TrackerStatus, job *jobspec.Job) {
	pids := t.Cluster.TrackerPIDs()
	for _, address := range slices.Sorted(maps.Keys(pids)) {
		if pids[address] == 0 {
			continue
		}
		env, err := proc.Environment(pids[address])
		if err != nil {
			job.UnseenTrackers = fmt.Sprintf("the environment of the tracker at %s cannot be read: %v", address, err)
			continue
		}
		job.TrackerEnvs = append(job.TrackerEnvs, env)
	}
	if len(job.TrackerEnvs) == 0 && job.UnseenTrackers == "" {
		job.UnseenTrackers = "no tracker runs whose programs and environment can be seen from here"
	}
	for _, tracker := range trackers {
		if _, isLocal := pids[tracker.Address]; !isLocal && tracker.State != "lost" && tracker.State != "excluded" {
			job.UnseenTrackers = "the programs and environment of the tracker " + tracker.Name + " cannot be seen from here"
		}
	}
}
