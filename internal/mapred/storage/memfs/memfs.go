// Package memfs is a deterministic storage.RenameFS in memory, for tests and
// the simulator. Every change is durable at once.
package memfs

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mrmini/mrmini/internal/mapred/storage"
)

var (
	errNotDir = errors.New("not a directory")
	errIsDir  = errors.New("is a directory")
)

// A Step is the moment before or after a call that changes the FS.
type Step struct {
	Op    string // create, write, close, mkdir, rename, exchange, link, touch, remove or syncdir
	Path  string // for a rename or a link, the old one
	After bool
}

// An FS holds local and hdfs:/// paths alike. It is safe for concurrent use.
type FS struct {
	// Hook, if set, is called at each Step, with no lock held. Its error is the
	// call's: before, nothing has changed, and after, everything has. Set it
	// while no call runs.
	Hook func(Step) error
	// NoExchange makes Replace unsupported, as on NFS.
	NoExchange bool

	mu    sync.Mutex
	roots map[string]*node
	clock int64 // counts changes, and gives files their times
}

type node struct {
	children map[string]*node // nil for a file
	data     []byte
	blocks   []storage.Block
	modified int64
}

func newDir() *node { return &node{children: map[string]*node{}} }

func (n *node) info(path string) storage.Info {
	info := storage.Info{
		Path: path, Size: int64(len(n.data)), Modified: time.Unix(n.modified, 0), Dir: n.children != nil,
	}
	if !info.Dir {
		info.Version.Tag = strconv.FormatInt(n.modified, 10)
	}
	return info
}

// New returns an FS with nothing but its roots.
func New() *FS { return &FS{roots: map[string]*node{"/": newDir(), "hdfs:///": newDir()}} }

// find returns the node at path, or nil.
func (m *FS) find(path string) *node {
	dir, name := storage.Split(path)
	if name == "" {
		return m.roots[path]
	}
	if parent := m.find(dir); parent != nil {
		return parent.children[name]
	}
	return nil
}

// attach puts a node at a path that is free, in a directory that exists.
func (m *FS) attach(path string, n *node) error {
	dir, name := storage.Split(path)
	switch parent := m.find(dir); {
	case m.find(path) != nil:
		return fs.ErrExist
	case parent == nil:
		return fs.ErrNotExist
	case parent.children == nil:
		return errNotDir
	default:
		parent.children[name] = n
		return nil
	}
}

func (m *FS) detach(path string) {
	dir, name := storage.Split(path)
	if parent := m.find(dir); parent != nil {
		delete(parent.children, name)
	}
}

func (m *FS) mkdirAll(path string) error {
	if n := m.find(path); n != nil && n.children != nil {
		return nil
	}
	if dir, name := storage.Split(path); name != "" {
		if err := m.mkdirAll(dir); err != nil {
			return err
		}
	}
	return m.attach(path, newDir())
}

// get returns a copy of the node at path.
func (m *FS) get(op, path string) (node, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if n := m.find(path); n != nil {
		return *n, nil
	}
	return node{}, &fs.PathError{Op: op, Path: path, Err: fs.ErrNotExist}
}

func (m *FS) getFile(path string) (node, error) {
	n, err := m.get("open", path)
	if n.children != nil {
		err = &fs.PathError{Op: "open", Path: path, Err: errIsDir}
	}
	return n, err
}

// change calls do, with the lock held, between the two calls of the hook.
func (m *FS) change(op, path string, do func() error) error {
	if m.Hook != nil {
		if err := m.Hook(Step{Op: op, Path: path}); err != nil {
			return err
		}
	}
	m.mu.Lock()
	err := do()
	m.mu.Unlock()
	if err != nil {
		return &fs.PathError{Op: op, Path: path, Err: err}
	}
	if m.Hook == nil {
		return nil
	}
	return m.Hook(Step{Op: op, Path: path, After: true})
}

// changeExisting is change for a path that must exist.
func (m *FS) changeExisting(op, path string, do func(*node) error) error {
	return m.change(op, path, func() error {
		if n := m.find(path); n != nil {
			return do(n)
		}
		return fs.ErrNotExist
	})
}

// Stat implements storage.FS.
func (m *FS) Stat(_ context.Context, path string) (storage.Info, error) {
	n, err := m.get("stat", path)
	return n.info(path), err
}

// ReadDir implements storage.FS.
func (m *FS) ReadDir(_ context.Context, path string) (infos []storage.Info, err error) {
	n, err := m.get("readdir", path)
	if err == nil && n.children == nil {
		err = &fs.PathError{Op: "readdir", Path: path, Err: errNotDir}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		infos = append(infos, n.children[name].info(storage.Join(path, name)))
	}
	return infos, err
}

// Open implements storage.FS. The reader does not see later changes.
func (m *FS) Open(_ context.Context, path string) (storage.File, error) {
	n, err := m.getFile(path)
	if err != nil {
		return nil, err
	}
	return reader{Reader: bytes.NewReader(n.data), info: n.info(path)}, nil
}

