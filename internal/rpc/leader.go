package rpc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/proto/masterpb"
)

const (
	// majorityWait is how long a caller waits for a leader while no majority works.
	majorityWait = 3 * time.Second
	// FailoverWait is how long a caller waits while one does. That allows for split votes, and
	// for a new leader that has much to load.
	FailoverWait = 15 * time.Second
	retryPause   = 100 * time.Millisecond
)

// Two of the reasons why no master leads.
var (
	errElecting = errors.New("the masters answer, but none leads yet; if this lasts, check that they can reach each other")
	// ErrMajorityLost does not pass by itself.
	ErrMajorityLost = errors.New("most of the masters have lost their data")
)

// Leader returns the index of the master that serves, or -1. A deposed one may not
// know it yet, so the latest term counts.
func Leader(statuses []*masterpb.Status) int {
	leader := -1
	for i, status := range statuses {
		if status.GetServing() && (leader < 0 || status.Term > statuses[leader].Term) {
			leader = i
		}
	}
	return leader
}

// LatestEntry returns the end of the log of the master that was elected last, up to
// which the others' should go. During an election it is 0.
func LatestEntry(statuses []*masterpb.Status) (latest uint64) {
	var term uint64
	for _, master := range statuses {
		if master.GetElected() && master.Term > term {
			term, latest = master.Term, master.LastEntry
		}
	}
	return latest
}

// AwaitLeader returns the leader's index. It waits out an election, and then says
// why there is no leader.
func (m *Masters) AwaitLeader(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, FailoverWait)
	defer cancel()
	noMajority, reason := time.AfterFunc(majorityWait, cancel), errElecting
	defer noMajority.Stop()
	for statuses := range m.Changes(ctx) {
		if leader := Leader(statuses); leader >= 0 {
			return leader, nil
		}
		hadMajority := errors.Is(reason, errElecting)
		if reason = m.WhyNoLeader(statuses); errors.Is(reason, errElecting) {
			noMajority.Stop()
		} else if hadMajority {
			noMajority.Reset(majorityWait)
		}
	}
	return 0, reason
}

// WhyNoLeader explains statuses among which none serves.
func (m *Masters) WhyNoLeader(statuses []*masterpb.Status) error {
	if survivor := loneSurvivor(statuses); survivor >= 0 {
		return fmt.Errorf("%w, and the one at %s may lack the latest changes. Restore a backup; or, to go on from its "+
			"copy, stop them all, remove `raft` from its directory, move the others' aside, and start them",
			ErrMajorityLost, m.addresses[survivor])
	}
	latest := LatestEntry(statuses)
	var unfit []string
	for i, master := range statuses {
		switch {
		case master == nil:
			unfit = append(unfit, m.addresses[i]+" does not answer")
		case master.Protocol != Protocol:
			unfit = append(unfit, m.addresses[i]+" runs another version of mrmini")
		case !isMember(master):
			unfit = append(unfit, m.addresses[i]+" has yet to join the others")
		case master.LastEntry < latest:
			unfit = append(unfit, fmt.Sprintf("%s is %s behind",
				m.addresses[i], printable.Count(int64(latest-master.LastEntry), "change")))
		case slices.ContainsFunc(statuses[:i], differsFrom(master)):
			unfit = append(unfit, m.addresses[i]+" and another have copies that differ, and no third agrees with either")
		}
	}
	if len(statuses)-len(unfit) > len(statuses)/2 {
		return errElecting
	}
	return fmt.Errorf("there is no majority of the %d masters, so nothing can change until there is: %s",
		len(statuses), strings.Join(unfit, ", "))
}

// isMember reports whether a master has a copy and, as far as it knows, a vote.
func isMember(master *masterpb.Status) bool {
	return master.GetGroup() != "" && slices.Contains(master.Voters, master.Id)
}

func differsFrom(master *masterpb.Status) func(*masterpb.Status) bool {
	return func(other *masterpb.Status) bool {
		return isMember(other) && other.LastChange == master.LastChange && other.Digest != master.Digest
	}
}

// loneSurvivor returns the index of the only member, if every address answers and too
// few of them lead to the masters whose votes it needs. Otherwise it is -1.
func loneSurvivor(statuses []*masterpb.Status) int {
	survivor := slices.IndexFunc(statuses, isMember)
	if survivor < 0 || slices.Contains(statuses, nil) || slices.ContainsFunc(statuses[survivor+1:], isMember) {
		return -1
	}
	voters, present := statuses[survivor].Voters, 0
	for _, master := range statuses {
		if slices.Contains(voters, master.Id) {
			present++
		}
	}
	if present > len(voters)/2 {
		return -1
	}
	return survivor
}

// AwaitFailover follows a call that found a master unavailable. It reports whether some
// master leads, or soon does, so that the call is worth repeating; and if not, why. A
// lone master has no successor, and there is no more to say of it.
func (k *Key) AwaitFailover(ctx context.Context, address string) (led bool, reason error) {
	if !IsSeveral(address) {
		return false, nil
	}
	masters, err := k.WatchMasters(address)
	if err != nil {
		return false, err
	}
	defer masters.Close()
	_ = sleep.For(ctx, retryPause) // since a leader that has just gone may still be named
	if _, err := masters.AwaitLeader(ctx); err != nil && ctx.Err() == nil {
		return false, err
	}
	return true, nil // If ctx has ended, the next call says so.
}

// dialLeader opens a TCP connection to the leader of a list, which is closed as soon
// as another master is known to lead.
func (k *Key) dialLeader(ctx context.Context, list string) (net.Conn, error) {
	masters, err := k.WatchMasters(list)
	if err != nil {
		return nil, err
	}
	var conn net.Conn
	leader, err := masters.AwaitLeader(ctx)
	if err == nil {
		conn, err = masters.DialWhile(ctx, leader, func(now []*masterpb.Status) bool { return Leader(now) == leader })
	}
	if err != nil {
		masters.Close()
		return nil, err
	}
	return OnClose(conn, masters.Close), nil
}
