// Package jobfiles takes a job's files from the client, through the
// JobTracker's store, into the directories in which its attempts run.
package jobfiles

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/unpack"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

var errTooLarge = fmt.Errorf("a job may ship at most %d GiB: put large data where the trackers can read it",
	config.MaxShippedBytes>>30)

// A Parcel is a local file or folder, ready to be uploaded.
type Parcel struct {
	File    *pb.ShippedFile
	source  string
	content *os.File
}

// Pack prepares a file or folder to appear as name in each task's directory.
// With archive set, a tar or zip file appears unpacked under that name.
func Pack(localPath, name string, archive bool) (*Parcel, error) {
	parcel := &Parcel{File: &pb.ShippedFile{Name: []byte(name)}, source: localPath}
	if err := parcel.pack(archive); err != nil {
		parcel.Close()
		return nil, fmt.Errorf("cannot ship %q: %w", localPath, err)
	}
	return parcel, nil
}

func (p *Parcel) pack(archive bool) error {
	if err := checkName(string(p.File.Name)); err != nil {
		return err
	}
	info, err := os.Stat(p.source)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		p.File.Packing = pb.ShippedFile_TAR
		err = p.packFolder()
	case !info.Mode().IsRegular():
		return errors.New("it is neither a regular file nor a folder")
	case info.Size() > config.MaxShippedBytes:
		return errTooLarge
	default:
		if p.content, err = os.Open(p.source); err == nil && archive {
			p.File.Packing, err = packingOf(io.NewSectionReader(p.content, 0, info.Size()), p.source)
		}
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

// Open returns a reader of the bytes that File describes, valid until Close.
func (p *Parcel) Open() io.Reader { return io.NewSectionReader(p.content, 0, p.File.Size) }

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

// packFolder makes a tar file that depends on names and contents alone, so an
// unchanged folder is uploaded once. Symbolic links are followed, since what
// they point to is not on the trackers.
func (p *Parcel) packFolder() (err error) {
	if p.content, err = os.CreateTemp("", "mrmini-folder-"); err != nil {
		return err
	}
	if err := os.Remove(p.content.Name()); err != nil {
		return err
	}
	folder := folderWriter{source: p.source, tar: tar.NewWriter(p.content)}
	if err := folder.add(".", nil); err != nil {
		return err
	}
	return folder.tar.Close()
}

type folderWriter struct {
	source string
	tar    *tar.Writer
	size   int64
}

func (w *folderWriter) add(name string, ancestors []fs.FileInfo) error {
	const headerSize = 512
	local := filepath.Join(w.source, name)
	info, err := os.Stat(local)
	if err != nil {
		return err
	}
	w.size += headerSize
	if info.Mode().IsRegular() {
		w.size += info.Size()
	}
	switch {
	case w.size > config.MaxShippedBytes:
		return errTooLarge
	case info.Mode().IsRegular():
		return w.addFile(name, local, info.Size())
	case !info.IsDir():
		return fmt.Errorf("%q is neither a regular file nor a folder", local)
	case slices.ContainsFunc(ancestors, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
		return fmt.Errorf("%q is a link to a folder that holds it", local)
	}
	if err := w.tar.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: laidMode}); err != nil {
		return err
	}
	children, err := os.ReadDir(local)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := w.add(path.Join(name, child.Name()), append(ancestors, info)); err != nil {
			return err
		}
	}
	return nil
}

func (w *folderWriter) addFile(name, local string, size int64) error {
	file, err := os.Open(local)
	if err != nil {
		return err
	}
	defer file.Close()
	header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: laidMode}
	if err := w.tar.WriteHeader(header); err != nil {
		return err
	}
	if _, err := io.Copy(w.tar, file); err != nil {
		return fmt.Errorf("pack %q: %w", local, err)
	}
	return nil
}
