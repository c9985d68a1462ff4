package namenode

import (
	"context"

	"github.com/mrmini/mrmini/hdfsmini/namenode/internal/namespace"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// entriesPerPage keeps a listing to about 4 MiB, even with the longest names.
const entriesPerPage = 1000

func (s *service) Stat(_ context.Context, request *hdfspb.PathRequest) (entry *hdfspb.Entry, err error) {
	err = s.names.View(func(tx namespace.Tx) error {
		if entry, err = tx.Stat(string(request.GetPath())); err == nil {
			s.capReplication(entry)
		}
		return err
	})
	return entry, err
}

func (s *service) ReadDir(_ context.Context, request *hdfspb.ListRequest) (*hdfspb.Listing, error) {
	page := &hdfspb.Listing{}
	err := s.names.View(func(tx namespace.Tx) (err error) {
		page.Entries, err = tx.List(string(request.GetPath()), string(request.GetAfter()), entriesPerPage)
		return err
	})
	page.More = len(page.GetEntries()) == entriesPerPage
	s.capReplication(page.GetEntries()...)
	return page, err
}

func (s *service) capReplication(entries ...*hdfspb.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, entry := range entries {
		entry.Replication = uint32(s.blocks.Cap(int(entry.GetReplication())))
	}
}

func (s *service) MkdirAll(_ context.Context, request *hdfspb.MkdirRequest) (*hdfspb.Done, error) {
	mkdirAll := func(tx namespace.Tx) error { return tx.MkdirAll(string(request.GetPath())) }
	return &hdfspb.Done{}, s.serveOnce(request.GetRequest(), mkdirAll, nil)
}

func (s *service) Rename(_ context.Context, request *hdfspb.RenameRequest) (*hdfspb.Done, error) {
	return &hdfspb.Done{}, s.serveOnce(request.GetRequest(), func(tx namespace.Tx) error {
		for _, name := range request.GetKeep() {
			if err := tx.Rename(string(request.GetTo())+"/"+string(name), string(request.GetFrom())+"/"+string(name)); err != nil {
				return err
			}
		}
		if aside := request.GetAside(); len(aside) > 0 {
			if err := tx.Rename(string(request.GetTo()), string(aside)); err != nil {
				return err
			}
		}
		return tx.Rename(string(request.GetFrom()), string(request.GetTo()))
	}, nil)
}

func (s *service) Remove(_ context.Context, request *hdfspb.RemoveRequest) (*hdfspb.Done, error) {
	var files []uint64
	return &hdfspb.Done{}, s.serveOnce(request.GetRequest(), func(tx namespace.Tx) (err error) {
		files, err = tx.Remove(string(request.GetPath()), request.GetRecursive())
		return err
	}, func() {
		for _, id := range files {
			s.blocks.Remove(id)
		}
	})
}

func (s *service) SetReplication(
	_ context.Context, request *hdfspb.SetReplicationRequest,
) (*hdfspb.SetReplicationReply, error) {
	if err := checkReplication(request.GetReplication()); err != nil {
		return nil, err
	}
	var files []uint64
	err := s.serveOnce(request.GetRequest(), func(tx namespace.Tx) (err error) {
		files, err = tx.SetReplication(string(request.GetPath()), uint32(request.GetReplication()))
		return err
	}, func() {
		for _, id := range files {
			s.blocks.SetReplication(id, int(request.GetReplication()))
		}
	})
	return &hdfspb.SetReplicationReply{Datanodes: uint32(locked(s, s.blocks.Members))}, err
}
