package filestore

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/rpc"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, s *Store, content []byte) string {
	t.Helper()
	sent := false
	hash, err := s.Put(func() ([]byte, error) {
		if sent {
			return nil, io.EOF
		}
		sent = true
		return content, nil
	})
	check(t, err)
	return hash
}

func TestFilesInTheJournalAreWholeAndAreSwept(t *testing.T) {
	format := boltfile.Format{Owner: "Tester", Version: 1, Init: func(*boltfile.Tx) error { return nil }}
	journal, err := boltfile.Open(filepath.Join(t.TempDir(), "db"), format)
	check(t, err)
	defer journal.Close()
	dir, contents := t.TempDir(), map[string][]byte{}
	lone, err := Open(dir, journal, false)
	check(t, err)
	replicated, err := Open(dir, journal, true)
	check(t, err)
	for i, size := range []int{0, 1, chunkSize, bytesPerUpdate, bytesPerUpdate + chunkSize + 1} {
		content := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(content)
		contents[put(t, []*Store{lone, replicated}[i%2], content)] = content
	}
	check(t, MoveInto(journal, dir))
	_, err = replicated.Put(func() ([]byte, error) {
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("a crash in mid-upload would leave %v", left)
		}
		return nil, io.EOF
	})
	check(t, err)
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%v is left in the directory", left)
	}

	next, err := Open(t.TempDir(), journal, true) // on another master
	check(t, err)
	check(t, next.Sweep(nil))
	for hash, want := range contents {
		var got []byte
		err := next.Read(hash, func(data []byte) error {
			if full := min(rpc.ChunkSize, len(want)-len(got)); len(data) != full {
				t.Errorf("a piece has %d bytes, want %d", len(data), full)
			}
			got = append(got, data...)
			return nil
		})
		if err != nil || !bytes.Equal(got, want) {
			t.Errorf("read %d bytes and %v, want the %d that were put", len(got), err, len(want))
		}
	}

	next.opened = next.opened.Add(-2 * grace)
	hashes := slices.Collect(maps.Keys(contents))
	_, err = next.Keep(hashes[0])
	check(t, errors.Join(err, next.Sweep(map[string]bool{hashes[1]: true})))
	for i, hash := range hashes {
		size, err := next.Keep(hash)
		if i < 2 && (err != nil || size != int64(len(contents[hash]))) || i >= 2 && !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("file %d has %d bytes and the error %v; want only the kept and the used one to stay", i, size, err)
		}
	}
}
