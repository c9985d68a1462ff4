package namespace

import (
	"math/rand/v2"
	"path"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

var errRoot = status.Error(codes.InvalidArgument, "the root cannot be moved or removed")

// newDirectoryID is never the root's.
func newDirectoryID() uint64 { return max(1, rand.Uint64()) }

func (t Tx) put(key []byte, entry *hdfspb.Entry) error {
	entry.Name = nil
	return boltfile.Put(t.tx.Bucket(entriesBucket), key, entry)
}

// MkdirAll makes a directory and those of its parents that are missing.
func (t Tx) MkdirAll(name string) error {
	elements, err := split(name)
	if err != nil {
		return err
	}
	at := root()
	for i, element := range elements {
		if at, err = t.slot(at.entry, element); err != nil {
			return err
		}
		if at.entry == nil {
			at.entry = &hdfspb.Entry{Id: newDirectoryID(), Directory: true, ModifiedUnixNanos: time.Now().UnixNano()}
			if err := t.put(at.key, at.entry); err != nil {
				return err
			}
		}
		if !at.entry.GetDirectory() {
			return refuse(codes.AlreadyExists, "%s is a file", "/"+path.Join(elements[:i+1]...))
		}
	}
	return nil
}

// Rename moves an entry to a free name.
func (t Tx) Rename(from, to string) error {
	source, err := t.existing(from)
	if err != nil {
		return err
	}
	target, err := t.find(to)
	switch {
	case err != nil:
		return err
	case source.key == nil:
		return errRoot
	case target.entry != nil:
		return refuse(codes.AlreadyExists, "%s already exists", to)
	case strings.HasPrefix(to, from+"/"):
		return refuse(codes.InvalidArgument, "%s is inside the directory that is to move", to)
	}
	if len(to) > len(from) {
		if err := t.walk(to, source, checkMovedPath); err != nil {
			return err
		}
	}
	if err := t.tx.Bucket(entriesBucket).Delete(source.key); err != nil {
		return err
	}
	return t.put(target.key, source.entry)
}

func checkMovedPath(name string, _ slot) error {
	if len(name) > config.MaxPathBytes {
		return status.Errorf(codes.InvalidArgument,
			"a path under it would have %d bytes, over the limit of %d; choose a shorter name",
			len(name), config.MaxPathBytes)
	}
	return nil
}

// Remove removes a file or an empty directory, or if recursive whatever is at
// the path, if anything. It returns the ids of the files.
func (t Tx) Remove(name string, recursive bool) (files []uint64, err error) {
	top, err := t.existing(name)
	switch {
	case recursive && status.Code(err) == codes.NotFound:
		return nil, nil
	case err != nil:
		return nil, err
	case top.key == nil:
		return nil, errRoot
	}
	// The keys go only after the walk: bbolt's cursors step over each page that
	// the transaction has emptied, which would make this quadratic.
	var keys [][]byte
	err = t.walk(name, top, func(_ string, s slot) error {
		if !recursive && len(keys) > 0 {
			return status.Error(codes.AlreadyExists, "directory not empty")
		}
		if keys = append(keys, s.key); !s.entry.GetDirectory() {
			files = append(files, s.entry.GetId())
		}
		return nil
	})
	for i := 0; err == nil && i < len(keys); i++ {
		err = t.tx.Bucket(entriesBucket).Delete(keys[i])
	}
	return files, err
}

// SetReplication changes the files at or under a path, and returns their ids.
func (t Tx) SetReplication(name string, replication uint32) (files []uint64, err error) {
	top, err := t.existing(name)
	if err != nil {
		return nil, err
	}
	err = t.walk(name, top, func(_ string, s slot) error {
		if s.entry.GetDirectory() {
			return nil
		}
		files = append(files, s.entry.GetId())
		s.entry.Replication = replication
		return t.put(s.key, s.entry)
	})
	return files, err
}
