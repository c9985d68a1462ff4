package namenode

import (
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/hdfsmini/namenode/internal/namespace"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/proto/adminpb"
)

type nodeService struct {
	adminpb.UnimplementedNodesServer
	master *service
}

func (n nodeService) List(context.Context, *adminpb.ListRequest) (*adminpb.NodeList, error) {
	n.master.mu.Lock()
	defer n.master.mu.Unlock()
	return n.master.blocks.Nodes(), nil
}

func (n nodeService) Drain(_ context.Context, request *adminpb.HostRequest) (*adminpb.HostReply, error) {
	s, reply := n.master, &adminpb.HostReply{}
	if err := s.checkSafeMode(); err != nil {
		return nil, err
	}
	var hosts []string
	return reply, s.commit(0, func(tx namespace.Tx) (err error) {
		s.mu.Lock()
		if !slices.Contains(s.blocks.Draining(), request.GetHost()) {
			reply.Warnings, err = s.blocks.CheckDrain(request.GetHost())
		}
		s.mu.Unlock()
		if err != nil {
			return status.Error(codes.FailedPrecondition, err.Error())
		}
		hosts, err = tx.SetDraining(request.GetHost(), true)
		return err
	}, func() {
		s.log.Info("draining a host", "host", request.GetHost())
		s.blocks.SetDraining(hosts)
	})
}

func (n nodeService) Undrain(_ context.Context, request *adminpb.HostRequest) (*adminpb.HostReply, error) {
	s := n.master
	var hosts []string
	return &adminpb.HostReply{}, s.commit(0, func(tx namespace.Tx) (err error) {
		hosts, err = tx.SetDraining(request.GetHost(), false)
		return err
	}, func() {
		s.log.Info("no longer draining a host", "host", request.GetHost())
		s.blocks.SetDraining(hosts)
	})
}

// Forget waits out safe mode, in which a datanode that runs may not be live yet.
func (n nodeService) Forget(_ context.Context, request *adminpb.HostRequest) (*adminpb.HostReply, error) {
	s, reply := n.master, &adminpb.HostReply{}
	if err := s.checkSafeMode(); err != nil {
		return nil, err
	}
	var names []string
	return reply, s.commit(0, func(tx namespace.Tx) (err error) {
		s.mu.Lock()
		names, err = s.blocks.CheckForget(request.GetHost())
		s.mu.Unlock()
		if err != nil {
			return status.Error(codes.FailedPrecondition, err.Error())
		}
		if _, err := tx.SetDraining(request.GetHost(), false); err != nil {
			return err
		}
		return tx.DeleteMembers(names)
	}, func() {
		s.log.Info("forgot a host", "host", request.GetHost())
		s.blocks.Forget(request.GetHost())
		if missing := s.blocks.Health().GetMissing(); missing > 0 && names != nil {
			reply.Warnings = []string{"no live datanode has a replica of " + printable.Count(missing, "block") +
				"; keep the host's disk, and see `mrmini fs fsck`"}
		}
	})
}
