package fsshell

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
)

// Mkdir makes directories with their parents. Unless existing is allowed, one
// that is there already is an error.
func (s *Shell) Mkdir(ctx context.Context, args []string, allowExisting bool) error {
	return each(ctx, args, func(arg string) error {
		name, err := storePath(arg)
		if err != nil {
			return err
		}
		if _, err := s.Client.Stat(ctx, name); err == nil && !allowExisting {
			return fmt.Errorf("%s already exists", name)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return s.Client.MkdirAll(ctx, name)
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
				return s.Client.RemoveAll(ctx, i.path)
			case i.IsDir():
				return fmt.Errorf("%s is a directory; add -r to remove it with all that it holds", i.path)
			}
			return s.Client.Remove(ctx, i.path)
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
		if inside {
			return s.Client.Rename(ctx, i.path, path.Join(target, i.Name()))
		}
		return s.Client.Rename(ctx, i.path, target)
	})
}

func (s *Shell) storeTarget(ctx context.Context, arg string, sources int) (target string, inside bool, err error) {
	if target, err = storePath(arg); err != nil {
		return "", false, err
	}
	info, err := s.Client.Stat(ctx, target)
	inside, err = intoDirectory(arg, info, err, sources)
	return target, inside, err
}

// Touch makes empty files. One that is there already must be empty.
func (s *Shell) Touch(ctx context.Context, args []string) error {
	return each(ctx, args, func(arg string) error {
		name, err := storePath(arg)
		if err != nil {
			return err
		}
		switch info, err := s.Client.Stat(ctx, name); {
		case err == nil && (info.IsDir() || info.Size() > 0):
			return fmt.Errorf("%s exists, and is not an empty file", name)
		case !errors.Is(err, fs.ErrNotExist):
			return err
		}
		if err := s.Client.MkdirAll(ctx, path.Dir(name)); err != nil {
			return err
		}
		w, err := s.Client.Create(ctx, name)
		if err != nil {
			return err
		}
		return w.Close()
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
