package jobtracker

import (
	"context"

	"google.golang.org/grpc/codes"

	"github.com/mrmini/mrmini/proto/adminpb"
)

type nodeService struct {
	adminpb.UnimplementedNodesServer
	loop *loop
}

func (n nodeService) List(context.Context, *adminpb.ListRequest) (*adminpb.NodeList, error) {
	var list *adminpb.NodeList
	if err := n.loop.look(func() { list = n.loop.scheduler.Nodes() }); err != nil {
		return nil, err
	}
	return list, nil
}

func (n nodeService) Drain(_ context.Context, request *adminpb.HostRequest) (*adminpb.HostReply, error) {
	reply := &adminpb.HostReply{}
	return reply, n.loop.do(func() {
		hadSlots := n.loop.scheduler.MapSlots() > 0
		n.loop.scheduler.SetDraining(request.Host, true)
		n.loop.log.Info("draining a host", "host", request.Host)
		if hadSlots && n.loop.scheduler.MapSlots() == 0 {
			reply.Warnings = []string{"no other tracker can work, so jobs wait until one can"}
		}
	})
}

func (n nodeService) Undrain(_ context.Context, request *adminpb.HostRequest) (*adminpb.HostReply, error) {
	return &adminpb.HostReply{}, n.loop.do(func() {
		n.loop.scheduler.SetDraining(request.Host, false)
		n.loop.log.Info("no longer draining a host", "host", request.Host)
	})
}

func (n nodeService) Forget(_ context.Context, request *adminpb.HostRequest) (*adminpb.HostReply, error) {
	var refusal error
	if err := n.loop.do(func() { refusal = n.loop.scheduler.Forget(request.Host) }); err != nil {
		return nil, err
	}
	if refusal != nil {
		return nil, refuse(codes.FailedPrecondition, refusal)
	}
	n.loop.log.Info("forgot a host", "host", request.Host)
	return &adminpb.HostReply{}, nil
}
