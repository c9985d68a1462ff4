package commit

import (
	"context"
	"crypto/sha256"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// unversioned is a file system that shows only size and time, as FUSE may.
type unversioned struct{ storage.FS }

func (u unversioned) ReadDir(ctx context.Context, path string) ([]storage.Info, error) {
	files, err := u.FS.ReadDir(ctx, path)
	for i := range files {
		files[i].Version = storage.Version{}
	}
	return files, err
}

func TestCheckIntact(t *testing.T) {
	write := func(path, content string) error { return os.WriteFile(path, []byte(content), 0o644) }
	for want, change := range map[string]func() error{
		"": func() error { return os.Chmod("out/day=1/part-00000", 0o600) },
		"day=1/part-00000 has been changed": func() error {
			old, err := os.Stat("out/day=1/part-00000")
			must(t, err)
			must(t, write("out/day=1/part-00000", "bad"))
			return os.Chtimes("out/day=1/part-00000", old.ModTime(), old.ModTime())
		},
		"_skipped/records has been changed": func() error { return write("out/_skipped/records", "y") },
		"_SUCCESS has been changed":         func() error { return os.Remove("out/_SUCCESS") },
		"part-99999 has been added":         func() error { return write("out/part-99999", "") },
		"day=1/part-00001 has been added":   func() error { return write("out/day=1/part-00001", "x") },
		"day=2 has been added":              func() error { return os.Symlink("day=1", "out/day=2") },
		"list of files cannot be read":      func() error { return os.Remove("out/" + manifestFile) },
	} {
		dir := t.TempDir()
		t.Chdir(dir)
		job, store := newJob(dir+"/out"), storage.New(nil, nil)
		job.Spec.Settings = map[string][]byte{"mrmini.output.overwrite": []byte("true")}
		job.Spec.Fingerprint = []byte("{}")
		committer, err := For(store, job)
		must(t, err)
		must(t, committer.Prepare(t.Context()))
		winner := stage(t, committer, "r0", "day=1/part-00000", "new", "_skipped/records", "x")
		if got, want := winner.Result.Files[0].Sha256, sha256.Sum256([]byte("new")); [32]byte(got) != want {
			t.Errorf("the staged file's digest is %x, want %x", got, want)
		}
		winner.Result.Files[1].Preamble = []byte("a header\n")
		must(t, committer.Publish(t.Context(), []*pb.Attempt{winner}))
		must(t, change())
		for _, files := range []storage.FS{store, unversioned{store}} {
			err := CheckIntact(t.Context(), files, dir+"/out")
			if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("in a %T got %v, want %q", files, err, want)
			}
		}
	}
}

func TestSizeAndTimeAloneDescribeNoFile(t *testing.T) {
	if (PublishedFile{Size: 3, ModifiedNs: 5}).Describes(storage.Info{Size: 3, Modified: time.Unix(0, 5)}) {
		t.Error("a file with no version passes for the one that was published")
	}
}
