// Package jobfiles takes a job's files from the client, through the
// JobTracker's store, into the directories in which its attempts run.
package jobfiles

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/unpack"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

var errTooLarge = fmt.Errorf("a job may ship at most %d GiB: put large data where the trackers can read it",
	config.MaxShippedBytes>>30)

// A Parcel is a file or folder, ready to be uploaded.
type Parcel struct {
	File *pb.ShippedFile
	// Sources are the path that was packed, and then every path below it.
	Sources []string
	content *os.File
}

// Pack prepares a file or folder, at a resolved path of any file system, to appear as name
// in each task's directory. With archive set, a tar or zip file appears unpacked under that name.
func Pack(ctx context.Context, files storage.FS, source, name string, archive bool) (*Parcel, error) {
	parcel := &Parcel{File: &pb.ShippedFile{Name: []byte(name)}, Sources: []string{source}}
	if err := parcel.pack(ctx, files, archive); err != nil {
		parcel.Close()
		return nil, fmt.Errorf("cannot ship %q: %w", source, err)
	}
	return parcel, nil
}

func (p *Parcel) pack(ctx context.Context, files storage.FS, archive bool) error {
	if err := checkName(string(p.File.Name)); err != nil {
		return err
	}
	source, err := files.Stat(ctx, p.Sources[0])
	switch {
	case err != nil:
		return err
	case source.Unreadable != nil:
		return source.Unreadable
	case source.Size > config.MaxShippedBytes:
		return errTooLarge
	case storage.IsLocal(source.Path) && !source.Dir:
		p.content, err = os.Open(source.Path)
	default:
		err = p.copyHere(ctx, files, source)
	}
	if err == nil && archive && !source.Dir {
		p.File.Packing, err = packingOf(io.NewSectionReader(p.content, 0, source.Size), source.Path)
	}
	if err != nil {
		return err
	}
	limited := io.NewSectionReader(p.content, 0, config.MaxShippedBytes+1)
	if p.File.Sha256, p.File.Size, err = digest(limited); err != nil {
		return err
	}
	if p.File.Size > config.MaxShippedBytes {
		return errTooLarge
	}
	// Reading it as a tracker will finds a bad archive before any work is done.
	return readEntries(p.content, p.File, newAllowance(), func(_ unpack.Member, content io.Reader) error {
		_, err := io.Copy(io.Discard, content)
		return err
	})
}

// Close releases the parcel.
func (p *Parcel) Close() error { return p.content.Close() }

func checkName(name string) error {
	if !filepath.IsLocal(name) || filepath.Clean(name) == "." {
		return fmt.Errorf("%q is not a name inside the task's directory", name)
	}
	return nil
}

func digest(content io.Reader) (sha string, size int64, err error) {
	hash := sha256.New()
	size, err = io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), size, err
}

// copyHere puts a folder, or a file that is not local, into a temporary file.
func (p *Parcel) copyHere(ctx context.Context, files storage.FS, source storage.Info) (err error) {
	if p.content, err = os.CreateTemp("", "mrmini-shipped-"); err != nil {
		return err
	}
	if err := os.Remove(p.content.Name()); err != nil {
		return err
	}
	if !source.Dir {
		return copyFile(ctx, files, source, p.content)
	}
	p.File.Packing = pb.ShippedFile_TAR
	folder := folderWriter{parcel: p, files: files, tar: tar.NewWriter(p.content)}
	if err := folder.add(ctx, source, ".", nil); err != nil {
		return err
	}
	return folder.tar.Close()
}

// A folderWriter makes a tar file that depends on names and contents alone, so an
// unchanged folder is uploaded once. Symbolic links are followed, since what
// they point to is not on the trackers.
type folderWriter struct {
	parcel *Parcel
	files  storage.FS
	tar    *tar.Writer
	size   int64
}

func (w *folderWriter) add(ctx context.Context, source storage.Info, name string, ancestors []storage.Identity) error {
	const headerSize = 512
	w.size += headerSize + source.Size
	switch {
	case w.size > config.MaxShippedBytes:
		return errTooLarge
	case source.Unreadable != nil:
		return fmt.Errorf("%q: %w", source.Path, source.Unreadable)
	case !source.Dir:
		header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: source.Size, Mode: laidMode}
		if err := w.tar.WriteHeader(header); err != nil {
			return err
		}
		return copyFile(ctx, w.files, source, w.tar)
	case source.Identity != (storage.Identity{}) && slices.Contains(ancestors, source.Identity):
		return fmt.Errorf("%q is a link to a folder that holds it", source.Path)
	}
	if err := w.tar.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: laidMode}); err != nil {
		return err
	}
	children, err := w.files.ReadDir(ctx, source.Path)
	if err != nil {
		return err
	}
	for i, child := range children {
		_, base := storage.Split(child.Path)
		// An object store allows any name, and a file may share its own with a folder.
		if checkName(base) != nil || i > 0 && child.Path == children[i-1].Path {
			return fmt.Errorf("%q has a name that no local file can have", child.Path)
		}
		w.parcel.Sources = append(w.parcel.Sources, child.Path)
		if err := w.add(ctx, child, path.Join(name, base), append(ancestors, source.Identity)); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(ctx context.Context, files storage.FS, source storage.Info, to io.Writer) error {
	file, err := storage.OpenRange(ctx, files, source, 0, source.Size)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(to, file); err != nil {
		return fmt.Errorf("pack %q: %w", source.Path, err)
	}
	return nil
}
