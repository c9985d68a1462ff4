package namenode

import (
	"cmp"
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/hdfsmini/namenode/internal/namespace"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/adminpb"
)

// Take sends a backup.
func (s *service) Take(_ *adminpb.TakeRequest, stream adminpb.Backup_TakeServer) error {
	snapshot, err := s.names.Snapshot()
	if err != nil {
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	defer snapshot.Close()
	return rpc.SendFile(stream, "namespace.db", snapshot)
}

// Count counts the orphans.
func (s *service) Count(context.Context, *adminpb.OrphansRequest) (*adminpb.OrphanCount, error) {
	if err := s.checkSafeMode(); err != nil {
		return nil, err
	}
	return locked(s, s.blocks.Orphans), nil
}

// Delete deletes the orphans. It is a change with nothing to store, so that only a
// NameNode that may make changes orders it.
func (s *service) Delete(context.Context, *adminpb.OrphansRequest) (count *adminpb.OrphanCount, err error) {
	err = s.serve(0, func(namespace.Tx) error { return nil }, func() {
		count = s.blocks.Orphans()
		s.blocks.DeleteOrphans()
		s.log.Info("deleting orphans at the user's request", "replicas", count.GetReplicas())
	})
	return count, err
}

// List lists the datanodes.
func (s *service) List(context.Context, *adminpb.ListRequest) (*adminpb.NodeList, error) {
	return locked(s, s.blocks.Nodes), nil
}

func (s *service) Drain(_ context.Context, request *adminpb.HostRequest) (*adminpb.HostReply, error) {
	host, reply := request.GetHost(), &adminpb.HostReply{}
	return reply, s.serve(0, func(tx namespace.Tx) (err error) {
		reply.Warnings, err = s.checkHost(s.blocks.CheckDrain, host)
		return cmp.Or(err, tx.SetDraining(host, true))
	}, func() {
		s.log.Info("draining a host", "host", host)
		s.blocks.SetDraining(host, true)
	})
}

func (s *service) Undrain(_ context.Context, request *adminpb.HostRequest) (*adminpb.HostReply, error) {
	host := request.GetHost()
	undrain := func(tx namespace.Tx) error { return tx.SetDraining(host, false) }
	return &adminpb.HostReply{}, s.commit(0, undrain, func() {
		s.log.Info("no longer draining a host", "host", host)
		s.blocks.SetDraining(host, false)
	})
}

func (s *service) Forget(_ context.Context, request *adminpb.HostRequest) (*adminpb.HostReply, error) {
	host, reply := request.GetHost(), &adminpb.HostReply{}
	var names []string
	return reply, s.serve(0, func(tx namespace.Tx) (err error) {
		names, err = s.checkHost(s.blocks.CheckForget, host)
		return cmp.Or(err, tx.Forget(host, names))
	}, func() {
		s.log.Info("forgot a host", "host", host)
		s.blocks.Forget(host)
		if missing := s.blocks.Health().GetMissing(); missing > 0 && names != nil {
			reply.Warnings = []string{"no live datanode has a replica of " + printable.Count(missing, "block") +
				"; keep the host's disk, and see `mrmini fs fsck`"}
		}
	})
}

// checkHost asks the block map whether it allows a change to a host.
func (s *service) checkHost(check func(host string) ([]string, error), host string) ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	answer, err := check(host)
	if err != nil {
		return nil, status.Error(codes.FailedPrecondition, err.Error())
	}
	return answer, nil
}
