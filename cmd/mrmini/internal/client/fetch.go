package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/jobfiles"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// ParseFile reads PATH or PATH#ALIAS. The name of a local file wins over that syntax.
func ParseFile(arg string, archive bool) File {
	mark := strings.LastIndexByte(arg, '#')
	if _, err := os.Lstat(arg); mark < 0 || err == nil {
		return File{Path: arg, Archive: archive}
	}
	return File{Path: arg[:mark], Name: arg[mark+1:], Archive: archive}
}

// dropNameNode rewrites the job's paths of the form hdfs://host:port/path.
func (j *Job) dropNameNode(nameNodes string) error {
	j.Inputs, j.LiteralInputs, j.Files = slices.Clone(j.Inputs), slices.Clone(j.LiteralInputs), slices.Clone(j.Files)
	paths := []*string{&j.Output}
	for i := range j.Inputs {
		paths = append(paths, &j.Inputs[i])
	}
	for i := range j.LiteralInputs {
		paths = append(paths, &j.LiteralInputs[i])
	}
	for i := range j.Files {
		paths = append(paths, &j.Files[i].Path)
	}
	for _, path := range paths {
		plain, err := storage.DropNameNode(*path, nameNodes)
		if err != nil {
			return err
		}
		*path = plain
	}
	return nil
}

// packFile packs a file or folder of any file system. One that is not local is
// copied to this machine first. From there it travels like any other, so that the
// job does not depend on what becomes of the original.
func packFile(ctx context.Context, store *storage.Store, file File) (*jobfiles.Parcel, error) {
	path, err := storage.Resolve(file.Path)
	if err != nil {
		return nil, errkind.Errorf(ErrInvalid, "cannot ship %q: %w", file.Path, err)
	}
	if storage.IsLocal(path) {
		return jobfiles.Pack(path, file.name(), file.Archive)
	}
	dir, err := os.MkdirTemp("", "mrmini-shipped-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir) // A parcel keeps its content open.

	// The end of the name tells the kind of an archive.
	local := filepath.Join(dir, filepath.Base(path))
	download := downloader{store: store, room: config.MaxShippedBytes}
	if err := download.start(ctx, path, local); err != nil {
		return nil, fmt.Errorf("cannot ship %q: %w", file.Path, err)
	}
	parcel, err := jobfiles.Pack(local, file.name(), file.Archive)
	if err != nil {
		return nil, fmt.Errorf("the copy of %q: %w", file.Path, err)
	}
	return parcel, nil
}

// A downloader copies a tree to this machine.
type downloader struct {
	store *storage.Store
	room  int64 // the bytes that it may still copy
}

func (d *downloader) start(ctx context.Context, path, local string) error {
	if err := d.store.Probe(ctx, []string{path}); err != nil {
		return err
	}
	top, err := d.store.Stat(ctx, path)
	if err != nil {
		return err
	}
	return d.copyTree(ctx, top, local)
}

func (d *downloader) copyTree(ctx context.Context, source storage.Info, local string) error {
	if !source.Dir {
		return d.copyFile(ctx, source, local)
	}
	if err := os.Mkdir(local, 0o700); err != nil {
		return err
	}
	children, err := d.store.ReadDir(ctx, source.Path)
	if err != nil {
		return err
	}
	for _, child := range children {
		_, name := storage.Split(child.Path)
		if !filepath.IsLocal(name) { // An object store allows any name.
			return fmt.Errorf("%q has a name that no local file can have", child.Path)
		}
		if err := d.copyTree(ctx, child, filepath.Join(local, name)); err != nil {
			return err
		}
	}
	return nil
}

func (d *downloader) copyFile(ctx context.Context, source storage.Info, local string) error {
	d.room -= source.Size
	if d.room < 0 {
		return errkind.Errorf(ErrInvalid, "it is past the limit of %s for a job's files",
			config.FormatSize(config.MaxShippedBytes))
	}
	from, err := d.store.OpenRange(ctx, source, 0, source.Size)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.Create(local)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
