// Package store keeps a datanode's replicas on disk:
//
//	DIR/blocks-vVERSION-CLUSTER/
//	    blk_FILE_INDEX            a whole, synced replica
//	    blk_FILE_INDEX.corrupt    an empty file: the replica failed its last check
//	    blk_FILE_INDEX.N.tmp      a replica being written; never served
//
// The directory's name says whose blocks these are, so they cannot be parted
// from their cluster id.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mrmini/mrmini/hdfsmini/datanode/internal/disk"
	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/hdfsmini/internal/blockfile"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

const (
	corruptSuffix   = ".corrupt"
	temporarySuffix = ".tmp"
)

var poolName = regexp.MustCompile(`^blocks-v(\d+)-([0-9A-Za-z]+)$`)

// A Store is safe for concurrent use. It never holds its lock while it waits
// for the disk.
type Store struct {
	// Changed is signalled when there are reports to take.
	Changed chan struct{}
	// Alarm is signalled when a replica is newly found corrupt or gone.
	Alarm chan struct{}

	fs   disk.FS
	root string

	mu       sync.Mutex
	cluster  string
	replicas map[block.ID]*replica
	used     int64
	reports  []*hdfspb.Replica
}

// A replica stands for one file. A new file of the same block gets a new one,
// which tells a check that its finding is out of date.
type replica struct {
	length  int64
	corrupt bool
}

// Open finds the replicas under root, and clears away half-written ones.
func Open(files disk.FS, root string) (*Store, error) {
	absolute, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	s := &Store{
		Changed: make(chan struct{}, 1), Alarm: make(chan struct{}, 1), fs: files, root: absolute,
		replicas: map[block.ID]*replica{},
	}
	names, err := files.List(s.root)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		match := poolName.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		if match[1] != strconv.Itoa(blockfile.Version) {
			return nil, fmt.Errorf(
				"%s has blocks in format version %s, and this mrmini reads version %d; run a newer mrmini",
				root, match[1], blockfile.Version)
		}
		if err := s.load(match[2]); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Store) load(cluster string) error {
	dir := s.pool(cluster)
	names, err := s.fs.List(dir)
	if err != nil {
		return err
	}
	marked := map[string]bool{}
	for _, name := range names {
		if replica, ok := strings.CutSuffix(name, corruptSuffix); ok {
			marked[replica] = true
		} else if strings.HasSuffix(name, temporarySuffix) {
			s.discard(filepath.Join(dir, name))
		}
	}
	for _, name := range names {
		id, ok := block.Parse(name)
		if !ok {
			continue
		}
		if s.cluster != "" && s.cluster != cluster {
			return fmt.Errorf("%s has blocks of two clusters, %s and %s; move one's directory away",
				s.root, s.cluster, cluster)
		}
		size, err := s.fs.Size(filepath.Join(dir, name))
		s.cluster = cluster
		s.set(id, &replica{length: blockfile.BlockLength(size), corrupt: marked[name] || err != nil})
	}
	return nil
}

func (s *Store) pool(cluster string) string {
	return filepath.Join(s.root, fmt.Sprintf("blocks-v%d-%s", blockfile.Version, cluster))
}

func (s *Store) dir() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pool(s.cluster)
}

func (s *Store) path(id block.ID) string { return filepath.Join(s.dir(), id.String()) }

// discard removes a file that does no harm if it stays.
func (s *Store) discard(path string) { _ = s.fs.Remove(path) }

// Cluster returns the id of the cluster whose blocks the store holds, or "" if
// it holds none.
func (s *Store) Cluster() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.replicas) == 0 {
		return ""
	}
	return s.cluster
}

// Join makes the store a cluster's, unless it holds another's blocks. It then
// reports every replica.
func (s *Store) Join(cluster string) error {
	dir := s.pool(cluster)
	if match := poolName.FindStringSubmatch(filepath.Base(dir)); match == nil || match[2] != cluster {
		return fmt.Errorf("%q is not a cluster id", cluster)
	}
	if err := s.makeDir(dir); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.replicas) > 0 && s.cluster != cluster {
		return fmt.Errorf("%s holds blocks of cluster %s, not of %s", s.root, s.cluster, cluster)
	}
	s.cluster = cluster
	s.reports = nil
	for id := range s.replicas {
		s.report(id, false)
	}
	return nil
}

func (s *Store) makeDir(dir string) error {
	if err := s.fs.MkdirAll(dir); err != nil {
		return err
	}
	return errors.Join(s.fs.SyncDir(s.root), s.fs.SyncDir(filepath.Dir(s.root)))
}

// Delete removes a replica, if there is one. Either way it is reported gone. It is
// forgotten first, so that no read takes its absence for damage.
func (s *Store) Delete(id block.ID) error {
	s.mu.Lock()
	s.set(id, nil)
	s.report(id, false)
	s.mu.Unlock()
	defer s.discard(s.path(id) + corruptSuffix) // last, so that a crash leaves no corrupt file unmarked
	if err := s.fs.Remove(s.path(id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Usage returns the number of replicas and the bytes of their blocks.
func (s *Store) Usage() (replicas, bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return int64(len(s.replicas)), s.used
}

// IDs returns the blocks of which there are replicas, in no order.
func (s *Store) IDs() []block.ID {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.replicas))
}

func (s *Store) get(id block.ID) *replica {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.replicas[id]
}

// set replaces or, with nil, forgets a replica. The caller holds mu.
func (s *Store) set(id block.ID, r *replica) {
	if old := s.replicas[id]; old != nil {
		s.used -= old.length
		delete(s.replicas, id)
	}
	if r != nil {
		s.used += r.length
		s.replicas[id] = r
	}
}
