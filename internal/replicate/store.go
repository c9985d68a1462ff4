package replicate

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/base/durable"
	"github.com/mrmini/mrmini/proto/masterpb"
)

const (
	// A snapshot is due when the log has grown by the file's size, and by leastLog.
	// So snapshots write no more than the log does.
	leastLog = 4 << 20
	// entryOverhead is about what an entry takes in the log beyond its change.
	entryOverhead = 256

	refillRemedy = "move this master's directory aside and start it again, and the other two will fill it"
)

var (
	positionBucket = []byte("replica")
	positionKey    = []byte("position")

	errStale = errors.New("the change was worked out in an earlier term")
)

// A store is the master's file as Raft's state machine.
//
// The file records the index of the last entry that it holds, in the transaction
// that applies the entry. So an entry or a snapshot that it holds already is
// skipped, and a snapshot may be newer than Raft takes it to be.
type store struct {
	path   string
	format boltfile.Format
	disk   *disk

	file   atomic.Pointer[boltfile.File] // nil while there is none
	at     atomic.Pointer[position]
	logged atomic.Int64 // bytes of log since the last snapshot

	mu     sync.Mutex // held while the file changes or is replaced
	broken error      // why an entry was not applied, after which none may be
}

// A position says what a file holds.
type position struct {
	group  string
	index  uint64          // of its last change
	digest boltfile.Digest // of all but the record of the other two
}

func openStore(path string, format boltfile.Format) (*store, error) {
	format.Remedy = refillRemedy + "; if it has yet to join them, " + format.Remedy
	s := &store{path: path, format: format}
	s.at.Store(&position{})
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	return s, s.open()
}

// open leaves an older format as it is. The next leader upgrades every copy at the
// same place in the log.
func (s *store) open() error {
	file, err := boltfile.OpenAsItIs(s.path, s.format)
	if err != nil {
		return err
	}
	if err := s.locate(file); err != nil {
		return errors.Join(err, file.Close())
	}
	s.file.Store(file)
	return nil
}

// locate works out the position from the file itself.
func (s *store) locate(file *boltfile.File) error {
	return file.View(func(tx *boltfile.Tx) error {
		stored, err := readPosition(tx)
		s.at.Store(&position{stored.Group, stored.Index, tx.Digest() - tx.Bucket(positionBucket).Digest()})
		return err
	})
}

func (s *store) close() error {
	if file := s.file.Load(); file != nil {
		return file.Close()
	}
	return nil
}

func (s *store) hasFile() bool { return s.file.Load() != nil }

// position is zero while there is no file.
func (s *store) position() position { return *s.at.Load() }

func readPosition(tx *boltfile.Tx) (*masterpb.Position, error) {
	position, bucket := &masterpb.Position{}, tx.Bucket(positionBucket)
	if bucket == nil {
		return position, nil
	}
	return position, boltfile.Decode(positionKey, bucket.Get(positionKey), position)
}

func putPosition(tx *boltfile.Tx, at position) error {
	bucket, err := tx.CreateBucketIfNotExists(positionBucket)
	if err != nil {
		return err
	}
	return boltfile.Put(bucket, positionKey, &masterpb.Position{Group: at.group, Index: at.index})
}

// found makes the file, which it creates if there is none, a group's first copy.
func (s *store) found(at position, prepare func(*boltfile.File) error) error {
	if !s.hasFile() {
		if err := s.open(); err != nil {
			return err
		}
	}
	if err := s.file.Load().Upgrade(s.format); err != nil {
		return err
	}
	if prepare != nil {
		if err := prepare(s.file.Load()); err != nil {
			return err
		}
	}
	if err := s.file.Load().Update(func(tx *boltfile.Tx) error { return putPosition(tx, at) }); err != nil {
		return err
	}
	return s.locate(s.file.Load())
}

// Apply returns an error, or nil once the entry is in the file.
func (s *store) Apply(entry *raft.Log) any { return s.ApplyBatch([]*raft.Log{entry})[0] }

