package engine

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/mrmini/mrmini/internal/mapred/workerproc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/badrecord"
)

// stackGrace is how long a child that is stopped gets to log its stacks.
const stackGrace = 2 * time.Second

// A supervisor runs each pass of an InProcess program, which can crash or hang its
// process and keep state in it, in a new child. That is a copy of this process, started
// and spoken to as a tracker does with a worker. It shares this one's gauge, which
// therefore shows where it crashed or hangs.
type supervisor struct {
	request   *pb.Request // with the assignment
	gaugeFile *os.File
	reporter  *reporter
}

// run is a passRunner. Only a kept pass is logged.
func (s *supervisor) run(ctx context.Context, pass *pb.Pass) *pb.PassOutcome {
	gauge := s.reporter.gauge
	gauge.itemsRead, gauge.rejected = 0, 0
	command := workerproc.Command{
		Argv: append([]string{workerproc.Self()}, os.Args[1:]...), Files: []*os.File{s.gaugeFile}, SamePriority: true,
	}
	if pass.Output == pb.Pass_KEEP {
		command.Log = os.Stderr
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
	child, err := workerproc.Start(ctx, command, &pb.Request{Access: s.request.Access, Kind: s.request.Kind, Pass: pass})
	if err != nil {
		return &pb.PassOutcome{Result: failed(fmt.Errorf("start a copy of the job's process: %w", err))}
	}
	defer s.reporter.endRelay()
	stop := context.AfterFunc(ctx, func() { child.Terminate(stackGrace) })
	report, err := child.Next()
	for ; err == nil && report.GetOutcome() == nil; report, err = child.Next() {
		s.reporter.relay(report.GetProgress())
	}
	stop()
	child.Kill()
	exit := child.Wait()
	if err == nil {
		return report.GetOutcome()
	}
	gauge.waiting.Store(0)
	return &pb.PassOutcome{
		Result: failed(&UserError{Err: fmt.Errorf("the job's process %v before it had finished", exit)}),
		Kind:   uint32(badrecord.KindOf(fmt.Sprint(exit), "")), Read: atomic.LoadInt64(&gauge.itemsRead),
	}
}
