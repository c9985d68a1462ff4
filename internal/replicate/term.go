package replicate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/base/rungroup"
	"github.com/mrmini/mrmini/internal/rpc"
)

// lead serves for each term that this master wins, until ctx ends or the service
// fails for a reason of its own.
func (m *member) lead(ctx context.Context, consensus *raft.Raft) error {
	for {
		// A founder waits for a second member, so that one disk never holds all there is.
		if consensus.State() == raft.Leader && len(voters(consensus)) > rpc.SeveralMasters/2 {
			if err := m.serveTerm(ctx, consensus); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-consensus.LeaderCh():
		case <-time.After(upkeepInterval):
		}
	}
}

// A leadership is a term from the inside.
type leadership struct {
	member *member
	raft   *raft.Raft
	term   uint64
	ctx    context.Context // ends with the term
	end    context.CancelCauseFunc
}

var (
	errDeposed = errors.New("another master may lead")
	errStalled = fmt.Errorf("a change has not reached the disks of a majority in %v", stallTimeout)
)

func (m *member) serveTerm(ctx context.Context, consensus *raft.Raft) error {
	l := &leadership{member: m, raft: consensus, term: consensus.CurrentTerm()}
	l.ctx, l.end = context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer l.end(nil)
	watcher.Go(l.endWhenDeposed)
	if !l.awaitAgreement() {
		return nil
	}
	err := l.serve()
	if l.holds() {
		return err
	}
	return nil // Whatever failed, failed because the term was over.
}

func (l *leadership) serve() error {
	m := l.member
	file := m.store.file.Load().Through(l.commit)
	if err := file.Upgrade(m.config.Format); err != nil {
		return err
	}
	service, listener := rungroup.New(), newChanListener(context.Background(), m.port.address)
	defer listener.Close()
	err := m.config.Serve(service, Term{
		File: file, Listener: listener, Replicated: true, Confirm: promptly(l.confirm), Fail: m.fail,
		ServerOptions: []grpc.ServerOption{
			grpc.ChainUnaryInterceptor(l.guardCall), grpc.ChainStreamInterceptor(l.guardStream),
		},
	})
	if err != nil {
		return service.Abort(err)
	}
	m.config.Log.Info("leading", "term", l.term)
	m.port.lead(listener)
	m.serving.Store(l.term)
	m.statusService.refresh()

	select {
	case <-l.ctx.Done():
	case <-service.Done():
	}

	m.serving.Store(0)
	m.statusService.refresh()
	m.port.standBy()
	if !l.holds() && m.group.Err() == nil {
		m.config.Log.Warn("no longer the leader", "term", l.term, "cause", cmp.Or(context.Cause(l.ctx), errDeposed))
	}
	return service.Stop()
}

func (l *leadership) endWhenDeposed() {
	for l.holds() {
		select {
		case <-l.raft.LeaderCh():
		case <-l.ctx.Done():
		}
	}
	l.end(errDeposed)
}

// holds reports whether the term lasts, as far as this master knows.
func (l *leadership) holds() bool {
	return l.ctx.Err() == nil && l.raft.State() == raft.Leader && l.raft.CurrentTerm() == l.term
}

// commit returns once a majority has the writes, and this master's file too. After a
// failure they may yet be committed, and only the next term can tell.
//
// A standby that lags still answers heartbeats, so Raft would let a leader wait for it
// in silence. The term ends instead, and callers are told that no majority works.
func (l *leadership) commit(writes []boltfile.Write) error {
	data, err := encodeChange(l.term, new(l.member.store.position().digest), writes)
	if err != nil {
		return err
	}
	if l.ctx.Err() != nil {
		return errDeposed
	}
	defer time.AfterFunc(stallTimeout, func() { l.end(errStalled) }).Stop()
	var future raft.ApplyFuture
	err = l.member.await(func() raft.Future {
		future = l.raft.Apply(data, 0)
		return future
	})
	if err == nil {
		err, _ = future.Response().(error)
	}
	if err != nil {
		l.end(err)
		return errDeposed
	}
	return nil
}

// confirm asks the other voters for their terms. If a majority is still in this one,
// nobody had been elected when the question was put.
//
// Raft's VerifyLeader is not enough, since it also counts answers to earlier
// heartbeats. A leader that was frozen finds such answers waiting when it wakes.
func (l *leadership) confirm(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.ctx, cancel)()
	m, voting := l.member, voters(l.raft)
	known := m.peers.Statuses()
	agreements, asked := make(chan string, len(known)), 0
	for i := range known {
		if known[i].GetId() == m.id {
			continue
		}
		asked++
		go func() { // until ctx ends
			answer, _ := m.peers.Ask(ctx, i, grpc.WaitForReady(true))
			if answer.GetTerm() == l.term && slices.Contains(voting, answer.Id) {
				agreements <- answer.Id
			} else {
				agreements <- m.id
			}
		}()
	}
	agreed := map[string]bool{m.id: true}
	for ; asked > 0 && len(agreed) <= len(voting)/2; asked-- {
		agreed[<-agreements] = true
	}
	if len(agreed) <= len(voting)/2 || !l.holds() {
		return status.Errorf(codes.Unavailable, "this %s no longer leads", m.config.Format.Owner)
	}
	return nil
}

// promptly asks again if an answer took long enough for an election. A leader that is
// frozen while it waits would otherwise wake to a yes that is no longer true.
func promptly(ask func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		for { // Raft deposes a leader whose answers stay this slow.
			asked := time.Now()
			if err := ask(ctx); err != nil || time.Since(asked) < leaderTimeout {
				return err
			}
		}
	}
}

// guardCall confirms the lead after a call has read the state, and before its answer
// leaves. A refusal is an answer too.
func (l *leadership) guardCall(
	ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler,
) (any, error) {
	reply, err := handle(ctx, request)
	if deposed := l.confirm(ctx); deposed != nil {
		return nil, deposed
	}
	return reply, err
}

// guardStream does the same for each message of a stream, and for its end.
func (l *leadership) guardStream(
	service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler,
) error {
	err := handle(service, guardedStream{stream, l})
	if deposed := l.confirm(stream.Context()); deposed != nil {
		return deposed
	}
	return err
}

type guardedStream struct {
	grpc.ServerStream
	leadership *leadership
}

func (s guardedStream) SendMsg(message any) error {
	if err := s.leadership.confirm(s.Context()); err != nil {
		return err
	}
	return s.ServerStream.SendMsg(message)
}
