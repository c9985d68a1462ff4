package jobfiles

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/memfs"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func pack(t *testing.T, path, name string, archive bool) *Parcel {
	t.Helper()
	parcel, err := Pack(t.Context(), storage.New(nil, nil), path, name, archive)
	check(t, err)
	t.Cleanup(func() { parcel.Close() })
	return parcel
}

func TestFilesArriveInTheWorkspace(t *testing.T) {
	source, large := t.TempDir(), strings.Repeat("0123456789", 100_000)
	write(t, source+"/lib/deep/caf\xe9 %s.txt", "latin-1")
	check(t, os.Symlink(write(t, source+"/large", large), source+"/lib/link"))
	check(t, exec.Command("tar", "-C", source+"/lib", "-czf", source+"/lib.tgz", "deep").Run())
	check(t, os.Truncate(source+"/lib.tgz", 10240)) // as from a tape
	check(t, os.Rename(source+"/lib.tgz", source+"/lib.download"))
	parcels := []*Parcel{
		pack(t, source+"/large", "unused", false),
		pack(t, write(t, source+"/map.sh", "#!/bin/sh\n"), "bin/map.sh", false),
		pack(t, write(t, source+"/empty", ""), "empty", false),
		pack(t, source+"/lib", "lib", false),
		pack(t, source+"/lib.download", "unpacked", true),
	}
	store := newStore()
	for range 2 {
		check(t, Upload(t.Context(), store, parcels...))
	}
	if store.puts != len(parcels) {
		t.Errorf("got %d uploads, want %d", store.puts, len(parcels))
	}

	spec := &pb.JobSpec{Program: &pb.Program{Kind: &pb.Program_Binary{Binary: parcels[0].File}}}
	for _, parcel := range parcels[1:] {
		spec.Files = append(spec.Files, parcel.File)
	}
	workspace, err := NewCache(t.TempDir(), 0, store).Lay(t.Context(), spec, t.TempDir())
	check(t, err)
	checkFile(t, workspace.Binary, large)
	for name, want := range map[string]string{
		"empty": "", "lib/link": large, "lib/deep/caf\xe9 %s.txt": "latin-1", "unpacked/deep/caf\xe9 %s.txt": "latin-1",
	} {
		checkFile(t, filepath.Join(workspace.Dir, name), want)
	}
	if _, err := exec.LookPath(workspace.Dir + "/bin/map.sh"); err != nil {
		t.Errorf("the script is not executable: %v", err)
	}
}

func TestFolderDependsOnNamesAndContentsAlone(t *testing.T) {
	a, b := t.TempDir(), t.TempDir()
	write(t, a+"/x", "1")
	write(t, a+"/y", "2")
	write(t, b+"/y", "2")
	check(t, os.Chtimes(write(t, b+"/x", "1"), time.Time{}, time.Unix(5, 0)))
	if got, want := pack(t, a, "f", false).File.Sha256, pack(t, b, "f", false).File.Sha256; got != want {
		t.Errorf("equal folders have the digests %s and %s", got, want)
	}
}

func TestFilesOfAnotherFileSystem(t *testing.T) {
	local, remote := t.TempDir(), memfs.New()
	for _, name := range []string{"/lib/a/b", "/lib/a-b"} {
		write(t, local+name, name)
		remote.WriteFile("hdfs://"+name, []byte(name))
	}
	for _, name := range []string{"/lib", "/lib/a/b"} {
		parcel, err := Pack(t.Context(), remote, "hdfs://"+name, "f", false)
		check(t, err)
		defer parcel.Close()
		if want := pack(t, local+name, "f", false).File; parcel.File.Sha256 != want.Sha256 || parcel.File.Packing != want.Packing {
			t.Errorf("%s: got %v, want %v as for a local one", name, parcel.File, want)
		}
	}
}

