package fscmd

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// A location is a path on a volume, which need not exist.
type location struct {
	on     volume
	path   string
	prefix string // the scheme and host, if the user wrote them
	base   string // if set, the path is shown relative to it
}

func (l location) isLocal() bool { return l.on == localVolume{} }

func (l location) at(name string) location {
	l.path = name
	return l
}

func (l location) join(name string) location { return l.at(path.Join(l.path, name)) }
func (l location) parent() location          { return l.at(path.Dir(l.path)) }

func (l location) stat(ctx context.Context) (fs.FileInfo, error) { return l.on.Stat(ctx, l.path) }

// shown returns the path in the form in which the user wrote it.
func (l location) shown() string {
	if relative, err := filepath.Rel(l.base, l.path); l.base != "" && err == nil {
		return relative
	}
	return l.prefix + l.path
}

// locate reads an argument that is in the store unless it says otherwise.
func (s *Shell) locate(arg string) (location, error) {
	isBare := !strings.HasPrefix(arg, "hdfs:") && !strings.Contains(arg, "://")
	if strings.HasPrefix(arg, "file:/") || isBare && s.LocalByDefault {
		return locateLocal(arg)
	}
	l := location{on: storeVolume{s.Client}}
	if host, isURI := strings.CutPrefix(arg, scheme); isURI {
		host, _, _ = strings.Cut(host, "/")
		l.prefix = scheme + host
	} else if !isBare {
		l.prefix = scheme
	} else if s.Home != "" && arg != "" && !path.IsAbs(arg) {
		arg, l.base = path.Join(s.Home, arg), s.Home
	}
	arg, err := storage.DropNameNode(arg, s.NameNode)
	if err == nil {
		l.path, err = storePath(arg)
	}
	if err == nil {
		err = s.NoStore
	}
	return l, err
}

// locateLocal reads an argument that is on this machine.
func locateLocal(arg string) (l location, err error) {
	l.on = localVolume{}
	l.path, err = localPath(arg)
	switch {
	case err != nil || filepath.IsAbs(arg):
	case strings.HasPrefix(arg, "file:/"):
		l.prefix = "file://"
	default:
		l.base, err = os.Getwd()
	}
	return l, err
}

func (s *Shell) uri(l location) string {
	if l.isLocal() {
		return "file://" + l.path
	}
	return scheme + s.NameNode + l.path
}
