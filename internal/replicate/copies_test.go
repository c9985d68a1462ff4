package replicate

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/mrmini/mrmini/internal/base/boltfile"
)

func TestTheNewestReadableFileIsCopied(t *testing.T) {
	dir := t.TempDir()
	format := boltfile.Format{Owner: "Master", Version: 1, Init: func(*boltfile.Tx) error { return nil }}
	var paths []string
	for _, name := range []string{"missing", "damaged", "behind", "newest", "far-behind"} {
		paths = append(paths, filepath.Join(dir, name))
	}
	err := os.WriteFile(paths[1], []byte("no database"), 0o600)
	for i, index := range []uint64{7, 9, 2} {
		s := &store{path: paths[2+i], format: format}
		err = errors.Join(err, s.found(position{index: index}, nil), s.close())
	}
	if err != nil {
		t.Fatal(err)
	}

	to := filepath.Join(dir, "copy")
	if found, err := CopyNewest(paths[:2], format, to); found || err != nil {
		t.Fatalf("with no readable file: got %v, %v", found, err)
	}
	if found, err := CopyNewest(paths, format, to); !found || err != nil {
		t.Fatalf("got %v, %v", found, err)
	}
	copied, err := openStore(to, format)
	if err != nil {
		t.Fatal(err)
	}
	defer copied.close()
	if index := copied.position().index; index != 9 {
		t.Errorf("the copy is at index %d, want 9", index)
	}
}
