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

func (s *service) Report(context.Context, *hdfspb.ReportRequest) (*hdfspb.StoreReport, error) {
	return locked(s, s.blocks.Report), nil
}

// Check gathers its answer before it sends any, since a view that waited for a
// slow client would hold up changes.
func (s *service) Check(request *hdfspb.PathRequest, stream hdfspb.NameNode_CheckServer) error {
	if err := s.checkSafeMode(); err != nil {
		return err
	}
	health := &hdfspb.Health{}
	var unhealthy []*hdfspb.UnhealthyBlock
	err := s.names.View(func(tx namespace.Tx) error {
		return tx.Files(string(request.GetPath()), func(name string, file *hdfspb.Entry) {
			s.mu.Lock()
			defer s.mu.Unlock()
			path := []byte(name)
			s.blocks.Check(file.GetId(), health, func(b *hdfspb.UnhealthyBlock) {
				b.Path = path
				unhealthy = append(unhealthy, b)
			})
		})
	})
	if err != nil {
		return err
	}
	for page := range rpc.Pages(unhealthy) {
		if err := stream.Send(&hdfspb.CheckPage{Blocks: page}); err != nil {
			return err
		}
	}
	return stream.Send(&hdfspb.CheckPage{Health: health})
}
