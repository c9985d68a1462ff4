package namespace

import (
	"bytes"
	"path"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

var errNotFound = status.Error(codes.NotFound, "no such file or directory")

// refuse returns a refusal whose format has one verb, for a path.
func refuse(code codes.Code, format, name string) error {
	return status.Errorf(code, format, printable.Line(name))
}

// split checks a path and returns its elements.
func split(name string) ([]string, error) {
	switch {
	case len(name) > config.MaxPathBytes:
		return nil, status.Errorf(codes.InvalidArgument, "a path of %d bytes is over the limit of %d",
			len(name), config.MaxPathBytes)
	case !path.IsAbs(name) || path.Clean(name) != name:
		return nil, refuse(codes.InvalidArgument, "%s is not a clean absolute path, such as /dir/file", name)
	case name == "/":
		return nil, nil
	}
	return strings.Split(name[1:], "/"), nil
}

func entryKey(parent uint64, name string) []byte { return append(idKey(parent), name...) }

func decodeEntry(key, value []byte) (*hdfspb.Entry, error) {
	entry := &hdfspb.Entry{}
	err := boltfile.Decode(key, value, entry)
	entry.Name = bytes.Clone(key[len(idKey(0)):])
	return entry, err
}

// A slot is the place of a name in its directory, and what is there, if anything.
type slot struct {
	key   []byte
	entry *hdfspb.Entry
}

func (t Tx) slot(parent *hdfspb.Entry, name string) (s slot, err error) {
	s.key = entryKey(parent.GetId(), name)
	if value := t.tx.Bucket(entriesBucket).Get(s.key); value != nil {
		s.entry, err = decodeEntry(s.key, value)
	}
	return s, err
}

func root() slot { return slot{entry: &hdfspb.Entry{Name: []byte("/"), Directory: true}} }

// find returns the slot of a path whose directory exists. The root's has no key.
func (t Tx) find(name string) (slot, error) {
	elements, err := split(name)
	found := root()
	for i := 0; err == nil && i < len(elements); i++ {
		if !found.entry.GetDirectory() {
			return slot{}, refuse(codes.NotFound, "there is no directory %s", "/"+path.Join(elements[:i]...))
		}
		found, err = t.slot(found.entry, elements[i])
	}
	return found, err
}

// existing is find for a path that must exist.
func (t Tx) existing(name string) (slot, error) {
	found, err := t.find(name)
	if status.Code(err) == codes.NotFound || err == nil && found.entry == nil {
		return slot{}, errNotFound
	}
	return found, err
}

// Stat returns the entry at a path.
func (t Tx) Stat(name string) (*hdfspb.Entry, error) {
	found, err := t.existing(name)
	return found.entry, err
}

// List returns the entries of a directory that come after a name, in order,
// up to a limit.
func (t Tx) List(name, after string, limit int) ([]*hdfspb.Entry, error) {
	dir, err := t.Stat(name)
	if err != nil {
		return nil, err
	}
	if !dir.GetDirectory() {
		return nil, status.Error(codes.InvalidArgument, "not a directory")
	}
	return t.children(dir, after, limit)
}

func (t Tx) children(dir *hdfspb.Entry, after string, limit int) ([]*hdfspb.Entry, error) {
	var entries []*hdfspb.Entry
	prefix, cursor := idKey(dir.GetId()), t.tx.Bucket(entriesBucket).Cursor()
	key, value := cursor.Seek(entryKey(dir.GetId(), after+"\x00"))
	for ; bytes.HasPrefix(key, prefix) && len(entries) < limit; key, value = cursor.Next() {
		entry, err := decodeEntry(key, value)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// walk visits a slot and all under it, in name order. It holds no cursor while
// visit runs, so visit may change the slot.
func (t Tx) walk(name string, top slot, visit func(name string, s slot) error) error {
	const pageSize = 1000
	if err := visit(name, top); err != nil || !top.entry.GetDirectory() {
		return err
	}
	for after := ""; ; {
		page, err := t.children(top.entry, after, pageSize)
		if err != nil {
			return err
		}
		for _, entry := range page {
			after = string(entry.GetName())
			child := slot{entryKey(top.entry.GetId(), after), entry}
			if err := t.walk(path.Join(name, after), child, visit); err != nil {
				return err
			}
		}
		if len(page) < pageSize {
			return nil
		}
	}
}

// Files calls visit with each file at or under a path, in name order.
func (t Tx) Files(name string, visit func(name string, file *hdfspb.Entry)) error {
	top, err := t.existing(name)
	if err != nil {
		return err
	}
	return t.walk(name, top, func(name string, s slot) error {
		if !s.entry.GetDirectory() {
			visit(name, s.entry)
		}
		return nil
	})
}
