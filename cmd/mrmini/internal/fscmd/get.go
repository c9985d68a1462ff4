package fscmd

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mrmini/mrmini/internal/base/durable"
	"github.com/mrmini/mrmini/internal/mapred/input"
)

// Cat writes files to stdout.
func (s *Shell) Cat(ctx context.Context, args []string) error {
	return s.eachItem(ctx, args, func(i item) error { return i.copyOut(ctx, s.Stdout) })
}

// Text is Cat, but unpacks the files that a job would.
func (s *Shell) Text(ctx context.Context, args []string) error {
	return s.eachItem(ctx, args, func(i item) error {
		file, err := i.on.open(ctx, i.path)
		if err != nil {
			return err
		}
		defer file.Close()
		return input.Unpack(s.Stdout, file, i.path)
	})
}

func (l location) copyOut(ctx context.Context, w io.Writer) error {
	file, err := l.on.open(ctx, l.path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

// Get copies files and directories to this machine, or files to stdout.
func (s *Shell) Get(ctx context.Context, sources []string, destination string, replace bool) error {
	if destination == standardStream {
		return s.Cat(ctx, sources)
	}
	p, err := s.planGet(ctx, sources, destination)
	if err != nil {
		return err
	}
	if err := p.checkTargets(replace, os.Stat); err != nil {
		return err
	}
	for _, dir := range p.dirs {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
	}
	return p.run(ctx, s.Stderr, func(ctx context.Context, t transfer, m *meter) error {
		return writeLocal(t.to, func(w io.Writer) error {
			return location{on: t.source, path: t.from}.copyOut(ctx, io.MultiWriter(w, m))
		})
	})
}

func (s *Shell) planGet(ctx context.Context, sources []string, destination string) (*plan, error) {
	target, err := localPath(destination)
	if err != nil {
		return nil, err
	}
	items, err := s.expandAll(ctx, sources)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(target)
	inside, err := intoDirectory(destination, info, err, len(items))
	if err != nil {
		return nil, err
	}
	p := &plan{dirs: []string{filepath.Dir(target)}}
	if inside {
		p.dirs = []string{target}
	}
	return p, each(ctx, items, func(top item) error {
		base := target
		if inside {
			base = filepath.Join(target, top.Name())
		}
		// The store has no name with a slash and none called "..", so all stay under base.
		return s.walk(ctx, top, func(i item) {
			if to := filepath.Join(base, strings.TrimPrefix(i.path, top.path)); i.IsDir() {
				p.dirs = append(p.dirs, to)
			} else {
				p.files = append(p.files, transfer{i.on, i.path, to, i.Size()})
			}
		})
	})
}

// Merge joins files, and the files directly in directories, into one local
// file, which it replaces. The separator follows each.
func (s *Shell) Merge(ctx context.Context, sources []string, destination, separator string) error {
	files, total, err := s.mergeSources(ctx, sources)
	if err != nil {
		return err
	}
	join := func(w io.Writer) error {
		for _, file := range files {
			if err := file.copyOut(ctx, w); err != nil {
				return err
			}
			if _, err := io.WriteString(w, separator); err != nil {
				return err
			}
		}
		return nil
	}
	if destination == standardStream {
		return join(s.Stdout)
	}
	target, err := localPath(destination)
	if err != nil {
		return err
	}
	m := startMeter(s.Stderr, total)
	defer m.stop()
	return writeLocal(target, func(w io.Writer) error { return join(io.MultiWriter(w, m)) })
}

func (s *Shell) mergeSources(ctx context.Context, args []string) (files []item, total int64, err error) {
	err = s.eachItem(ctx, args, func(top item) (err error) {
		items := []item{top}
		if top.IsDir() {
			items, err = s.children(ctx, top)
		}
		for _, i := range items {
			if !i.IsDir() {
				files, total = append(files, i), total+i.Size()
			}
		}
		return err
	})
	return files, total, err
}

// writeLocal makes a file appear whole or not at all. One that it replaces keeps
// its permissions and the symbolic links to it. A pipe or device is written in
// place, and so is whatever a name like /dev/stdout stands for.
func writeLocal(name string, write func(io.Writer) error) error {
	old, err := os.Stat(name)
	if err == nil {
		if !old.Mode().IsRegular() || descriptorName.MatchString(name) {
			return writeInPlace(name, write)
		}
		if name, err = filepath.EvalSymlinks(name); err != nil {
			return err
		}
	} else if _, absent := os.Lstat(name); absent == nil { // a link that leads nowhere
		return err
	}
	file, err := os.Create(filepath.Join(filepath.Dir(name), ".mrmini-"+rand.Text()))
	if err != nil {
		return err
	}
	if old != nil {
		_ = file.Chmod(old.Mode().Perm()) // Some file systems have no permissions.
	}
	if err := write(file); err != nil {
		return errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return durable.Commit(file, name)
}

var descriptorName = regexp.MustCompile(`^/(dev/(stdout$|stderr$|fd/)|proc/)`)

func writeInPlace(name string, write func(io.Writer) error) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