// ApplyBatch applies entries in one transaction. A master that cannot stops, since
// its file must skip none.
func (s *store) ApplyBatch(entries []*raft.Log) []any {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.disk.timeWrite()()
	outcomes := make([]any, len(entries))
	if s.broken == nil {
		s.breakOn(s.apply(entries, outcomes))
	}
	if s.broken != nil {
		for i := range outcomes {
			outcomes[i] = s.broken
		}
	}
	return outcomes
}

func (s *store) breakOn(err error) {
	if err != nil {
		s.broken = fmt.Errorf("cannot keep up with the other masters: %w", err)
		s.disk.fail(s.broken)
	}
}

func (s *store) apply(entries []*raft.Log, outcomes []any) error {
	var changes []change
	for i, entry := range entries {
		s.logged.Add(int64(len(entry.Data)) + entryOverhead)
		if entry.Type != raft.LogCommand || entry.Index <= s.position().index {
			continue
		}
		c, err := decodeChange(entry)
		if err != nil {
			return fmt.Errorf("entry %d of the log %w; %s", entry.Index, err, refillRemedy)
		}
		if c.term == entry.Term {
			changes = append(changes, c)
		} else {
			outcomes[i] = errStale
		}
	}
	if len(changes) == 0 {
		return nil
	}
	if !s.hasFile() {
		return fmt.Errorf("%s is missing; %s", s.path, refillRemedy)
	}
	return s.advance(changes)
}

// advance makes changes in one transaction.
func (s *store) advance(changes []change) error {
	at := s.position()
	err := s.file.Load().Update(func(tx *boltfile.Tx) (err error) {
		for _, c := range changes {
			if c.base != nil && *c.base != at.digest {
				return s.diverged(at)
			}
			at.index = c.index
			if at.digest, err = tx.Repeat(c.writes, at.digest); err != nil {
				return err
			}
		}
		return putPosition(tx, at)
	})
	if err == nil {
		s.at.Store(&at)
	}
	return err
}

// demandSnapshot makes one due, however short the log is.
func (s *store) demandSnapshot() { s.logged.Store(math.MaxInt64 / 2) }

// takeSnapshotDue reports whether a snapshot is due, and if so counts anew.
func (s *store) takeSnapshotDue() bool {
	if s.logged.Load() < leastLog {
		return false
	}
	info, err := os.Stat(s.path)
	if err != nil || s.logged.Load() < info.Size() {
		return false
	}
	s.logged.Store(0)
	return true
}

// Snapshot returns the store itself, which copies the file when Raft is ready.
func (s *store) Snapshot() (raft.FSMSnapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s, s.broken
}

// Persist writes a snapshot: the file's index in 8 big-endian bytes, and the file.
func (s *store) Persist(sink raft.SnapshotSink) error {
	err := s.file.Load().View(func(tx *boltfile.Tx) error {
		position, err := readPosition(tx)
		if err != nil {
			return err
		}
		if err := binary.Write(sink, binary.BigEndian, position.Index); err != nil {
			return err
		}
		_, err = tx.WriteTo(sink)
		return err
	})
	if err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

// Release ends a snapshot, which holds nothing.
func (s *store) Release() {}

// Restore replaces the file with a snapshot that is newer.
func (s *store) Restore(snapshot io.ReadCloser) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.broken == nil {
		s.breakOn(s.restore(snapshot))
	}
	return s.broken
}

func (s *store) restore(snapshot io.Reader) error {
	var index uint64
	if err := binary.Read(snapshot, binary.BigEndian, &index); err != nil || index <= s.position().index {
		return err
	}
	incoming, err := os.OpenFile(s.path+".incoming", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err := io.Copy(incoming, snapshot); err != nil {
		return errors.Join(err, incoming.Close(), os.Remove(incoming.Name()))
	}
	if err := errors.Join(durable.Commit(incoming, s.path), s.close()); err != nil {
		return err
	}
	s.logged.Store(0)
	return s.open()
}
