package namenode

import (
	"context"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/hdfsmini/namenode/internal/blockmap"
	"github.com/mrmini/mrmini/hdfsmini/namenode/internal/namespace"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

const maxNameBytes = 255

func (s *service) Connect(stream hdfspb.NameNode_ConnectServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	session, err := s.register(stream.Context(), first.GetRegistration())
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	s.group.Go(func(context.Context) error {
		ended <- s.receive(stream, session) // at the latest when this handler returns
		return nil
	})
	interval := config.HeartbeatInterval.Get(s.settings)
	if err := stream.Send(&hdfspb.Orders{Cluster: s.names.Cluster(), HeartbeatNanos: int64(interval)}); err != nil {
		return err
	}
	for {
		select {
		case <-session.Pending:
		case err := <-ended:
			return err
		}
		for page := range rpc.Pages(locked(s, session.TakeOrders)) {
			if err := stream.Send(&hdfspb.Orders{Orders: page}); err != nil {
				return err
			}
		}
	}
}

// receive waits without a deadline: silence is for the block map to notice, and
// gRPC's pings end the stream of a datanode that has vanished.
func (s *service) receive(stream hdfspb.NameNode_ConnectServer, session *blockmap.Session) error {
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.blocks.Disconnect(session)
	}()
	return rpc.Receive(stream, func(beat *hdfspb.Heartbeat) error {
		if err := checkHeartbeat(beat); err != nil {
			return err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if err := s.blocks.Heartbeat(session, beat); err != nil {
			return status.Error(codes.Aborted, err.Error())
		}
		return nil
	})
}

func checkHeartbeat(beat *hdfspb.Heartbeat) error {
	if beat.GetRegistration() != nil {
		return invalid("a session has one registration")
	}
	for _, replica := range beat.GetReplicas() {
		state := replica.GetState()
		if replica.GetBlock() == nil || state < hdfspb.Replica_STORED || state > hdfspb.Replica_COPY_FAILED {
			return invalid("a replica lacks its block or its state")
		}
	}
	return nil
}

func (s *service) register(ctx context.Context, who *hdfspb.Registration) (session *blockmap.Session, err error) {
	for _, field := range []string{who.GetName(), who.GetHost(), who.GetAddress()} {
		if field == "" || len(field) > maxNameBytes || printable.Line(field) != field {
			return nil, invalid(
				"a datanode needs a name, a host label and an address, each printable and of at most %d bytes",
				maxNameBytes)
		}
	}
	if err := s.checkCluster(who.GetCluster()); err != nil {
		return nil, s.refuse(who, codes.FailedPrecondition, err)
	}
	if err := s.key.Probe(ctx, who.GetAddress()); err != nil {
		return nil, s.refuse(who, codes.Aborted, fmt.Errorf(
			"the NameNode cannot reach the address that it advertises (%w); "+
				"start it with a --listen and --advertise address that other hosts can reach, "+
				"and check the firewall", err))
	}
	member := &hdfspb.Member{Name: who.GetName(), Host: who.GetHost(), Address: who.GetAddress()}
	err = s.commit(0, func(tx namespace.Tx) error {
		if taken := locked(s, func() error { return s.blocks.CheckName(who) }); taken != nil {
			return s.refuse(who, codes.Aborted, taken)
		}
		return tx.PutMember(member)
	}, func() {
		s.blocks.AddMember(member)
		session = s.blocks.Connect(who)
	})
	return session, err
}

// checkCluster keeps away a datanode whose blocks this NameNode would take for
// garbage only because it has the wrong namespace.
func (s *service) checkCluster(holds string) error {
	const cure = "start the NameNode on the directory that has their namespace, " +
		"or empty the datanode's directory to give them up"
	return s.names.View(func(tx namespace.Tx) error {
		switch {
		case holds == "":
			return nil
		case holds != s.names.Cluster():
			return fmt.Errorf("it holds blocks of cluster %s, and the NameNode's cluster is %s; %s",
				printable.Short(holds, maxNameBytes), s.names.Cluster(), cure)
		case tx.Unused():
			return fmt.Errorf("it holds blocks, and the NameNode's namespace has never had a file; %s", cure)
		}
		return nil
	})
}

func (s *service) refuse(who *hdfspb.Registration, code codes.Code, reason error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.blocks.Refuse(who, printable.Line(reason.Error()))
	return status.Error(code, reason.Error())
}
