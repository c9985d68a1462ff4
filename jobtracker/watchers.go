package jobtracker

import (
	"context"

	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/jobtracker/internal/mapoutputs"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// jobWatchers are how others follow a job that has not ended. Nothing piles up for one that stalls.
type jobWatchers struct {
	mapOutputs *mapoutputs.Feed
	changed    chan struct{} // closed and replaced at each change
	ended      chan struct{}
}

func (l *loop) watchersOf(job id.Job) *jobWatchers {
	if l.watchers[job] == nil {
		l.watchers[job] = &jobWatchers{mapoutputs.New(), make(chan struct{}), make(chan struct{})}
	}
	return l.watchers[job]
}

// announce tells a job's watchers that it has changed.
func (l *loop) announce(job id.Job, mapOutputs []*pb.MapOutput) {
	w := l.watchersOf(job)
	for _, output := range mapOutputs {
		w.mapOutputs.Add(output)
	}
	close(w.changed)
	w.changed = make(chan struct{})
	if l.scheduler.RunsTasks(job) {
		return
	}
	w.mapOutputs.Close()
	if l.scheduler.Status(job) == nil {
		close(w.ended)
		delete(l.watchers, job)
		select {
		case l.jobEnded <- struct{}{}:
		default:
		}
	}
}

func await(ctx context.Context, signal <-chan struct{}) error {
	select {
	case <-signal:
		return nil
	case <-ctx.Done():
		return status.FromContextError(ctx.Err()).Err()
	}
}
