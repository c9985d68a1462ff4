// Package jobhosts gives one job a tracker on each of some hosts, for as long as its command runs.
//
// The launcher, which also runs the JobTracker, starts an agent on each host and dials again if
// that ends. The agent runs the tracker and starts it again if it dies. Each depends on the one
// before for its life, so whichever is killed, nothing is left running.
package jobhosts

import (
	"github.com/mrmini/mrmini/cmd/mrmini/internal/fingerprint"
)

// Mode is the argument of `mrmini agent` that leads to Serve.
const Mode = "job"

// The launcher sends a join. If that has a Question, the agent answers with a fingerprint.Host. Then come orders.
type order string

const (
	work   order = "work"   // start the tracker
	forget order = "forget" // the job will not be resumed, so its files go with the agent
)

type join struct {
	Name string // of the host, and so of its tracker
	// Run is the same for every run that may resume another's work.
	Run       string
	Key       []byte
	Addresses []string // at one of which the host may reach the JobTracker
	Slots     int      // 0 for one for each core
	Settings  map[string][]byte
	Question  *fingerprint.Question
}
