package jobspec

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/jobfiles"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// pack fills in the program and the shipped files.
func (s *Submission) pack(ctx context.Context, store *storage.Store) error {
	files, err := distinctFiles(s.job.Files)
	if err != nil {
		return err
	}
	if s.job.Binary != "" {
		files = append([]File{{Path: s.job.Binary}}, files...)
	}
	var total int64
	for _, file := range files {
		parcel, err := packFile(ctx, store, file)
		if err != nil {
			return err
		}
		s.Parcels = append(s.Parcels, parcel)
		s.Spec.Files = append(s.Spec.Files, parcel.File)
		if total += parcel.File.Size; total > config.MaxShippedBytes {
			return errkind.Errorf(client.ErrInvalid, "with %q the job's files come to %s, past the limit of %s: "+
				"put large data where the trackers can read it",
				file.Path, config.FormatSize(total), config.FormatSize(config.MaxShippedBytes))
		}
	}
	switch {
	case s.job.Binary != "":
		s.Spec.Program = &pb.Program{Kind: &pb.Program_Binary{Binary: s.Spec.Files[0]}}
		s.Spec.Files = s.Spec.Files[1:]
	case s.job.Builtin != "":
		s.Spec.Program = &pb.Program{Kind: &pb.Program_Builtin{Builtin: s.job.Builtin}}
	default:
		s.Spec.Program = &pb.Program{Kind: &pb.Program_Script{Script: s.job.Script}}
	}
	return nil
}

// distinctFiles drops repeats, and refuses two files that would take one place in a
// task's directory.
func distinctFiles(files []File) (distinct []File, err error) {
	byName := map[string]File{}
	for _, file := range files {
		switch other, taken := byName[file.name()]; {
		case !taken:
			byName[file.name()], distinct = file, append(distinct, file)
		case other.absolute() != file.absolute() || other.Archive != file.Archive:
			return nil, errkind.Errorf(client.ErrInvalid, "%q and %q would both be %q in a task's directory: rename one",
				other.Path, file.Path, file.name())
		}
	}
	return distinct, nil
}

// packFile packs a file or folder of any file system. One that is not local is
// copied to this machine first. From there it travels like any other, so that the
// job does not depend on what becomes of the original.
func packFile(ctx context.Context, store *storage.Store, file File) (*jobfiles.Parcel, error) {
	path, err := storage.Resolve(file.Path)
	if err != nil {
		return nil, errkind.Errorf(client.ErrInvalid, "cannot ship %q: %w", file.Path, err)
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
		return errkind.Errorf(client.ErrInvalid, "it is past the limit of %s for a job's files",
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
