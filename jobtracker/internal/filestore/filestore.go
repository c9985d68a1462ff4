// Package filestore keeps the files that are shipped with jobs, each under the
// SHA-256 of its content.
//
// A JobTracker that is alone keeps them in a directory. Several keep them in the
// journal's file, since that is what they replicate. Both places are always read.
package filestore

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/base/diskspace"
	"github.com/mrmini/mrmini/internal/base/durable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/rpc"
)

// grace is how long a file that no job uses is kept, for the job that is
// about to be submitted with it.
const grace = time.Hour

// A Store is safe for concurrent use.
type Store struct {
	dir        string
	journal    *boltfile.File
	replicated bool

	mu sync.Mutex // keeps Sweep from removing what has just been promised
	// The grace of the files in the journal is not stored: it starts again with each new leader.
	opened time.Time
	kept   map[string]time.Time
}

// Open creates dir if need be. If the journal is replicated, new files go there.
func Open(dir string, journal *boltfile.File, replicated bool) (*Store, error) {
	s := &Store{dir: dir, journal: journal, replicated: replicated, opened: time.Now(), kept: map[string]time.Time{}}
	return s, os.MkdirAll(dir, 0o700)
}

// MoveInto moves the files in dir to a journal that is about to be replicated. It
// may be repeated after a crash.
func MoveInto(journal *boltfile.File, dir string) error {
	s, err := Open(dir, journal, true)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path, err := s.path(entry.Name())
		if err != nil {
			continue // the remains of an upload
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(s.copyToJournal(entry.Name(), file), file.Close()); err != nil {
			return err
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) path(hash string) (string, error) {
	if len(hash) != 2*sha256.Size || strings.Trim(hash, "0123456789abcdef") != "" {
		return "", fmt.Errorf("%.80q is not a SHA-256 in lower-case hex", hash)
	}
	return filepath.Join(s.dir, hash), nil
}

// Put stores the pieces that next returns until io.EOF, and returns their hash.
func (s *Store) Put(next func() ([]byte, error)) (string, error) {
	file, err := os.CreateTemp(s.dir, "upload-*")
	if err != nil {
		return "", err
	}
	if s.replicated {
		defer file.Close()
		return s.putInJournal(file, next)
	}
	hash, err := receiveHashed(file, next)
	if err != nil {
		return "", errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return hash, durable.Commit(file, filepath.Join(s.dir, hash))
}

// putInJournal unlinks the spool first. A leader that is killed may never lead again,
// and only a leader sweeps.
func (s *Store) putInJournal(spool *os.File, next func() ([]byte, error)) (string, error) {
	if err := os.Remove(spool.Name()); err != nil {
		return "", err
	}
	hash, err := receiveHashed(spool, next)
	if err != nil {
		return "", err
	}
	// Every master would stop, one after another, if its disk filled with this file.
	const copies = 3 // in the log, the journal and a snapshot
	info, err := spool.Stat()
	if err != nil {
		return "", err
	}
	if free, err := diskspace.Free(s.dir); err == nil && free < copies*info.Size() {
		return "", fmt.Errorf("a shipped file of %s takes %d times that on each JobTracker's disk, and %s has %s free",
			config.FormatSize(info.Size()), copies, s.dir, config.FormatSize(free))
	}
	return hash, s.copyToJournal(hash, spool)
}

// CheckRoom fails if the store's disk is full or broken, and not just too small for one file.
func (s *Store) CheckRoom() error {
	const least = 16 << 20 // the step by which a large journal grows
	probe, err := os.CreateTemp(s.dir, "probe-*")
	if err != nil {
		return err
	}
	defer probe.Close()
	if err := os.Remove(probe.Name()); err != nil {
		return err
	}
	_, err = io.CopyN(probe, rand.Reader, least) // which no file system can compress
	return err
}

func receiveHashed(file io.Writer, next func() ([]byte, error)) (hash string, _ error) {
	sum := sha256.New()
	for size := 0; ; {
		piece, err := next()
		if errors.Is(err, io.EOF) {
			return hex.EncodeToString(sum.Sum(nil)), nil
		} else if err != nil {
			return "", err
		}
		if size += len(piece); size > config.MaxShippedBytes {
			return "", fmt.Errorf("a shipped file is past the limit of %s", config.FormatSize(config.MaxShippedBytes))
		}
		if _, err := io.MultiWriter(file, sum).Write(piece); err != nil {
			return "", err
		}
	}
}

// Keep returns the size of a stored file, and renews its grace.
func (s *Store) Keep(hash string) (int64, error) {
	path, err := s.path(hash)
	if err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || s.replicated {
		size, err := s.sizeInJournal(hash)
		if err == nil {
			s.kept[hash] = time.Now()
		}
		return size, err
	} else if err != nil {
		return 0, err
	}
	return info.Size(), os.Chtimes(path, time.Time{}, time.Now())
}

// Read hands a stored file to use, in pieces that it may keep.
func (s *Store) Read(hash string, use func([]byte) error) error {
	path, err := s.path(hash)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return s.readInJournal(hash, use)
	} else if err != nil {
		return err
	}
	defer file.Close()
	return rpc.SendChunks(file, use)
}

// Sweep removes the files that are not in use and past their grace, and with
// them the remains of interrupted uploads.
func (s *Store) Sweep(used map[string]bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && !used[entry.Name()] && time.Since(info.ModTime()) > grace {
			err = os.Remove(filepath.Join(s.dir, entry.Name()))
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return s.sweepJournal(used)
}
