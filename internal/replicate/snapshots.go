package replicate

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"
)

// A snapshotStore keeps a member's latest snapshot. Left alone, Raft would try for ever
// to read one that is damaged, or to store one on a disk that is full.
type snapshotStore struct {
	*raft.FileSnapshotStore
	dir    string
	member *member
}

func openSnapshots(raftDir string, m *member) (*snapshotStore, error) {
	files, err := raft.NewFileSnapshotStoreWithLogger(raftDir, 1, m.raftLog)
	if err != nil {
		return nil, err
	}
	s := &snapshotStore{files, filepath.Join(raftDir, "snapshots"), m}
	// Raft leaves behind the snapshots that a crash interrupted.
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".tmp" {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.dir, entry.Name())))
		}
	}
	return s, err
}

// latest returns the index of the snapshot, or 0 if there is none.
func (s *snapshotStore) latest() (uint64, error) {
	whole, err := s.FileSnapshotStore.List()
	if len(whole) == 0 {
		return 0, err
	}
	return whole[0].Index, err
}

func (s *snapshotStore) List() ([]*raft.SnapshotMeta, error) {
	whole, err := s.FileSnapshotStore.List()
	if len(whole) == 0 && s.member.store.hasFile() {
		s.replace()
	}
	return whole, err
}

func (s *snapshotStore) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	meta, content, err := s.FileSnapshotStore.Open(id)
	if err != nil {
		s.replace()
	}
	return meta, content, err
}

// replace has a lost snapshot made again from the file. To stop instead could cost the
// majority: a snapshot is read just when another master needs filling.
func (s *snapshotStore) replace() {
	s.member.raftLog.Error("the snapshot is damaged or missing", "dir", s.dir)
	s.member.store.demandSnapshot()
}

func (s *snapshotStore) Create(
	version raft.SnapshotVersion, index, term uint64,
	members raft.Configuration, membersIndex uint64, transport raft.Transport,
) (raft.SnapshotSink, error) {
	sink, err := s.FileSnapshotStore.Create(version, index, term, members, membersIndex, transport)
	return strictSink{sink, s}, s.stopOn(err)
}

func (s *snapshotStore) stopOn(err error) error {
	if err != nil {
		s.member.fail(fmt.Errorf("cannot write a snapshot to %s: %w", s.dir, err))
	}
	return err
}

// A strictSink stops the master if its disk refuses a snapshot.
type strictSink struct {
	raft.SnapshotSink
	store *snapshotStore
}

func (s strictSink) Write(p []byte) (int, error) {
	n, err := s.SnapshotSink.Write(p)
	return n, s.store.stopOn(err)
}

func (s strictSink) Close() error { return s.store.stopOn(s.SnapshotSink.Close()) }
