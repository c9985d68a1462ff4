package engine

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/mrmini/mrmini/internal/mapred/workerproc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// stackGrace is how long a child that is stopped gets to log its stacks.
const stackGrace = 2 * time.Second

// A supervisor runs the passes of an InProcess program, which can crash or hang
// its process, in children. They are copies of this process, started and spoken to
// as a tracker does with a worker. They share this one's gauge, so it knows where
// one crashed or hangs.
type supervisor struct {
	request   *pb.Request // with the assignment
	gaugeFile *os.File
	reporter  *reporter

	// idle has finished a pass, and serves the next that need not be fresh. A process
	// for each would cost a job with many bad records far more than its work.
	idle *workerproc.Process
}

// run is a passRunner.
func (s *supervisor) run(ctx context.Context, pass *pb.Pass, fresh bool) *pb.PassOutcome {
	if fresh {
		s.close()
		defer s.close()
	}
	if pass.Output == pb.Pass_KEEP {
		// A child that crashes cannot remove its spills.
		for _, parent := range texts(s.request.GetAssignment().ScratchDirs) {
			dir, err := os.MkdirTemp(parent, "run-")
			if err != nil {
				return &pb.PassOutcome{Result: failed(err)}
			}
			defer os.RemoveAll(dir)
			pass.ScratchDirs = append(pass.ScratchDirs, []byte(dir))
		}
	}
	s.reporter.gauge.reached = pass.FirstItem
	child, err := s.send(ctx, pass)
	if err != nil {
		return &pb.PassOutcome{Result: failed(fmt.Errorf("start a copy of the job's process: %w", err))}
	}
	return s.await(ctx, child)
}

// send gives a pass to the idle child, or to a new one. Only a kept pass is logged.
func (s *supervisor) send(ctx context.Context, pass *pb.Pass) (*workerproc.Process, error) {
	if s.idle != nil && s.idle.Send(&pb.Request{Pass: pass}) == nil {
		return s.idle, nil
	}
	s.close()
	command := workerproc.Command{
		Argv: append([]string{workerproc.Self()}, os.Args[1:]...), Files: []*os.File{s.gaugeFile}, SamePriority: true,
	}
	if pass.Output == pb.Pass_KEEP {
		command.Log = os.Stderr
	}
	return workerproc.Start(ctx, command, &pb.Request{Access: s.request.Access, Kind: s.request.Kind, Pass: pass})
}

// await waits for a child's outcome or its end, which the end of ctx brings about.
func (s *supervisor) await(ctx context.Context, child *workerproc.Process) *pb.PassOutcome {
	stop := context.AfterFunc(ctx, func() { child.Terminate(stackGrace) })
	defer s.reporter.endRelay()
	s.idle = child
	for {
		report, err := child.Next()
		if err != nil {
			break
		}
		if outcome := report.GetOutcome(); outcome != nil {
			if terminated := !stop(); terminated {
				s.close()
			}
			return outcome
		}
		s.reporter.relay(report.GetProgress())
	}
	stop()
	child.Kill()
	s.idle = nil
	crash := &UserError{Err: fmt.Errorf("the job's process %v before it had finished", child.Wait())}
	gauge := s.reporter.gauge
	gauge.waiting.Store(0)
	return &pb.PassOutcome{Result: failed(crash), FromItem: true, Reached: atomic.LoadInt64(&gauge.reached)}
}

func (s *supervisor) close() {
	s.idle.Close()
	s.idle = nil
}
