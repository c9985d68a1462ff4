package namenode

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/hdfsmini/namenode/internal/namespace"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// Create needs no receipt: a repeat makes a second upload, whose lease runs out.
func (s *service) Create(_ context.Context, request *hdfspb.CreateRequest) (*hdfspb.Upload, error) {
	reply := &hdfspb.Upload{
		BlockSize:   cmp.Or(request.GetBlockSize(), config.BlockSize.Get(s.settings)),
		Replication: cmp.Or(request.GetReplication(), uint32(config.Replication.Get(s.settings))),
		LeaseNanos:  int64(config.UploadLease.Get(s.settings)),
	}
	if size := reply.GetBlockSize(); size < config.MinBlockSize || size > config.MaxBlockSize {
		return nil, invalid("the block size must be from %s to %s",
			config.FormatSize(config.MinBlockSize), config.FormatSize(config.MaxBlockSize))
	}
	if err := checkReplication(int64(reply.GetReplication())); err != nil {
		return nil, err
	}
	var upload *hdfspb.Entry
	err := s.serve(0, func(tx namespace.Tx) (err error) {
		upload, err = tx.Create(string(request.GetPath()), request.GetReplace(),
			reply.GetBlockSize(), reply.GetReplication())
		return err
	}, func() {
		s.blocks.AddUpload(upload)
		reply.File, reply.Datanodes = upload.GetId(), uint32(s.blocks.Members())
	})
	return reply, err
}

func (s *service) Place(_ context.Context, request *hdfspb.PlaceRequest) (*hdfspb.Placement, error) {
	if err := s.checkSafeMode(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.blocks.Renew(request.GetFile()) {
		return nil, namespace.ErrNoUpload
	}
	candidates := s.blocks.Place(request.GetFile(), request.GetHost(), request.GetAvoid())
	if len(candidates) == 0 && len(s.blocks.Draining()) > 0 {
		return nil, status.Error(codes.Unavailable, "every datanode is draining or not live; see `mrmini node list`")
	} else if len(candidates) == 0 {
		return nil, status.Error(codes.Unavailable, "no datanode is live")
	}
	return &hdfspb.Placement{Candidates: candidates}, nil
}

func (s *service) Renew(_ context.Context, request *hdfspb.UploadRequest) (*hdfspb.Done, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.blocks.Renew(request.GetFile()) {
		return nil, namespace.ErrNoUpload
	}
	return &hdfspb.Done{}, nil
}

func (s *service) Complete(_ context.Context, request *hdfspb.CompleteRequest) (*hdfspb.Done, error) {
	var file *hdfspb.Entry
	var replaced uint64
	return &hdfspb.Done{}, s.serveOnce(request.GetRequest(), func(tx namespace.Tx) (err error) {
		file, replaced, err = tx.Complete(request.GetFile(), request.GetSize(),
			string(request.GetPath()), request.GetReplace())
		if err != nil {
			return err
		}
		return checkBlocks(file, request.GetAcknowledged())
	}, func() {
		s.blocks.AddFile(file, request.GetAcknowledged())
		s.blocks.Remove(replaced)
	})
}

// checkBlocks requires that the acknowledged blocks be those of the file.
func checkBlocks(file *hdfspb.Entry, acknowledged map[string]*hdfspb.CompleteRequest_Blocks) error {
	size, blockSize := file.GetSize(), file.GetBlockSize()
	if size < 0 || size > config.MaxFileBlocks*blockSize {
		return invalid("blocks of %d bytes cannot make a file of %d", blockSize, size)
	}
	held := make([]bool, block.Count(size, blockSize))
	for _, blocks := range acknowledged {
		for _, index := range blocks.GetIndexes() {
			if int(index) >= len(held) {
				return invalid("a file of %d bytes has no block %d", size, index)
			}
			held[index] = true
		}
	}
	if i := slices.Index(held, false); i >= 0 {
		return invalid("no datanode has acknowledged block %d", i)
	}
	return nil
}

func (s *service) Abandon(_ context.Context, request *hdfspb.UploadRequest) (*hdfspb.Done, error) {
	return &hdfspb.Done{}, s.abandon(request.GetFile())
}

func (s *service) abandon(id uint64) error {
	return s.commit(0, func(tx namespace.Tx) error { return tx.Abandon(id) }, func() { s.blocks.Remove(id) })
}
