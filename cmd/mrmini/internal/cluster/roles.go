package cluster

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/masterpb"
)

// The roles of one of several masters. One that does not answer has none.
const (
	Leader  = "leader"
	Standby = "standby"
	// Behind is a master that votes, and lacks changes: alone with the leader, it would
	// hold up every new one.
	Behind = "behind"
	// Joining is a master that is being filled, and does not count yet.
	Joining = "joining"
)

// catchUpTime is how long a standby may take over a change before it is called behind.
const catchUpTime = 500 * time.Millisecond

// A survey is how the several masters of a kind stand. That of a lone one is empty.
type survey struct {
	roles    map[string]string // by address
	lag      map[string]uint64 // the changes that each lacks
	noLeader error             // why none leads
}

// survey does not wait for masters that are paused.
func (c *Cluster) survey(ctx context.Context, key *rpc.Key, kind role) (survey, error) {
	if !rpc.IsSeveral(c.addressOf(kind)) {
		return survey{}, nil
	}
	masters, err := key.WatchMasters(c.addressOf(kind))
	if err != nil {
		return survey{}, err
	}
	defer masters.Close()
	ask := func() []*masterpb.Status {
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		return masters.AskAll(ctx, c.asleep(kind)...)
	}
	statuses := ask()
	latest := rpc.LatestEntry(statuses)
	lags := func(status *masterpb.Status) bool { return status.GetGroup() != "" && status.LastEntry < latest }
	for began := time.Now(); slices.ContainsFunc(statuses, lags) && time.Since(began) < catchUpTime; statuses = ask() {
		if err := sleep.For(ctx, catchUpTime/10); err != nil {
			return survey{}, err
		}
	}

	found := survey{roles: map[string]string{}, lag: map[string]uint64{}}
	for i, status := range statuses {
		if status == nil {
			continue
		}
		address := masters.Addresses()[i]
		found.roles[address] = roleAmong(statuses, i)
		if found.roles[address] == Standby && lags(status) {
			found.roles[address], found.lag[address] = Behind, latest-status.LastEntry
		}
	}
	if rpc.Leader(statuses) < 0 {
		found.noLeader = masters.WhyNoLeader(statuses)
	}
	return found, nil
}

// roleAmong calls a master a standby only once all that vote know that it does. From
// then on the leader may be lost.
func roleAmong(statuses []*masterpb.Status, i int) string {
	if i == rpc.Leader(statuses) {
		return Leader
	}
	for j, other := range statuses {
		counts := j == i || slices.Contains(other.GetVoters(), other.GetId())
		if counts && !slices.Contains(other.GetVoters(), statuses[i].Id) {
			return Joining
		}
	}
	return Standby
}

// unjoined describes what keeps the awaited masters of a kind from having a leader
// and their votes. With most of them down or paused, that cannot be waited for, and
// neither can anything else that needs a leader.
func (c *Cluster) unjoined(ctx context.Context, key *rpc.Key, awaited []daemon, kind role) (string, error) {
	found, err := c.survey(ctx, key, kind)
	switch {
	case found.roles == nil || !c.hasMajority(kind):
		return "", err
	case errors.Is(found.noLeader, rpc.ErrMajorityLost):
		return "", fmt.Errorf("no %s can lead: %w. Their directories are in %s", kind, found.noLeader, c.DataDir())
	case found.noLeader != nil:
		return fmt.Sprintf("the %ss to elect a leader (%v; their logs are in %s)",
			kind, found.noLeader, filepath.Join(c.Dir, logDir)), nil
	}
	for _, d := range awaited {
		if role := found.roles[d.address]; d.role == kind && role != Leader && role != Standby {
			return fmt.Sprintf("%s to be filled by the others (its log is %s)", d.name, c.logFile(d)), nil
		}
	}
	return "", nil
}
