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

// Read calls yield with a run of a replica's chunks, each verified, and valid until
// yield returns. The error matches fs.ErrNotExist if there is no replica, and
// block.ErrDamaged if it is not as it was written. Either is reported if it is news.
func (s *Store) Read(id block.ID, first, count int, yield func(*hdfspb.Chunk) error) error {
	r := s.get(id)
	if r == nil {
		return fs.ErrNotExist
	}
	err := s.read(id, r, first, count, yield)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, block.ErrDamaged) {
		s.record(id, r, err, false)
	}
	return err
}

func (s *Store) read(id block.ID, r *replica, first, count int, yield func(*hdfspb.Chunk) error) error {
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
		if err := id.Verify(number, chunk); err != nil {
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
func (s *Store) Verify(ctx context.Context, id block.ID, asked bool) (err error) {
	r := s.get(id)
	if r != nil {
		chunks, goOn := max(1, block.Count(r.length, block.ChunkSize)), func(*hdfspb.Chunk) error { return ctx.Err() }
		if err = s.read(id, r, 0, chunks, goOn); err != nil && !errors.Is(err, block.ErrDamaged) {
			err = s.read(id, r, 0, chunks, goOn) // An I/O error may pass.
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	s.record(id, r, err, asked)
	return err
}

// record notes what was found of r, unless another file has taken its place. A mark on
// disk lets a finding outlast a restart. If that is lost, the damage is found again.
func (s *Store) record(id block.ID, r *replica, finding error, asked bool) {
	gone := errors.Is(finding, fs.ErrNotExist)
	s.mu.Lock()
	current := r != nil && s.replicas[id] == r
	news := current && (gone || r.corrupt != (finding != nil))
	if news && gone {
		s.set(id, nil)
	} else if news {
		r.corrupt = finding != nil
	}
	if news || asked {
		s.report(id, current && finding == nil)
	}
	s.mu.Unlock()
	if !news {
		return
	}
	if finding != nil {
		signal(s.Alarm)
	}
	if gone || finding == nil {
		s.discard(s.path(id) + corruptSuffix)
	} else if mark, err := s.fs.Create(s.path(id) + corruptSuffix); err == nil {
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
