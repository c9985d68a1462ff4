package replicate

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	bolt "go.etcd.io/bbolt"

	"github.com/mrmini/mrmini/internal/base/boltfile"
)

const lockWait = time.Second

var idKey = []byte("mrmini-id")

// A logStore holds a member's id, its votes and its log.
//
// Raft meets some errors of its store with a panic, and others by trying for ever as a
// member that looks well. So it is shown none: see must.
type logStore struct {
	*raftboltdb.BoltStore
	path string
	disk *disk
}

func openLog(path, owner string, disk *disk) (*logStore, error) {
	// An empty file is what a crash leaves of a new one.
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		if err := boltfile.CheckPages(path, boltfile.Format{Owner: owner, Remedy: refillRemedy}); err != nil {
			return nil, err
		}
	}
	l := &logStore{path: path, disk: disk}
	options := &bolt.Options{Timeout: lockWait, NoFreelistSync: true, FreelistType: bolt.FreelistMapType}
	err := l.try(func() (err error) {
		l.BoltStore, err = raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: options})
		return err
	})
	if err != nil {
		return nil, err
	}
	return l, nil
}

// id gives a new log a new id. A master that has lost its log has forgotten its
// votes, so it must not be taken for the member that cast them.
func (l *logStore) id() (string, error) {
	id, err := l.Get(idKey)
	if errors.Is(err, raftboltdb.ErrKeyNotFound) {
		id = []byte(rand.Text())
		err = l.BoltStore.Set(idKey, id)
	}
	return string(id), err
}

// verify checks that the entries after a snapshot are all there, and sound.
func (l *logStore) verify(snapshot uint64) error {
	return l.try(func() error {
		last, err := l.LastIndex()
		for index := snapshot + 1; index <= last && err == nil; index++ {
			err = l.read(index, &raft.Log{})
			if errors.Is(err, raft.ErrLogNotFound) {
				err = fmt.Errorf("%w: it lacks entry %d", boltfile.ErrDamaged, index)
			}
		}
		return err
	})
}

func (l *logStore) read(index uint64, entry *raft.Log) error {
	err := l.BoltStore.GetLog(index, entry)
	if errors.Is(err, raft.ErrLogNotFound) {
		return err
	}
	if err == nil && entry.Type == raft.LogCommand {
		_, err = decodeChange(entry)
	} else if err == nil && entry.Type == raft.LogConfiguration {
		raft.DecodeConfiguration(entry.Data) // which panics if it cannot
	}
	if err != nil || entry.Index != index || entry.Type > raft.LogConfiguration {
		return fmt.Errorf("%w: entry %d is unreadable", boltfile.ErrDamaged, index)
	}
	return nil
}

// try names the file in an error, and the remedy if that is damage.
func (l *logStore) try(use func() error) error {
	err := boltfile.CatchDamage(use)
	if errors.Is(err, boltfile.ErrDamaged) {
		return fmt.Errorf("%s %w; %s", l.path, err, refillRemedy)
	} else if err != nil {
		return fmt.Errorf("cannot use %s: %w", l.path, err)
	}
	return nil
}

// must does not return if use fails. It stops the master, and ends the goroutine of
// Raft's that called, which so acts on nothing that the disk does not hold.
func (l *logStore) must(use func() error) {
	defer l.disk.timeWrite()()
	if err := l.try(use); err != nil {
		l.disk.fail(err)
		runtime.Goexit()
	}
}

func (l *logStore) GetLog(index uint64, entry *raft.Log) (missing error) {
	l.must(func() error {
		err := l.read(index, entry)
		if errors.Is(err, raft.ErrLogNotFound) { // It is in a snapshot.
			missing, err = err, nil
		}
		return err
	})
	return missing
}

func (l *logStore) StoreLogs(entries []*raft.Log) error {
	l.must(func() error { return l.BoltStore.StoreLogs(entries) })
	return nil
}

func (l *logStore) DeleteRange(first, last uint64) error {
	l.must(func() error { return l.BoltStore.DeleteRange(first, last) })
	return nil
}

func (l *logStore) Set(key, value []byte) error {
	l.must(func() error { return l.BoltStore.Set(key, value) })
	return nil
}

func (l *logStore) SetUint64(key []byte, value uint64) error {
	l.must(func() error { return l.BoltStore.SetUint64(key, value) })
	return nil
}
