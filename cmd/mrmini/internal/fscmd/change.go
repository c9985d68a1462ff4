package fscmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
)

// Mkdir makes directories with their parents. Unless existing is allowed, one
// that is there already is an error.
func (s *Shell) Mkdir(ctx context.Context, args []string, allowExisting bool) error {
	return each(ctx, args, func(arg string) error {
		l, err := s.locate(arg)
		if err != nil {
			return err
		}
		if _, err := l.stat(ctx); err == nil && !allowExisting {
			return fmt.Errorf("%s already exists", l.path)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return l.on.MkdirAll(ctx, l.path)
	})
}

// Remove removes files, and if recursive also directories. With force, a path
// that does not exist is no error.
func (s *Shell) Remove(ctx context.Context, args []string, recursive, force bool) error {
	return each(ctx, args, func(arg string) error {
		items, err := s.expand(ctx, arg)
		if force && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return errors.Join(err, each(ctx, items, func(i item) error {
			switch {
			case recursive:
				return i.on.RemoveAll(ctx, i.path)
			case i.IsDir():
				return fmt.Errorf("%s is a directory; add -r to remove it with all that it holds", i.path)
			}
			return i.on.Remove(ctx, i.path)
		}))
	})
}

// Move renames an item, or moves items into a directory.
func (s *Shell) Move(ctx context.Context, sources []string, destination string) error {
	items, err := s.expandAll(ctx, sources)
	if err != nil {
		return err
	}
	target, inside, err := s.storeTarget(ctx, destination, len(items))
	if err != nil {
		return err
	}
	return each(ctx, items, func(i item) error {
		switch {
		case i.on != target.on:
			return fmt.Errorf("%s and %s are on different file systems; use cp", i.shown(), target.shown())
		case inside:
			return i.on.Rename(ctx, i.path, target.join(i.Name()).path)
		}
		return i.on.Rename(ctx, i.path, target.path)
	})
}

func (s *Shell) storeTarget(ctx context.Context, arg string, sources int) (target location, inside bool, err error) {
	target, err = s.locate(arg)
	if err != nil {
		return target, false, err
	}
	info, err := target.stat(ctx)
	inside, err = intoDirectory(arg, info, err, sources)
	return target, inside, err
}

// Touch makes empty files. One that is there already must be empty.
func (s *Shell) Touch(ctx context.Context, args []string) error {
	return each(ctx, args, func(arg string) error {
		l, err := s.locate(arg)
		if err != nil {
			return err
		}
		switch info, err := l.stat(ctx); {
		case err == nil && (info.IsDir() || info.Size() > 0):
			return fmt.Errorf("%s exists, and is not an empty file", l.path)
		case !errors.Is(err, fs.ErrNotExist):
			return err
		}
		if err := l.on.MkdirAll(ctx, path.Dir(l.path)); err != nil {
			return err
		}
		return l.on.write(ctx, l.path, false, func(io.Writer) error { return nil })
	})
}

// Test reports whether an argument names anything, and all of it meets a condition.
func (s *Shell) Test(ctx context.Context, arg string, condition func(fs.FileInfo) bool) (bool, error) {
	items, err := s.expand(ctx, arg)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && !slices.ContainsFunc(items, func(i item) bool { return !condition(i) }), err
}
