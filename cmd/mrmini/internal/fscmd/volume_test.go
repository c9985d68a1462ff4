package fscmd

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestAReplacedFileIsWholeAndKeepsItsModeAndLinks(t *testing.T) {
	for _, name := range []string{"file", "link"} {
		dir := t.TempDir()
		file := filepath.Join(dir, "file")
		if err := errors.Join(os.WriteFile(file, []byte("old"), 0o600), os.Symlink("file", filepath.Join(dir, "link"))); err != nil {
			t.Fatal(err)
		}
		for _, step := range []struct {
			failure error
			want    string
		}{{io.ErrUnexpectedEOF, "old"}, {nil, "new"}} {
			err := localVolume{}.write(t.Context(), filepath.Join(dir, name), true, func(w io.Writer) error {
				_, err := io.WriteString(w, "new")
				return errors.Join(err, step.failure)
			})
			if got, _ := os.ReadFile(file); string(got) != step.want || !errors.Is(err, step.failure) {
				t.Errorf("%s: got %q and %v, want %q and %v", name, got, err, step.want, step.failure)
			}
		}
		info, err := os.Stat(file)
		if err != nil {
			t.Fatal(err)
		}
		if info.Mode() != 0o600 {
			t.Errorf("%s: got mode %v, want 0600", name, info.Mode())
		}
	}
}
