package store

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"

	"github.com/mrmini/mrmini/hdfsmini/datanode/internal/disk"
	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/hdfsmini/internal/blockfile"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// ErrNotJoined means that the store has no cluster yet to write blocks for.
var ErrNotJoined = errors.New("the datanode has not joined a cluster yet")

// A Writer is a new replica. Errors that match fs.ErrInvalid or
// block.ErrDamaged are the sender's fault.
type Writer struct {
	store           *Store
	id              block.ID
	path, temporary string
	file            disk.Output // nil once closed
	length          int64
}

// Create starts a replica. It will take the place of any that the block has here.
func (s *Store) Create(id block.ID) (*Writer, error) {
	if s.dir() == s.pool("") {
		return nil, ErrNotJoined
	}
	w := &Writer{store: s, id: id, path: s.path(id)}
	w.temporary = fmt.Sprintf("%s.%d%s", w.path, rand.Uint64(), temporarySuffix)
	file, err := s.fs.Create(w.temporary)
	if errors.Is(err, fs.ErrNotExist) { // The directory was deleted, or its disk replaced.
		if err = s.makeDir(filepath.Dir(w.path)); err == nil {
			file, err = s.fs.Create(w.temporary)
		}
	}
	if err != nil {
		return nil, err
	}
	w.file = file
	if _, err := file.Write(blockfile.Header(id)); err != nil {
		w.Abort()
		return nil, err
	}
	return w, nil
}

// Write verifies and appends the next chunk.
func (w *Writer) Write(chunk *hdfspb.Chunk) error {
	size := int64(len(chunk.GetData()))
	if size == 0 || size > block.ChunkSize || w.length%block.ChunkSize != 0 || w.length+size > config.MaxBlockSize {
		return fmt.Errorf("%w: a chunk of %d bytes cannot follow %d bytes", fs.ErrInvalid, size, w.length)
	}
	if err := w.id.Verify(int(w.length/block.ChunkSize), chunk); err != nil {
		return fmt.Errorf("the chunk %w", err)
	}
	w.length += size
	return blockfile.WriteChunk(w.file, chunk)
}

// Commit makes the replica durable and then visible, if it has the given length.
func (w *Writer) Commit(length int64) error {
	if length != w.length || length == 0 {
		return fmt.Errorf("%w: the block should have %d bytes, and has %d", fs.ErrInvalid, length, w.length)
	}
	s, file := w.store, w.file
	w.file = nil
	err := errors.Join(file.Sync(), file.Close())
	if err == nil {
		err = s.fs.Rename(w.temporary, w.path)
	}
	if err != nil {
		s.discard(w.temporary)
		return err
	}
	s.discard(w.path + corruptSuffix)
	if err := s.fs.SyncDir(filepath.Dir(w.path)); err != nil {
		return err // The file is whole, so a restart may find it.
	}
	if !w.publish() {
		return errors.Join(errors.New("the datanode has joined another cluster"), s.fs.Remove(w.path))
	}
	return nil
}

func (w *Writer) publish() bool {
	s := w.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if filepath.Dir(w.path) != s.pool(s.cluster) {
		return false
	}
	s.set(w.id, &replica{length: w.length})
	s.report(w.id, false)
	return true
}

// Abort gives the replica up. After Commit it does nothing.
func (w *Writer) Abort() {
	if w.file != nil {
		_ = w.file.Close() // Its data is not wanted.
		w.file = nil
		w.store.discard(w.temporary)
	}
}