type reader struct {
	*bytes.Reader
	info storage.Info
}

func (r reader) Info() storage.Info { return r.info }

func (reader) Close() error { return nil }

// Create implements storage.RenameFS. The file is visible while it is written.
func (m *FS) Create(_ context.Context, path string) (storage.Writer, error) {
	w := &writer{fs: m, path: path, file: &node{}}
	if err := m.change("create", path, func() error { return m.attach(path, w.file) }); err != nil {
		return nil, err
	}
	return w, nil
}

// MkdirAll implements storage.RenameFS.
func (m *FS) MkdirAll(_ context.Context, path string) error {
	return m.change("mkdir", path, func() error { return m.mkdirAll(path) })
}

// Rename implements storage.RenameFS.
func (m *FS) Rename(_ context.Context, from, to string) error {
	return m.changeExisting("rename", from, func(n *node) error {
		if strings.HasPrefix(to, storage.Join(from, "")) {
			return fs.ErrInvalid
		}
		if err := m.attach(to, n); err != nil {
			return err
		}
		m.detach(from)
		return nil
	})
}

// Replace implements storage.RenameFS as a local disk does: with an exchange, and
// then a rename.
func (m *FS) Replace(ctx context.Context, from, to, aside string) error {
	if m.NoExchange {
		return &fs.PathError{Op: "exchange", Path: from, Err: errors.ErrUnsupported}
	}
	err := m.change("exchange", from, func() error {
		a, b := m.find(from), m.find(to)
		if a == nil || b == nil {
			return fs.ErrNotExist
		}
		*a, *b = *b, *a
		return nil
	})
	if err != nil {
		return err
	}
	return m.Rename(ctx, from, aside)
}

// Link implements storage.LinkFS. Unlike on a disk, the file's version stays as it is.
func (m *FS) Link(_ context.Context, from, to string) error {
	return m.changeExisting("link", from, func(n *node) error { return m.attach(to, n) })
}

// Touch implements storage.LinkFS.
func (m *FS) Touch(_ context.Context, path string) error {
	return m.changeExisting("touch", path, func(n *node) error {
		m.clock++
		n.modified = m.clock
		return nil
	})
}

// RemoveAll implements storage.RenameFS.
func (m *FS) RemoveAll(_ context.Context, path string) error {
	return m.change("remove", path, func() error {
		m.detach(path)
		return nil
	})
}

// SyncDir implements storage.RenameFS.
func (m *FS) SyncDir(_ context.Context, path string) error {
	return m.changeExisting("syncdir", path, func(*node) error { return nil })
}

// Blocks returns the blocks that were given to WriteFile.
func (m *FS) Blocks(_ context.Context, path string) ([]storage.Block, error) {
	n, err := m.get("blocks", path)
	return n.blocks, err
}

// WriteFile makes or replaces a file, with its parents, unseen by the hook. It
// keeps data, and panics if a parent is a file.
func (m *FS) WriteFile(path string, data []byte, blocks ...storage.Block) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clock++
	m.detach(path)
	dir, _ := storage.Split(path)
	file := &node{data: data, blocks: blocks, modified: m.clock}
	if err := errors.Join(m.mkdirAll(dir), m.attach(path, file)); err != nil {
		panic(&fs.PathError{Op: "write", Path: path, Err: err})
	}
}

// ReadFile returns a file's content, which must not be changed.
func (m *FS) ReadFile(path string) ([]byte, error) {
	n, err := m.getFile(path)
	return slices.Clip(n.data), err
}

// Paths returns everything but the roots, sorted. A directory ends in a slash.
func (m *FS) Paths() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var paths []string
	for root, n := range m.roots {
		paths = n.appendPaths(paths, root)
	}
	slices.Sort(paths)
	return paths
}

func (n *node) appendPaths(paths []string, prefix string) []string {
	for name, child := range n.children {
		if child.children != nil {
			name += "/"
		}
		paths = child.appendPaths(append(paths, prefix+name), prefix+name)
	}
	return paths
}

type writer struct {
	fs     *FS
	path   string
	file   *node
	closed bool
}

func (w *writer) Write(p []byte) (n int, err error) {
	err = w.fs.change("write", w.path, func() error {
		if w.closed {
			return fs.ErrClosed
		}
		w.fs.clock++
		w.file.data, w.file.modified, n = append(w.file.data, p...), w.fs.clock, len(p)
		return nil
	})
	return n, err
}

func (w *writer) Close() error {
	return w.fs.change("close", w.path, func() error {
		if w.closed {
			return fs.ErrClosed
		}
		w.closed = true
		if w.fs.find(w.path) != w.file {
			return fs.ErrNotExist
		}
		return nil
	})
}

// Abort is a "remove" to the hook, so a crashed writer leaves its file behind.
func (w *writer) Abort() {
	if w.closed {
		return
	}
	w.closed = true
	_ = w.fs.change("remove", w.path, func() error { // Abort has nobody to tell
		if w.fs.find(w.path) == w.file {
			w.fs.detach(w.path)
		}
		return nil
	})
}
