package jobcmd

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/fingerprint"
	"github.com/mrmini/mrmini/internal/base/proc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// describeTrackers says which environments tasks would inherit. A tracker
// sends its own nowhere, since it may hold secrets. So it is known only for the daemons
// of a local cluster, from the kernel.
func (t *Target) describeTrackers(trackers []*pb.TrackerStatus) (seen fingerprint.Trackers) {
	pids := t.Cluster.TrackerPIDs()
	for _, address := range slices.Sorted(maps.Keys(pids)) {
		if pids[address] == 0 {
			continue
		}
		env, err := proc.Environment(pids[address])
		if err != nil {
			seen.Unseen = fmt.Sprintf("the environment of the tracker at %s cannot be read: %v", address, err)
			continue
		}
		seen.Envs = append(seen.Envs, env)
	}
	if len(seen.Envs) == 0 && seen.Unseen == "" {
		seen.Unseen = "no tracker runs whose programs and environment can be seen from here"
	}
	for _, tracker := range trackers {
		if _, isLocal := pids[tracker.Address]; !isLocal && tracker.State != "lost" && tracker.State != "excluded" {
			seen.Unseen = "the programs and environment of the tracker " + tracker.Name + " cannot be seen from here"
		}
	}
	return seen
}
