package jobfiles

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Limits on what a job's files unpack to, all together.
const (
	maxUnpackedBytes   = 4 * config.MaxShippedBytes
	maxUnpackedEntries = 250_000
)

// An entry is one thing that a shipped file unpacks to.
type entry struct {
	name    string // clean and local; "." is the shipped file itself
	kind    byte   // tar.TypeReg, TypeDir, TypeSymlink or TypeLink
	target  string // of a link
	size    int64
	content io.Reader
}

// allowance is what is left of the limits.
type allowance struct{ bytes, entries int64 }

func newAllowance() *allowance { return &allowance{maxUnpackedBytes, maxUnpackedEntries} }

// admit can trust an entry's size: neither tar nor zip reads past it.
func (a *allowance) admit(e entry) error {
	switch {
	case !filepath.IsLocal(e.name):
		return fmt.Errorf("its entry %q would unpack outside its directory", e.name)
	case e.kind == tar.TypeLink && !filepath.IsLocal(e.target):
		return fmt.Errorf("its entry %q is a hard link to %q, outside its directory", e.name, e.target)
	case e.size < 0 || e.size > a.bytes:
		return fmt.Errorf("at its entry %q the job's files unpack to more than the limit of %d GiB",
			e.name, maxUnpackedBytes>>30)
	case a.entries == 0:
		return fmt.Errorf("at its entry %q the job's files unpack to more than the limit of %d entries",
			e.name, maxUnpackedEntries)
	}
	a.bytes -= e.size
	a.entries--
	return nil
}

// readEntries visits the entries of a shipped file, and stops with an error at
// the first that is not allowed.
func readEntries(content io.ReaderAt, file *pb.ShippedFile, left *allowance, visit func(entry) error) error {
	checked := func(e entry) error {
		e.name = filepath.Clean(e.name)
		if err := left.admit(e); err != nil {
			return err
		}
		return visit(e)
	}
	whole := io.NewSectionReader(content, 0, file.Size)
	switch file.Packing {
	case pb.ShippedFile_PLAIN:
		return checked(entry{name: ".", kind: tar.TypeReg, size: file.Size, content: whole})
	case pb.ShippedFile_TAR:
		return readTar(bufio.NewReader(whole), checked)
	case pb.ShippedFile_TAR_GZIP:
		return readTarGzip(whole, checked)
	case pb.ShippedFile_ZIP:
		return readZip(whole, checked)
	}
	return fmt.Errorf("its packing %v is unknown", file.Packing)
}

func readTar(content io.Reader, visit func(entry) error) error {
	archive := tar.NewReader(content)
	for {
		header, err := archive.Next()
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		e := entry{header.Name, header.Typeflag, header.Linkname, header.Size, archive}
		switch e.kind {
		case tar.TypeXGlobalHeader: // git archive's comment
			continue
		case tar.TypeGNUSparse:
			e.kind = tar.TypeReg
		case tar.TypeReg, tar.TypeDir, tar.TypeSymlink, tar.TypeLink:
		default:
			return fmt.Errorf("its entry %q is not a file, a folder or a link", e.name)
		}
		if err := visit(e); err != nil {
			return err
		}
	}
}

func readTarGzip(content io.Reader, visit func(entry) error) error {
	unzipped, err := gzip.NewReader(content)
	if err != nil {
		return err
	}
	if err := readTar(unzipped, visit); err != nil {
		return err
	}
	// The checksum comes after the padding that follows the last entry.
	_, err = io.Copy(io.Discard, io.LimitReader(unzipped, maxUnpackedBytes))
	return err
}

func readZip(content *io.SectionReader, visit func(entry) error) error {
	archive, err := zip.NewReader(content, content.Size())
	if err != nil {
		return err
	}
	for _, file := range archive.File {
		if err := readZipEntry(file, visit); err != nil {
			return err
		}
	}
	return nil
}

func readZipEntry(file *zip.File, visit func(entry) error) error {
	const longestTarget = 4096
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	e := entry{name: file.Name, kind: tar.TypeReg, size: int64(file.UncompressedSize64), content: content}
	switch file.Mode().Type() {
	case fs.ModeDir:
		e.kind = tar.TypeDir
	case fs.ModeSymlink:
		var target strings.Builder
		if _, err := io.Copy(&target, io.LimitReader(content, longestTarget)); err != nil {
			return err
		}
		e.kind, e.target = tar.TypeSymlink, target.String()
	}
	return visit(e)
}
