// Package jobhosts gives one job a tracker on each of some hosts, for as long as its command runs.
//
// The launcher, which also runs the JobTracker, starts an agent on each host and dials again if
// that ends. The agent runs the tracker and starts it again if it dies. Each depends on the one
// before for its life, so whichever is killed, nothing is left running.
package jobhosts

import (
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/fingerprint"
)

// Mode is the argument of `mrmini agent` that leads to Serve.
const Mode = "job"

const (
	pingInterval = 2 * time.Second
	// launcherSilence ends an agent, since a connection can go without either end being told.
	launcherSilence = time.Minute
)

// An order goes from the launcher to an agent. The first has Join, and an empty one is a ping.
type order struct {
	Join *join `json:",omitempty"`
	// Work admits a host that has answered its question.
	Work bool `json:",omitempty"`
	// Forget says that the job will not be resumed, so its files go with the agent.
	Forget bool `json:",omitempty"`
}

type join struct {
	Name string // of the host, and so of its tracker
	// Run is the same for every run that may resume another's work.
	Run       string
	Key       []byte
	Addresses []string // at one of which the host may reach the JobTracker
	Slots     int      // 0 for one for each core
	Settings  map[string][]byte
	// With a Question, the tracker starts only once the host is admitted.
	Question *fingerprint.Question
}

// An answer is empty for a ping.
type answer struct {
	Seen *fingerprint.Host `json:",omitempty"`
}
