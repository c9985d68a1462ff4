package attempt

import (
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/badrecord"
	"github.com/mrmini/mrmini/internal/procgroup"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// stackGrace is how long a child that is stopped gets to log its stacks.
const stackGrace = 2 * time.Second

// A supervisor calls an InProcess program in children, which are copies of this
// process. They share its gauge, so it knows where one crashed or hangs. A run
// that is kept has a child to itself, so no probe can leave a trace in the output.
type supervisor struct {
	request   *pb.Request
	gaugeFile *os.File
	reporter  *reporter

	shared *child // serves shared probes, or nil
}

// A child is in this process's group, and so ends with the attempt at the latest.
type child struct {
	command *exec.Cmd
	socket  *os.File
	orders  *gob.Encoder
	replies *gob.Decoder
}

func (s *supervisor) keep(ctx context.Context, keep keepOrder) (*pb.Result, badrecord.Outcome, error) {
	s.closeShared()
	// A child that crashes cannot remove its spills.
	for _, parent := range texts(s.request.GetAssignment().GetScratchDirs()) {
		dir, err := os.MkdirTemp(parent, "run-")
		if err != nil {
			return nil, badrecord.Outcome{}, err
		}
		defer os.RemoveAll(dir)
		keep.Scratch = append(keep.Scratch, dir)
	}
	reply, err := s.askOnce(ctx, order{Keep: &keep}, true)
	if err != nil {
		return nil, badrecord.Outcome{}, err
	}
	return reply.decode()
}

func (s *supervisor) probe(ctx context.Context, probes probeOrder) (expected bool, failed badrecord.Outcome, err error) {
	if !probes.Shared {
		s.closeShared()
	}
	if s.shared == nil {
		if s.shared, err = s.start(false); err != nil {
			return false, failed, err
		}
	}
	reply := s.ask(ctx, s.shared, order{Probe: &probes})
	if reply.crashed {
		reply.Expected = !probes.Shared && probes.Probes[0].Fails
	}
	if !probes.Shared || !reply.Expected {
		s.closeShared()
	}
	_, failed, err = reply.decode()
	return reply.Expected, failed, err
}

func (s *supervisor) closeShared() {
	if s.shared != nil {
		s.shared.stop()
		s.shared = nil
	}
}

// askOnce gives an order to a child of its own.
func (s *supervisor) askOnce(ctx context.Context, order order, logged bool) (reply, error) {
	child, err := s.start(logged)
	if err != nil {
		return reply{}, err
	}
	defer child.stop()
	return s.ask(ctx, child, order), nil
}

// start starts a child, whose output is this process's log or else thrown away.
func (s *supervisor) start(logged bool) (*child, error) {
	request, err := proto.Marshal(s.request)
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	command := &exec.Cmd{
		Args:       os.Args,
		Env:        append(os.Environ(), supervisedVariable+"=1"),
		ExtraFiles: []*os.File{theirs, s.gaugeFile},
	}
	if logged {
		command.Stdout, command.Stderr = os.Stdout, os.Stderr
	}
	if command.Path, err = executable(); err == nil {
		err = command.Start()
	}
	if err != nil {
		ours.Close()
		return nil, fmt.Errorf("start a copy of the job's process: %w", err)
	}
	c := &child{command: command, socket: ours, orders: gob.NewEncoder(ours), replies: gob.NewDecoder(ours)}
	_ = c.orders.Encode(request) // If the child has died, ask finds out.
	return c, nil
}

func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "child"), os.NewFile(uintptr(fds[1]), "supervisor"), nil
}

// ask gives a child an order, and waits for its reply or its end, which the end
// of ctx brings about.
func (s *supervisor) ask(ctx context.Context, c *child, order order) reply {
	defer context.AfterFunc(ctx, func() {
		_ = c.command.Process.Signal(syscall.SIGTERM)
		time.AfterFunc(stackGrace, func() { _ = c.command.Process.Kill() })
	})()
	defer s.reporter.endRelay()
	gauge := s.reporter.gauge
	gauge.fed = 0
	for err := c.orders.Encode(order); err == nil; {
		var reply reply
		if err = c.replies.Decode(&reply); err == nil && reply.Final {
			return reply
		}
		if progress := new(pb.Progress); err == nil && proto.Unmarshal(reply.Progress, progress) == nil {
			s.reporter.relay(progress)
		}
	}
	exit := c.stop()
	gauge.waiting.Store(0)
	message := fmt.Sprintf("the job's process %v before it had finished", exit)
	return reply{crashed: true, Failure: &failure{Message: message}, Fed: atomic.LoadInt64(&gauge.fed)}
}

// stop ends the child, unless it has ended, and tells how it did.
func (c *child) stop() procgroup.Exit {
	if c.command.ProcessState == nil {
		_ = c.command.Process.Kill()
		_ = c.command.Wait()
		c.socket.Close()
	}
	exit := procgroup.Exit{Code: c.command.ProcessState.ExitCode()}
	if status, ok := c.command.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		exit.Signal = status.Signal()
	}
	return exit
}
