package shuffle

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/mrmini/mrmini/internal/base/offheap"
	"github.com/mrmini/mrmini/internal/mapred/shuffle/runfile"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	// A segment of the tracker's own is read in place if it has minBorrowedBytes,
	// for as long as that takes no more than maxBorrowed descriptors.
	minBorrowedBytes = 64 << 10
	maxBorrowed      = 2 * fanIn
)

// errScratch marks a fault of the reducer's own disk, for which no map is to blame.
var errScratch = errors.New("keep fetched map output")

// A holding is the reducer's partition of one version of a map's output. That
// of a dropped map is the zero holding.
type holding struct {
	attempt  string
	version  uint64
	segment  runfile.Segment
	borrowed *runfile.File // the tracker's file, whose frames are not yet checked
	copy     place         // or else that of the checked copy
}

// A store keeps fetched segments in memory while that lasts, and then in one
// file for each scratch directory. It is safe for concurrent use.
type store struct {
	mu       sync.Mutex
	scratch  scratch
	memory   memoryFile
	inMemory place    // where the next copy goes there
	files    []*place // and in each file
	turn     int
	vacant   map[int64][]place // by size: a retry needs just what the failed try had
	borrowed map[*runfile.File]bool
	closed   bool
}

// A place is in the memory or in a file, each of which holds copies end to end.
type place struct {
	medium
	offset int64
}

type medium interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
}

func newStore(memory int64, dirs []string) (s *store, err error) {
	s = &store{scratch: scratch{dirs: dirs}, vacant: map[int64][]place{}, borrowed: map[*runfile.File]bool{}}
	s.inMemory.medium = &s.memory
	s.memory.block, err = offheap.New[byte](int(memory))
	return s, err
}

// borrow takes over a file to read its segment in place, or returns nil if a
// copy is better. The descriptor keeps the data even if the file is discarded.
func (s *store) borrow(output *pb.MapOutput, segment runfile.Segment, file *runfile.File) *holding {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || segment.Length < minBorrowedBytes || len(s.borrowed) == maxBorrowed {
		return nil
	}
	s.borrowed[file] = true
	return &holding{attempt: output.Attempt, version: output.Version, segment: segment, borrowed: file}
}

// copy checks and keeps a segment's frames.
func (s *store) copy(output *pb.MapOutput, segment runfile.Segment, frames io.Reader) (*holding, error) {
	at, err := s.reserve(segment.Length)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errScratch, err)
	}
	segment.Source, segment.Offset = at.medium, at.offset
	h := &holding{attempt: output.Attempt, version: output.Version, segment: segment, copy: at}
	if err := segment.Copy(&at, frames); err != nil {
		s.release(h)
		return nil, err
	}
	return h, nil
}

// Write fills the place, and moves on.
func (p *place) Write(data []byte) (int, error) {
	n, err := p.WriteAt(data, p.offset)
	if p.offset += int64(n); err != nil {
		return n, fmt.Errorf("%w: %w", errScratch, err)
	}
	return n, nil
}

func (s *store) reserve(size int64) (place, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return place{}, os.ErrClosed
	}
	if vacant := s.vacant[size]; len(vacant) > 0 {
		s.vacant[size] = vacant[1:]
		return vacant[0], nil
	}
	next := &s.inMemory
	if size > int64(len(s.memory.block.Items))-next.offset {
		if len(s.files) < max(len(s.scratch.dirs), 1) {
			if err := s.addFile(); err != nil {
				return place{}, err
			}
		}
		next = s.files[s.turn%len(s.files)]
		s.turn++
	}
	next.offset += size
	return place{next.medium, next.offset - size}, nil
}

// addFile makes a file without a name, which nothing can leave behind.
func (s *store) addFile() error {
	file, err := s.scratch.create()
	if err != nil {
		return err
	}
	s.files = append(s.files, &place{medium: file})
	return os.Remove(file.Name())
}

// release gives back what a holding takes up.
func (s *store) release(h *holding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if h.borrowed != nil {
		h.borrowed.Close()
		delete(s.borrowed, h.borrowed)
	} else if size := h.segment.Length; size > 0 {
		s.vacant[size] = append(s.vacant[size], h.copy)
	}
}

// close releases everything. Transfers that still run get errors from then on.
func (s *store) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.memory.Close()
	for _, file := range s.files {
		file.Close()
	}
	for file := range s.borrowed {
		file.Close()
	}
}

// A memoryFile is memory that can be freed while it is in use.
type memoryFile struct {
	mu    sync.RWMutex // held for reading by whoever touches the block
	block offheap.Block[byte]
}

func (m *memoryFile) ReadAt(data []byte, offset int64) (int, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if offset+int64(len(data)) > int64(len(m.block.Items)) {
		return 0, os.ErrClosed
	}
	return copy(data, m.block.Items[offset:]), nil
}

func (m *memoryFile) WriteAt(data []byte, offset int64) (int, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if offset+int64(len(data)) > int64(len(m.block.Items)) {
		return 0, os.ErrClosed
	}
	return copy(m.block.Items[offset:], data), nil
}

func (m *memoryFile) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.block.Free()
	return nil
}
