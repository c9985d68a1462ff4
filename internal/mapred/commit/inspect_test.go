package commit

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/memfs"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func TestOnlyAnOutputThatWasSightedMayBeReplaced(t *testing.T) {
	submitted := time.Now().Add(-time.Hour)
	write := func(path string) error { return os.WriteFile(path, []byte("same size"), 0o600) }
	for name, test := range map[string]struct {
		change    func(output string) error
		unchanged bool
	}{
		"untouched":         {func(string) error { return nil }, true},
		"removed":           {os.RemoveAll, true},
		"given a mode":      {func(out string) error { return os.Chmod(out+"/day=1/part", 0o400) }, true},
		"a part rewritten":  {func(out string) error { return write(out + "/day=1/part") }, false},
		"a file added":      {func(out string) error { return write(out + "/day=1/notes") }, false},
		"written elsewhere": {func(out string) error { return write(out + "/../beside") }, true},
	} {
		output, files := filepath.Join(t.TempDir(), "out"), storage.New(&pb.Access{}, nil)
		part, old := output+"/day=1/part", submitted.Add(-time.Hour)
		for _, err := range []error{
			os.MkdirAll(filepath.Dir(part), 0o700), write(part), os.Chtimes(part, old, old), os.Symlink("..", output+"/up"),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		seen, err := Sight(t.Context(), files, output)
		if err != nil || test.change(output) != nil {
			t.Fatal(name, err)
		}
		for kind, digest := range map[string][]byte{"a digest": seen.Digest, "a stored plan with none": nil} {
			if err := CheckUnchanged(t.Context(), files, output, digest, submitted); (err == nil) != test.unchanged {
				t.Errorf("%s, by %s: got %v", name, kind, err)
			}
		}
	}
}

// A journal holds the digest, so its form is spelled out.
func TestTheDigestOfASightingKeepsItsForm(t *testing.T) {
	files := memfs.New()
	for _, name := range []string{"a/deep", "part", claimFile} {
		files.WriteFile("/out/"+name, []byte("abc"))
	}
	want := sha256.Sum256([]byte(`"/out/part" 3 2000000000 "2"` + "\n" + `"/out/a/deep" 3 1000000000 "1"` + "\n"))
	if seen, err := Sight(t.Context(), files, "/out"); err != nil || [32]byte(seen.Digest) != want {
		t.Errorf("got %x and %v, want %x", seen.Digest, err, want)
	}
}