func TestPackRefusals(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/loop/file", "")
	check(t, os.Symlink(".", dir+"/loop/self"))
	check(t, syscall.Mkfifo(dir+"/fifo", 0o600))
	check(t, os.Truncate(write(t, dir+"/big/sparse", ""), config.MaxShippedBytes+1))
	write(t, dir+"/dangling/file", "")
	check(t, os.Symlink("absent", dir+"/dangling/link"))
	write(t, dir+"/a.rar", "x")
	write(t, dir+"/broken.zip", "PK\x03\x04")
	for _, c := range []struct{ path, name, want string }{
		{"absent", "x", "no such file"},
		{"loop/file", "../x", "not a name inside"},
		{"loop", "x", "a link to a folder that holds it"},
		{"fifo", "x", "a pipe, socket or device"},
		{"dangling", "x", "a symbolic link to something that does not exist"},
		{"big/sparse", "x", "at most 1 GiB"},
		{"big", "x", "at most 1 GiB"},
		{"a.rar", "x", "not a zip or a tar"},
		{"broken.zip", "x", "not a valid zip"},
	} {
		if _, err := Pack(t.Context(), storage.New(nil, nil), filepath.Join(dir, c.path), c.name, true); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), c.path) {
			t.Errorf("%s: got %v, want its name and %q", c.path, err, c.want)
		}
	}
}

func TestFileThatChangesAfterPacking(t *testing.T) {
	path := write(t, t.TempDir()+"/f", "before")
	parcel := pack(t, path, "f", false)
	write(t, path, "after!")
	if err := Upload(t.Context(), newStore(), parcel); err == nil || !strings.Contains(err.Error(), "changed") {
		t.Errorf("got %v, want an error about the change", err)
	}
}

func TestCacheDownloadsOnceAndMendsItself(t *testing.T) {
	store, dir := newStore(), t.TempDir()
	file, cache := store.add("f", 0, []byte("content")), NewCache(dir, 1000, store)
	store.outages = 1
	var attempts sync.WaitGroup
	for range 5 {
		attempts.Go(func() {
			if _, err := cache.Lay(t.Context(), &pb.JobSpec{Files: []*pb.ShippedFile{file}}, t.TempDir()); err != nil {
				t.Error(err)
			}
		})
	}
	attempts.Wait()
	write(t, lay(t, cache, file).Dir+"/f", "spoilt")
	checkFile(t, lay(t, cache, file).Dir+"/f", "content")
	if store.gets != 2 {
		t.Errorf("got %d downloads, want one that broke off and one more", store.gets)
	}
	write(t, filepath.Join(dir, file.Sha256), "CONTENT")
	checkFile(t, lay(t, cache, file).Dir+"/f", "content")

	store.files[file.Sha256] = []byte("CONTENT")
	_, err := NewCache(t.TempDir(), 0, store).Lay(t.Context(), &pb.JobSpec{Files: []*pb.ShippedFile{file}}, t.TempDir())
	if err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("with a damaged store got %v", err)
	}
}

func TestCacheEvictsWhatWasUsedLongestAgo(t *testing.T) {
	store, dir := newStore(), t.TempDir()
	a, b, c := store.add("a", 0, []byte("aaaa")), store.add("b", 0, []byte("bbbb")), store.add("c", 0, []byte("cccc"))
	write(t, dir+"/notes", "someone else's file")
	cache := NewCache(dir, 8, store)
	for _, file := range []*pb.ShippedFile{a, b, a, c} {
		lay(t, cache, file)
	}
	checkFile(t, filepath.Join(dir, a.Sha256), "aaaa")
	checkFile(t, filepath.Join(dir, c.Sha256), "cccc")
	checkFile(t, dir+"/notes", "someone else's file")
	if _, err := os.Stat(filepath.Join(dir, b.Sha256)); err == nil {
		t.Error("b is still cached")
	}
}

func TestReset(t *testing.T) {
	store := newStore()
	file, cache := store.add("d/f", 0, []byte("content")), NewCache(t.TempDir(), 1000, store)
	for script, want := range map[string]bool{
		"cat d/f":                          true,
		"mkdir -p x/y; touch x/y/z d/g":    true,
		"printf CONTENT >d/f":              false,
		"rm d/f":                           false,
		"chmod -x d/f":                     false,
		"cp -p d/f g; mv g d/f":            false,
		"mv d e; ln -s e d":                false,
		"cd ..; mv work other; mkdir work": false,
	} {
		workspace := lay(t, cache, file)
		attempt := exec.Command("sh", "-ec", script)
		attempt.Dir = workspace.Dir
		check(t, attempt.Run())
		if got := workspace.Reset(); got != want {
			t.Errorf("after %q Reset gives %v, want %v", script, got, want)
		}
		if left, _ := exec.Command("find", workspace.Dir, "-mindepth", "1").Output(); want && strings.Count(string(left), "\n") != 2 {
			t.Errorf("after %q Reset leaves:\n%s", script, left)
		}
	}
}
