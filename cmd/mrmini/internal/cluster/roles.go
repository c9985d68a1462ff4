package cluster

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/mrmini/mrmini/internal/clusterstate"
	"github.com/mrmini/mrmini/internal/rpc"
)

// survey finds how the several masters of a kind stand. It does not wait for those that are paused.
func (c *Cluster) survey(ctx context.Context, key *rpc.Key, kind role) (clusterstate.Masters, error) {
	return clusterstate.SurveyMasters(ctx, key, c.addressOf(kind), c.asleep(kind)...)
}

// unjoined describes what keeps the awaited masters of a kind from having a leader
// and their votes. With most of them down or paused, that cannot be waited for, and
// neither can anything else that needs a leader.
func (c *Cluster) unjoined(ctx context.Context, key *rpc.Key, awaited []daemon, kind role) (string, error) {
	found, err := c.survey(ctx, key, kind)
	switch {
	case found.Roles == nil || !c.hasMajority(kind):
		return "", err
	case errors.Is(found.NoLeader, rpc.ErrMajorityLost):
		return "", fmt.Errorf("no %s can lead: %w. Their directories are in %s", kind, found.NoLeader, c.DataDir())
	case found.NoLeader != nil:
		return fmt.Sprintf("the %ss to elect a leader (%v; their logs are in %s)",
			kind, found.NoLeader, filepath.Join(c.Dir, logDir)), nil
	}
	for _, d := range awaited {
		if role := found.Roles[d.address]; d.role == kind && role != clusterstate.Leader && role != clusterstate.Standby {
			return fmt.Sprintf("%s to be filled by the others (its log is %s)", d.name, c.logFile(d)), nil
		}
	}
	return "", nil
}
