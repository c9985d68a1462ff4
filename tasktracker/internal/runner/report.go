package runner

import (
	"github.com/mrmini/mrmini/internal/base/printable"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Changed yields when the JobTracker should hear from the tracker at once.
func (r *Runner) Changed() <-chan struct{} { return r.changed }

func (r *Runner) notify() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// Register returns the first heartbeat of a stream: everything that the tracker
// holds, at one instant.
func (r *Runner) Register(registration *pb.Registration) *pb.Heartbeat {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, j := range r.jobs {
		registration.Jobs = append(registration.Jobs, name.String())
		for name := range j.outputs {
			registration.Outputs = append(registration.Outputs, name.String())
		}
	}
	// The list of outputs stands for earlier losses, but a result that is sent
	// again must be followed by its loss again.
	r.lost = nil
	for name, a := range r.attempts {
		a.reported = false
		if a.outputLost {
			r.lost = append(r.lost, name.String())
		}
	}
	heartbeat := r.heartbeat()
	heartbeat.Registration = registration
	return heartbeat
}

// Heartbeat returns the next heartbeat of the current stream.
func (r *Runner) Heartbeat() *pb.Heartbeat {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.heartbeat()
}

func (r *Runner) heartbeat() *pb.Heartbeat {
	select {
	case <-r.changed: // This heartbeat tells of it.
	default:
	}
	heartbeat := &pb.Heartbeat{LostOutputs: r.lost}
	r.lost = nil
	heartbeat.Dirs, heartbeat.Unhealthy = r.health()
	for _, a := range r.attempts {
		if !a.reported {
			report := &pb.AttemptReport{Attempt: a.launch.Attempt, Progress: a.progress, Result: a.result}
			heartbeat.Attempts = append(heartbeat.Attempts, report)
			a.reported = a.result != nil
		}
	}
	return heartbeat
}

func (r *Runner) health() (dirs []*pb.LocalDir, unhealthy string) {
	dirs, err := r.dirs.Status()
	if err != nil {
		return dirs, printable.Line(err.Error())
	}
	return dirs, r.unhealthy
}
