package dashboard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/mrmini/mrmini/internal/clusterstate"
	"github.com/mrmini/mrmini/internal/rpc"
)

// A page whose JobTracker is gone moves to another's dashboard. That may be on another
// host, where the cookie does not go, and by then any program may have its port.
//
// So while it can, a page fetches an exit to each of the others. It first sends the exit's
// challenge, with no cookie, and posts the ticket only where the right proof comes back.
// Both proof and ticket hold for one run of one JobTracker. So a stranger gains nothing by
// passing the challenge on to another, and a dead JobTracker's ticket opens nothing.
type exit struct {
	Address   string `json:"address"`
	Challenge string `json:"challenge"`
	Proof     string `json:"proof"`
	Ticket    string `json:"ticket"`
}

// A mastersView leaves out a master that is the only one of its kind.
type mastersView struct {
	Masters  []master `json:"masters"`
	Problems []string `json:"problems"` // why a kind has no leader
	Exits    []exit   `json:"exits"`
	// Elsewhere says where to look if the page cannot move.
	Elsewhere string `json:"elsewhere"`
}

type master struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	State   string `json:"state"` // its role, or "down"
	Lag     uint64 `json:"lag"`
	Here    bool   `json:"here"` // it serves this page
}

// dashboards returns the address of each JobTracker's dashboard, if all are known.
func (s *Server) dashboards() []string {
	if addresses := rpc.SplitAddresses(s.config.Dashboards); len(addresses) == rpc.SeveralMasters {
		return addresses
	}
	return nil
}

// masters needs no leader, so it can tell why there is none.
func (s *Server) masters(ctx context.Context, _ *http.Request) (*mastersView, error) {
	var asking sync.WaitGroup
	var nameNodes clusterstate.Masters
	var nameNodesErr error
	asking.Go(func() { nameNodes, nameNodesErr = clusterstate.SurveyMasters(ctx, s.key, s.config.NameNode) })
	jobTrackers, err := clusterstate.SurveyMasters(ctx, s.key, s.config.JobTracker)
	asking.Wait()

	view := &mastersView{Masters: []master{}, Problems: []string{}, Exits: []exit{}}
	s.addMasters(view, "jobtracker", s.config.JobTracker, jobTrackers)
	s.addMasters(view, "namenode", s.config.NameNode, nameNodes)
	s.addExits(view, jobTrackers)
	return view, errors.Join(err, nameNodesErr)
}

func (s *Server) addMasters(view *mastersView, kind, list string, found clusterstate.Masters) {
	if !rpc.IsSeveral(list) {
		return
	}
	for i, address := range rpc.SplitAddresses(list) {
		m := master{Name: fmt.Sprint(kind, "-", i+1), Address: address, State: "down", Lag: found.Lag[address]}
		if role, answers := found.Roles[address]; answers {
			m.State, m.Here = role, found.Instances[address] == s.config.Instance
		}
		view.Masters = append(view.Masters, m)
	}
	if found.NoLeader != nil {
		view.Problems = append(view.Problems, fmt.Sprintf("No %s leads: %v", kind, found.NoLeader))
	}
}

func (s *Server) addExits(view *mastersView, jobTrackers clusterstate.Masters) {
	if !rpc.IsSeveral(s.config.JobTracker) {
		return
	}
	dashboards := s.dashboards()
	if dashboards == nil {
		view.Elsewhere = fmt.Sprintf("This page cannot move to another JobTracker, since cluster.json gives them all "+
			"one dashboard address, %s. Each has that on its own host, and they are at %s.", s.config.Dashboards, s.config.JobTracker)
		return
	}
	view.Elsewhere = "This page has found no other JobTracker to move to. Their dashboards are at " + s.config.Dashboards + "."
	for i, address := range rpc.SplitAddresses(s.config.JobTracker) {
		if instance := jobTrackers.Instances[address]; instance != "" && instance != s.config.Instance {
			other, challenge := guard{s.config.Token, instance}, rand.Text()
			view.Exits = append(view.Exits, exit{dashboards[i], challenge, other.proof(challenge), other.ticket()})
		}
	}
}
