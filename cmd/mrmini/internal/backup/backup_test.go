package backup

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, dir, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	check(t, os.WriteFile(path, content, 0o600))
	return path
}

func archiveOf(t *testing.T, name, content string) []byte {
	t.Helper()
	var whole bytes.Buffer
	archive := newArchiveWriter(&whole, time.Unix(1e9, 0))
	file, err := archive.create(name)
	check(t, err)
	_, err = io.WriteString(file, content)
	check(t, err)
	check(t, archive.finish())
	return whole.Bytes()
}

func TestADamagedBackupIsRefusedOrReadsTheSame(t *testing.T) {
	const name, content = "jobtracker/journal.db", "the records of some jobs"
	dir, whole := t.TempDir(), archiveOf(t, name, content)
	refused := 0
	for at := range whole {
		if _, err := Open(writeFile(t, dir, "short", whole[:at])); err == nil {
			t.Fatalf("its first %d of %d bytes open", at, len(whole))
		}
		flipped := bytes.Clone(whole)
		flipped[at] ^= 0x10
		archive, err := Open(writeFile(t, dir, "flipped", flipped))
		if err != nil {
			refused++
			continue
		}
		var got strings.Builder
		check(t, archive.extract(name, &got))
		if got.String() != content || archive.Taken().Unix() != 1e9 {
			t.Fatalf("with byte %d changed it holds %q, of %v", at, got.String(), archive.Taken())
		}
		check(t, archive.Close())
	}
	if refused == 0 || refused == len(whole) {
		t.Errorf("%d of %d changes were refused; want those to the content, and not those to unused fields",
			refused, len(whole))
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	file, err := archive.Create("manifest.json")
	check(t, err)
	_, err = io.WriteString(file, `{"mrmini_backup_format": 2}`)
	check(t, err)
	check(t, archive.Close())
	_, err = Open(writeFile(t, t.TempDir(), "newer", content.Bytes()))
	if err == nil || !strings.Contains(err.Error(), "run a newer mrmini") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyABackupIsReplaced(t *testing.T) {
	dir := t.TempDir()
	for path, replaceable := range map[string]bool{
		filepath.Join(dir, "absent"):                       true,
		writeFile(t, dir, "empty", nil):                    true,
		writeFile(t, dir, "older", archiveOf(t, "a", "b")): true,
		writeFile(t, dir, "notes", []byte("precious")):     false,
		dir: false,
	} {
		if err := checkReplaceable(path); (err == nil) != replaceable {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestAFailedRestoreLeavesTheDirectoryAlone(t *testing.T) {
	archive, err := Open(writeFile(t, t.TempDir(), "backup", archiveOf(t, "jobtracker/journal.db", "no database")))
	check(t, err)
	defer archive.Close()
	dir := t.TempDir()
	current := writeFile(t, dir, "journal.db", []byte("as it was"))
	for _, master := range []Master{JobTracker, NameNode} {
		if _, err := archive.Prepare(master, dir); err == nil {
			t.Errorf("the %s was prepared", master)
		}
	}
	entries, err := os.ReadDir(dir)
	check(t, err)
	content, err := os.ReadFile(current)
	check(t, err)
	if len(entries) != 1 || string(content) != "as it was" {
		t.Errorf("the directory has %v, and the journal %q", entries, content)
	}
}
