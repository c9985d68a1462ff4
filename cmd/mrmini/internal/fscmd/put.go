package fscmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// standardStream is the argument that stands for stdin or stdout.
const standardStream = "-"

// Put stores local files and directories, or stdin. It makes missing parents.
func (s *Shell) Put(ctx context.Context, sources []string, destination string, replace bool) error {
	place, inside, err := s.storeTarget(ctx, destination, len(sources))
	if err != nil {
		return err
	}
	on, target := place.on, place.path
	var p plan
	err = each(ctx, sources, func(source string) error {
		if source != standardStream {
			return p.addArgument(source, target, inside)
		}
		if inside {
			return fmt.Errorf("%s is a directory; give stdin a file's name", target)
		}
		p.files = append(p.files, transfer{from: source, to: target})
		return nil
	})
	if err != nil {
		return err
	}
	stat := func(name string) (fs.FileInfo, error) { return on.Stat(ctx, name) }
	if err := p.checkTargets(replace, stat); err != nil {
		return err
	}
	if !inside {
		target = path.Dir(target)
	}
	for _, dir := range append([]string{target}, p.dirs...) {
		if err := on.MkdirAll(ctx, dir); err != nil {
			return err
		}
	}
	return p.run(ctx, s.Stderr, func(ctx context.Context, t transfer, m *meter) error {
		return s.putFile(ctx, on, t, replace, m)
	})
}

func (p *plan) addArgument(arg, target string, inside bool) error {
	source, err := localPath(arg)
	if err != nil {
		return err
	}
	if inside {
		target = path.Join(target, filepath.Base(source))
	}
	return p.addLocal(source, target, nil)
}

// addLocal follows symbolic links. Above are the directories that led here.
func (p *plan) addLocal(source, target string, above []fs.FileInfo) error {
	info, err := os.Stat(source)
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular() || !info.IsDir() && len(above) == 0:
		p.files = append(p.files, transfer{localVolume{}, source, target, info.Size()})
		return nil
	case !info.IsDir():
		return fmt.Errorf("%s is neither a file nor a directory", source)
	case slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }):
		return fmt.Errorf("%s leads back to a directory above it", source)
	}
	p.dirs = append(p.dirs, target)
	entries, err := os.ReadDir(source)
	for i := 0; err == nil && i < len(entries); i++ {
		name := entries[i].Name()
		err = p.addLocal(source+"/"+name, path.Join(target, name), append(above, info))
	}
	return err
}

func (s *Shell) putFile(ctx context.Context, on volume, t transfer, replace bool, m *meter) error {
	source := s.Stdin
	if t.from != standardStream {
		file, err := os.Open(t.from)
		if err != nil {
			return err
		}
		defer file.Close()
		source = file
	}
	if t.size == 0 { // It may be a pipe or a terminal.
		pipe := interruptible(ctx, source)
		defer pipe.Close()
		source = pipe
	}
	return on.write(ctx, t.to, replace, func(w io.Writer) error {
		_, err := io.Copy(io.MultiWriter(w, m), source)
		return err
	})
}

// interruptible returns a reader that fails when ctx ends, even while source
// blocks. Its goroutine ends with source's next read.
func interruptible(ctx context.Context, source io.Reader) io.ReadCloser {
	r, w := io.Pipe()
	stop := context.AfterFunc(ctx, func() { w.CloseWithError(errors.New("interrupted")) })
	go func() {
		defer stop()
		_, err := io.Copy(w, source)
		w.CloseWithError(err)
	}()
	return r
}
