package jobfiles

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/internal/mapred/unpack"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// tarOf gives each regular file its name as content, unless it has a size.
func tarOf(t testing.TB, headers ...tar.Header) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, header := range headers {
		if header.Size > 0 {
			check(t, w.WriteHeader(&header))
			return archive.Bytes()
		}
		var content []byte
		if header.Typeflag == 0 {
			header.Size, content = int64(len(header.Name)), []byte(header.Name)
		}
		check(t, w.WriteHeader(&header))
		_, err := w.Write(content)
		check(t, err)
	}
	check(t, w.Close())
	return archive.Bytes()
}

func zipOf(t testing.TB, name string, mode fs.FileMode, content string) []byte {
	var archive bytes.Buffer
	w, header := zip.NewWriter(&archive), &zip.FileHeader{Name: name}
	header.SetMode(mode)
	file, err := w.CreateHeader(header)
	check(t, err)
	_, err = file.Write([]byte(content))
	check(t, errors.Join(err, w.Close()))
	return archive.Bytes()
}

func symlink(name, target string) tar.Header {
	return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
}

func hardLink(name, target string) tar.Header {
	return tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: target}
}

func TestArchivesUnpack(t *testing.T) {
	store := newStore()
	outside := write(t, t.TempDir()+"/python", "outside")
	var deflated bytes.Buffer
	w := zlib.NewWriter(&deflated)
	_, err := w.Write(tarOf(t, tar.Header{Name: "f"}))
	check(t, errors.Join(err, w.Close()))
	workspace := lay(t, NewCache(t.TempDir(), 0, store),
		store.add("t", pb.ShippedFile_TAR, tarOf(t, tar.Header{Name: "./a/b"}, symlink("soft", "a/b"), hardLink("hard", "./a/b"),
			symlink("python", outside), symlink("again", outside), tar.Header{Name: "again"})),
		store.add("d", pb.ShippedFile_TAR_GZIP, deflated.Bytes()),
		store.add("z", pb.ShippedFile_ZIP, zipOf(t, "d/f", 0o400, "zipped")),
		store.add("l", pb.ShippedFile_ZIP, zipOf(t, "link", fs.ModeSymlink, "../z/d/f")))
	for name, want := range map[string]string{
		"t/a/b": "./a/b", "t/soft": "./a/b", "t/hard": "./a/b", "t/python": "outside", "t/again": "again", "z/d/f": "zipped", "l/link": "zipped",
		"d/f": "f",
	} {
		checkFile(t, filepath.Join(workspace.Dir, name), want)
	}
}

func TestBadArchives(t *testing.T) {
	outside := t.TempDir()
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := w.Write(tarOf(t, tar.Header{Name: "f"}))
	check(t, errors.Join(err, w.Close()))
	zipped.Bytes()[zipped.Len()-6]++

	for _, c := range []struct {
		packing pb.ShippedFile_Packing
		content []byte
		want    string
	}{
		{pb.ShippedFile_TAR, tarOf(t, tar.Header{Name: "a/../../f"}), "outside its directory"},
		{pb.ShippedFile_TAR, tarOf(t, tar.Header{Name: outside + "/f"}), "outside its directory"},
		{pb.ShippedFile_ZIP, zipOf(t, "../f", 0o644, "x"), "outside its directory"},
		{pb.ShippedFile_TAR, tarOf(t, hardLink("h", "../f")), "outside its directory"},
		{pb.ShippedFile_TAR, tarOf(t, symlink("out", outside), tar.Header{Name: "out/f"}), "escapes"},
		{pb.ShippedFile_TAR, tarOf(t, symlink("up", ".."), tar.Header{Name: "up/f"}), "escapes"},
		{pb.ShippedFile_TAR, tarOf(t, hardLink("h", "absent")), "which it lacks"},
		{pb.ShippedFile_TAR, tarOf(t, tar.Header{Name: "f"}, tar.Header{Name: "f/g"}), "exists"},
		{pb.ShippedFile_TAR, tarOf(t, tar.Header{Name: "p", Typeflag: tar.TypeFifo}), "not a file"},
		{pb.ShippedFile_TAR, tarOf(t, tar.Header{Name: "huge", Size: 5 << 30}), "limit of 4 GiB"},
		{pb.ShippedFile_TAR, tarOf(t, tar.Header{Name: "cut", Size: 5}), "unexpected EOF"},
		{pb.ShippedFile_TAR_GZIP, zipped.Bytes(), "checksum"},
	} {
		store := newStore()
		spec := &pb.JobSpec{Files: []*pb.ShippedFile{store.add("archive", c.packing, c.content)}}
		_, err := NewCache(t.TempDir(), 0, store).Lay(t.Context(), spec, t.TempDir())
		if !errors.Is(err, ErrBadFile) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %#v (%[1]v), want an ErrBadFile with %q", err, c.want)
		}
	}
	if left, _ := os.ReadDir(outside); len(left) > 0 {
		t.Errorf("an archive wrote %v outside its directory", left)
	}
}

func TestEntriesAreBounded(t *testing.T) {
	archive := tarOf(t, tar.Header{Name: "a"}, tar.Header{Name: "b"}, tar.Header{Name: "c"})
	file := &pb.ShippedFile{Packing: pb.ShippedFile_TAR, Size: int64(len(archive))}
	err := readEntries(bytes.NewReader(archive), file, &allowance{bytes: 100, entries: 2}, func(unpack.Member, io.Reader) error { return nil })
	if err == nil || !strings.Contains(err.Error(), `entry "c"`) {
		t.Errorf("got %v, want a refusal of the third entry", err)
	}
}

func FuzzUnpackStaysInside(f *testing.F) {
	f.Add(tarOf(f, symlink("up", ".."), tar.Header{Name: "up/f"}), uint8(pb.ShippedFile_TAR))
	f.Add(zipOf(f, "d/f", 0o644, "x"), uint8(pb.ShippedFile_ZIP))
	f.Fuzz(func(t *testing.T, content []byte, packing uint8) {
		dir := t.TempDir()
		root, err := os.OpenRoot(dir)
		check(t, err)
		defer root.Close()
		file := &pb.ShippedFile{Packing: pb.ShippedFile_Packing(packing), Size: int64(len(content))}
		_ = extract(t.Context(), bytes.NewReader(content), file, root, "own", &allowance{bytes: 1 << 20, entries: 100})
		if entries, _ := os.ReadDir(dir); len(entries) > 1 {
			t.Errorf("it unpacked to %v", entries)
		}
	})
}
