package store

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/hdfsmini/internal/blockfile"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

var spareChunks = sync.Pool{New: func() any { return &hdfspb.Chunk{} }}

// Find returns the absolute path of a replica's file, if there is a replica.
func (s *Store) Find(id block.ID) (path string, ok bool) { return s.path(id), s.get(id) != nil }

// Read calls yield with a run of a replica's chunks, unverified. A chunk is
// valid until yield returns. The error matches fs.ErrNotExist if there is no
// replica, and block.ErrDamaged if its file is plainly wrong.
func (s *Store) Read(id block.ID, first, count int, yield func(*hdfspb.Chunk) error) error {
	return s.read(id, s.get(id), first, count, yield)
}

func (s *Store) read(id block.ID, r *replica, first, count int, yield func(*hdfspb.Chunk) error) error {
	if r == nil {
		return fs.ErrNotExist
	}
	file, err := s.fs.Open(s.path(id))
	if err != nil {
		return err
	}
	defer file.Close()
	if err := blockfile.CheckHeader(file, id); err != nil {
		return err
	}
	chunk := spareChunks.Get().(*hdfspb.Chunk)
	defer spareChunks.Put(chunk)
	for number := first; number < first+count; number++ {
		if err := blockfile.ReadChunk(file, r.length, number, chunk); err != nil {
			return err
		}
		if err := yield(chunk); err != nil {
			return err
		}
	}
	return nil
}

// Verify reads a replica back, and returns what is wrong with it. The finding
// is reported if it is news, or if the NameNode has asked.
func (s *Store) Verify(ctx context.Context, id block.ID, asked bool) error {
	r := s.get(id)
	if r == nil {
		s.record(id, nil, fs.ErrNotExist, asked)
		return nil
	}
	err := s.readBack(ctx, id, r)
	if err != nil && !errors.Is(err, block.ErrDamaged) {
		err = s.readBack(ctx, id, r) // An I/O error may pass.
	}
	if ctx.Err() != nil {
		return nil
	}
	if news := s.record(id, r, err, asked); news && err == nil {
		s.discard(s.path(id) + corruptSuffix)
	} else if news && !errors.Is(err, fs.ErrNotExist) {
		s.markCorrupt(id)
	}
	return err
}

func (s *Store) readBack(ctx context.Context, id block.ID, r *replica) error {
	number := -1
	return s.read(id, r, 0, max(1, block.Count(r.length, block.ChunkSize)), func(chunk *hdfspb.Chunk) error {
		number++
		return errors.Join(ctx.Err(), id.Verify(number, chunk))
	})
}

// record notes what a check of r found, and reports whether that is news.
func (s *Store) record(id block.ID, r *replica, finding error, asked bool) (news bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	current := r != nil && s.replicas[id] == r
	switch {
	case !current:
	case errors.Is(finding, fs.ErrNotExist):
		news = true
		s.set(id, nil)
	default:
		news, r.corrupt = r.corrupt != (finding != nil), finding != nil
	}
	if news || asked {
		s.report(id, current && finding == nil)
	}
	if news && finding != nil {
		signal(s.Alarm)
	}
	return news
}

// markCorrupt lets a finding outlast a restart. If the mark is lost, the next
// check or reader finds the damage again.
func (s *Store) markCorrupt(id block.ID) {
	if mark, err := s.fs.Create(s.path(id) + corruptSuffix); err == nil {
		_ = mark.Close()
	}
}

// Vanished returns the replicas whose files are not in the directory.
func (s *Store) Vanished() ([]block.ID, error) {
	ids := s.IDs()
	names, err := s.fs.List(s.dir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	present := make(map[string]bool, len(names))
	for _, name := range names {
		present[name] = true
	}
	return slices.DeleteFunc(ids, func(id block.ID) bool { return present[id.String()] }), nil
}
