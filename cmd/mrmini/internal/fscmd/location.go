package fscmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/mrmini/mrmini/internal/mapred/storage"
)

const scheme = "hdfs://"

// A location is a path on a volume, which need not exist.
type location struct {
	on     volume
	path   string
	prefix string // the scheme and host, if the user wrote them
	base   string // if set, the path is shown relative to it
}

// isLocal tells where there are owners, modes, times that can be set, and links.
func (l location) isLocal() bool { return l.on == localVolume{} }

func (l location) at(name string) location {
	l.path = name
	return l
}

func (l location) join(name string) location { return l.at(path.Join(l.path, name)) }
func (l location) parent() location          { return l.at(path.Dir(l.path)) }
func (l location) uri() string               { return l.on.root() + l.path }

// String returns the path in the form in which the user wrote it.
func (l location) String() string {
	if relative, err := filepath.Rel(l.base, l.path); l.base != "" && err == nil {
		return relative
	}
	return l.prefix + l.path
}

// find returns the file at a location, or nil if there is none.
func (l location) find(ctx context.Context) (fs.FileInfo, error) {
	info, err := l.on.Stat(ctx, l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return info, err
}

// realURI follows the symbolic links in as much of a path as exists.
func (l location) realURI() string {
	if !l.isLocal() || l.path == "/" {
		return l.uri()
	}
	if resolved, err := filepath.EvalSymlinks(l.path); err == nil {
		return l.at(resolved).uri()
	}
	return storage.Join(l.parent().realURI(), path.Base(l.path))
}

// locate reads an argument that is in the store unless it says otherwise.
func (s *Shell) locate(arg string) (location, error) {
	l := location{on: storeVolume{s.Client, s.NameNode}}
	switch isBare := !strings.HasPrefix(arg, "hdfs:") && !strings.Contains(arg, "://"); {
	case arg == "", strings.HasPrefix(arg, "file:/"), isBare && s.LocalByDefault:
		return locateLocal(arg)
	case isBare:
		if !path.IsAbs(arg) {
			l.base = s.Home
		}
		return l.at(path.Join("/", l.base, arg)), s.NoStore
	}
	plain, hostErr := storage.DropNameNode(arg, s.NameNode)
	resolved, err := storage.Resolve(plain)
	name, inStore := strings.CutPrefix(resolved, scheme)
	if err == nil && !inStore {
		err = fmt.Errorf("%s is not a path in the store; write /path or hdfs:///path", arg)
	}
	l.prefix = scheme
	if rest, isURI := strings.CutPrefix(arg, scheme); isURI {
		host, _, _ := strings.Cut(rest, "/")
		l.prefix += host
	}
	return l.at(name), cmp.Or(hostErr, err, s.NoStore)
}

// locateLocal reads an argument that is on this machine.
func locateLocal(arg string) (l location, err error) {
	l.on = localVolume{}
	l.path, err = storage.Resolve(arg)
	switch {
	case err != nil || filepath.IsAbs(arg):
	case strings.HasPrefix(l.path, scheme):
		err = fmt.Errorf("%s is in the store, and this argument is a local path", arg)
	case !storage.IsLocal(l.path):
		err = fmt.Errorf("%s is not supported here: only jobs read and write %s", arg, storage.SchemeOf(l.path).Name)
	case strings.HasPrefix(arg, "file:/"):
		l.prefix = "file://"
	default:
		l.base, err = os.Getwd()
	}
	return l, err
}

// locateNew reads the name of something to make. It makes the user's home if the
// name is relative, since no administrator is there to do that.
func (s *Shell) locateNew(ctx context.Context, arg string) (location, error) {
	l, err := s.locate(arg)
	if err == nil && l.base != "" {
		err = l.on.MkdirAll(ctx, l.base)
	}
	return l, err
}

// needParent sees to it that something can be made at l, which was written as arg.
func (c *call) needParent(ctx context.Context, arg string, l location) error {
	if c.makeParents {
		return l.on.MkdirAll(ctx, l.parent().path)
	}
	parent, err := l.parent().find(ctx)
	if err == nil && (parent == nil || !parent.IsDir()) {
		return noMatch{c.errorf(missingParent, arg, l.uri())}
	}
	return err
}
