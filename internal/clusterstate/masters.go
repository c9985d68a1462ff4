// Package clusterstate works out how a cluster's masters and hosts stand, for the command
// line and the dashboard alike.
package clusterstate

import (
	"context"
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

const (
	// answerTime is how long a master may take to answer before it is taken for down.
	answerTime = 2 * time.Second
	// catchUpTime is how long a standby may take over a change before it is called behind.
	catchUpTime = 500 * time.Millisecond
)

// Masters is how the several masters of a kind stand. The maps are by address, and lack
// those that do not answer.
type Masters struct {
	Roles     map[string]string
	Lag       map[string]uint64 // the changes that each lacks
	Instances map[string]string // see masterpb.Status
	NoLeader  error             // why none leads
}

// SurveyMasters asks the masters at a list of addresses, but for those that are skipped.
// It finds nothing for a lone master.
func SurveyMasters(ctx context.Context, key *rpc.Key, list string, skipped ...string) (Masters, error) {
	if !rpc.IsSeveral(list) {
		return Masters{}, nil
	}
	masters, err := key.WatchMasters(list)
	if err != nil {
		return Masters{}, err
	}
	defer masters.Close()
	ask := func() []*masterpb.Status {
		ctx, cancel := context.WithTimeout(ctx, answerTime)
		defer cancel()
		return masters.AskAll(ctx, skipped...)
	}
	statuses := ask()
	latest := rpc.LatestEntry(statuses)
	lags := func(status *masterpb.Status) bool { return status.GetGroup() != "" && status.LastEntry < latest }
	for began := time.Now(); slices.ContainsFunc(statuses, lags) && time.Since(began) < catchUpTime; statuses = ask() {
		if err := sleep.For(ctx, catchUpTime/10); err != nil {
			return Masters{}, err
		}
	}

	found := Masters{Roles: map[string]string{}, Lag: map[string]uint64{}, Instances: map[string]string{}}
	for i, status := range statuses {
		if status == nil {
			continue
		}
		address := masters.Addresses()[i]
		found.Roles[address], found.Instances[address] = roleAmong(statuses, i), status.Instance
		if found.Roles[address] == Standby && lags(status) {
			found.Roles[address], found.Lag[address] = Behind, latest-status.LastEntry
		}
	}
	if rpc.Leader(statuses) < 0 {
		found.NoLeader = masters.WhyNoLeader(statuses)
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
