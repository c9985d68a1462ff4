package namenode

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/hdfsmini/namenode/internal/namespace"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

const blocksPerPage = 256

func (s *service) Locate(_ context.Context, request *hdfspb.LocateRequest) (*hdfspb.Locations, error) {
	if err := s.checkSafeMode(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.blocks.Uploading(request.GetFile()) { // Its name shows a moment before its blocks do.
		return nil, status.Error(codes.Unavailable, "the file is not complete")
	}
	page := &hdfspb.Locations{}
	for i := range uint32(blocksPerPage) {
		located := s.blocks.Locate(block.ID{File: request.GetFile(), Index: request.GetFirstBlock() + i})
		if located == nil {
			break
		}
		page.Blocks = append(page.Blocks, located)
	}
	if len(page.GetBlocks()) == 0 {
		return nil, status.Error(codes.NotFound, "the file has been removed or replaced")
	}
	page.Blocks = rpc.FirstPage(page.GetBlocks())
	return page, nil
}

func (s *service) ReportBadReplica(_ context.Context, request *hdfspb.BadReplica) (*hdfspb.Done, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.blocks.Accuse(block.FromProto(request.GetBlock()), request.GetDatanode())
	return &hdfspb.Done{}, nil
}

func (s *service) Report(context.Context, *hdfspb.ReportRequest) (*hdfspb.StoreReport, error) {
	return s.report(), nil
}

func (s *service) report() *hdfspb.StoreReport {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &hdfspb.StoreReport{
		SafeMode: s.blocks.SafeMode(), Datanodes: s.blocks.Datanodes(), Health: s.blocks.Health(),
	}
}

// Check gathers its answer before it sends any, since a view that waited for a
// slow client would hold up changes.
func (s *service) Check(request *hdfspb.PathRequest, stream hdfspb.NameNode_CheckServer) error {
	if err := s.checkSafeMode(); err != nil {
		return err
	}
	health := &hdfspb.Health{}
	var hurt []*hdfspb.HurtBlock
	err := s.names.View(func(tx namespace.Tx) error {
		return tx.Files(string(request.GetPath()), func(name string, file *hdfspb.Entry) {
			s.mu.Lock()
			defer s.mu.Unlock()
			path := []byte(name)
			for _, b := range s.blocks.Check(file.GetId(), health) {
				b.Path = path
				hurt = append(hurt, b)
			}
		})
	})
	if err != nil {
		return err
	}
	for page := range rpc.Pages(hurt) {
		if err := stream.Send(&hdfspb.CheckPage{Hurt: page}); err != nil {
			return err
		}
	}
	return stream.Send(&hdfspb.CheckPage{Health: health})
}
