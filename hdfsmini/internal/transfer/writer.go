package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// pingSteps is how many hedge thresholds a datanode has to answer a ping. A
// replica is worth more than a hedged read's head start, so it gets longer.
const pingSteps = 3

// A Writer sends one block to several datanodes at once, and goes on for as
// long as one of them does. Its errors are Failures, or the end of its context.
type Writer struct {
	peers    *Peers
	ctx      context.Context
	id       block.ID
	length   int64
	targets  []*target
	failures Failures
}

type target struct {
	name   string
	proven bool // its datanode had not failed when the block began
	conn   *grpc.ClientConn
	stream hdfspb.DataNode_WriteClient
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// NewWriter starts the block on the first candidates that answer, up to the
// number of replicas. It adds each datanode that fails, now or later, to failures.
func (p *Peers) NewWriter(
	ctx context.Context, id block.ID, candidates []*hdfspb.Location, replicas int, failures Failures,
) (*Writer, error) {
	w := &Writer{peers: p, ctx: ctx, id: id, failures: failures}
	for i, candidate := range candidates {
		if len(w.targets) == replicas {
			break
		}
		conn, err := p.conn(candidate.GetAddress())
		if err != nil {
			failures[candidate.GetDatanode()] = failedWith(err)
			continue
		}
		t := &target{name: candidate.GetDatanode(), conn: conn, proven: failures[candidate.GetDatanode()] == nil}
		t.ctx, t.cancel = context.WithCancelCause(ctx)
		if spare := len(w.targets) > 0 || i < len(candidates)-1; w.try(t, spare, w.open) {
			w.targets = append(w.targets, t)
		}
	}
	return w, w.err()
}

func (w *Writer) open(t *target) (err error) {
	if t.stream, err = hdfspb.NewDataNodeClient(t.conn).Write(t.ctx, rpc.Bulk); err != nil {
		return err
	}
	header := &hdfspb.WriteRequest_Header{Block: w.id.Proto(), Datanode: t.name}
	if err := t.send(&hdfspb.WriteRequest{Header: header}); err != nil {
		return err
	}
	return t.await()
}

// Length returns the bytes written so far.
func (w *Writer) Length() int64 { return w.length }

// Write sends the next chunk. Only the last may be short. A send returns once
// the message is queued, so the datanodes work in parallel.
func (w *Writer) Write(data []byte) error {
	request := &hdfspb.WriteRequest{Data: data, Checksum: w.id.Checksum(int(w.length/block.ChunkSize), data)}
	w.length += int64(len(data))
	return w.each(func(t *target) error { return t.send(request) })
}

// End ends the block, which the datanodes then sync.
func (w *Writer) End() error {
	request := &hdfspb.WriteRequest{Length: w.length}
	return w.each(func(t *target) error { return t.send(request) })
}

// Wait follows End, and returns the datanodes that have synced the block. One that
// has since failed another block is awaited only if no other has synced this one, so that
// it holds the writer up once.
func (w *Writer) Wait() (holders []string, err error) {
	var sound, failed []*target
	for _, t := range w.targets {
		defer t.cancel(nil)
		if t.proven && w.failures[t.name] != nil {
			failed = append(failed, t)
		} else {
			sound = append(sound, t)
		}
	}
	w.targets = sound
	if err = w.each((*target).await); err != nil {
		w.targets = failed
		err = w.each((*target).await)
	}
	for _, t := range w.targets {
		holders = append(holders, t.name)
	}
	return holders, err
}

// each takes a step with every target, and drops those that fail it.
func (w *Writer) each(step func(*target) error) error {
	left := len(w.targets)
	w.targets = slices.DeleteFunc(w.targets, func(t *target) bool {
		if w.try(t, left > 1, step) {
			return false
		}
		left--
		return true
	})
	return w.err()
}

func (w *Writer) err() error {
	if w.ctx.Err() == nil && len(w.targets) == 0 {
		return fmt.Errorf("block %d: %w", w.id.Index, w.failures)
	}
	return context.Cause(w.ctx)
}

// try takes a step that may block, under watch.
func (w *Writer) try(t *target, spare bool, step func(*target) error) bool {
	waiting, done := context.WithCancel(t.ctx)
	watch := time.AfterFunc(w.peers.step, func() { w.peers.watch(waiting, t, spare) })
	err := step(t)
	watch.Stop()
	done()
	if err != nil {
		t.cancel(failedWith(err))
		w.failures[t.name] = context.Cause(t.ctx)
	}
	return err == nil
}

// watch cancels a target that keeps the writer waiting for the timeout. One
// that can be spared goes sooner if it does not even answer a ping, which is
// what tells a frozen datanode from a busy disk.
func (p *Peers) watch(waiting context.Context, t *target, spare bool) {
	silence := p.step
	if spare {
		ping, cancel := context.WithTimeout(waiting, pingSteps*p.step)
		_, err := grpc_health_v1.NewHealthClient(t.conn).Check(ping, &grpc_health_v1.HealthCheckRequest{})
		cancel()
		if err != nil && waiting.Err() == nil {
			t.cancel(silentFor(silence + pingSteps*p.step))
		}
	}
	for ; silence < p.timeout; silence += p.step {
		if sleep.For(waiting, p.step) != nil {
			return
		}
	}
	t.cancel(silentFor(silence))
}

func (t *target) send(request *hdfspb.WriteRequest) error {
	err := t.stream.Send(request)
	if errors.Is(err, io.EOF) { // The stream has ended, and Recv knows why.
		if cause := t.await(); cause != nil {
			return cause
		}
	}
	return err
}

func (t *target) await() error {
	_, err := t.stream.Recv()
	return err
}
