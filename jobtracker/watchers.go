package jobtracker

import (
	"context"

	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// jobWatchers are how others follow a job that has not ended.
type jobWatchers struct {
	mapOutputs map[int32]*pb.MapOutput // the latest of each map
	coming     *change
	ended      chan struct{}
}

// A change is what one turn does to a job. Changes form a chain, which each follower walks at
// its own pace, so a turn costs the same however many there are. Only they hold past changes.
type change struct {
	made       chan struct{} // closed once the rest is set
	mapOutputs []*pb.MapOutput
	runsTasks  bool
	next       *change
}

func newChange() *change { return &change{made: make(chan struct{})} }

func (l *loop) watchersOf(job id.Job) *jobWatchers {
	if l.watchers[job] == nil {
		l.watchers[job] = &jobWatchers{map[int32]*pb.MapOutput{}, newChange(), make(chan struct{})}
	}
	return l.watchers[job]
}

// announce tells a job's watchers that it has changed.
func (l *loop) announce(job id.Job, mapOutputs []*pb.MapOutput) {
	w := l.watchersOf(job)
	for _, output := range mapOutputs {
		w.mapOutputs[output.Map] = output
	}
	c := w.coming
	c.mapOutputs, c.runsTasks, c.next = mapOutputs, l.scheduler.RunsTasks(job), newChange()
	w.coming = c.next
	close(c.made)
	if !c.runsTasks && l.scheduler.Status(job) == nil {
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
