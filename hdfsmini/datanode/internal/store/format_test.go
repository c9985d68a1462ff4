package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mrmini/mrmini/hdfsmini/datanode/internal/disk"
	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/hdfsmini/internal/blockfile"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// version1 is the file of block 2 of file 0x0a, which holds "hello". Its checksum
// was worked out bit by bit from the definition of CRC-32C.
const version1 = "mrminiBK\x00\x00\x00\x01" + "\x00\x00\x00\x00\x00\x00\x00\x0a\x00\x00\x00\x02" + "hello" + "\x81\xf5\xc1\x0d"

var helloID = block.ID{File: 10, Index: 2}

func helloPath(root string) string {
	return filepath.Join(root, "blocks-v1-C", "blk_000000000000000a_2")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheFormatIsVersion1(t *testing.T) {
	root := t.TempDir()
	s, err := Open(disk.OS, root)
	check(t, err)
	check(t, s.Join("C"))
	w, err := s.Create(helloID)
	check(t, err)
	check(t, w.Write(&hdfspb.Chunk{Data: []byte("hello"), Checksum: helloID.Checksum(0, []byte("hello"))}))
	check(t, w.Commit(5))
	if got, err := os.ReadFile(helloPath(root)); string(got) != version1 {
		t.Errorf("got %q, %v; want %q", got, err, version1)
	}
}

func TestOnlyTheRightClusterCanBeJoined(t *testing.T) {
	root := t.TempDir()
	check(t, os.Mkdir(filepath.Dir(helloPath(root)), 0o700))
	check(t, errors.Join(os.WriteFile(helloPath(root), []byte(version1), 0o600), os.WriteFile(helloPath(root)+".1.tmp", nil, 0o600)))
	s, err := Open(disk.OS, root)
	check(t, err)
	for _, cluster := range []string{"D", "", "C/../../blocks-v1-C"} {
		if s.Join(cluster) == nil {
			t.Errorf("joined cluster %q", cluster)
		}
	}
	check(t, s.Join("C"))
	if left, _ := filepath.Glob(filepath.Join(root, "*", "*")); len(left) != 1 || s.Verify(t.Context(), helloID, true) != nil {
		t.Errorf("got files %q, want the one sound replica", left)
	}
}

func TestReportsComeInOrderAndInPages(t *testing.T) {
	root := t.TempDir()
	check(t, errors.Join(os.Mkdir(filepath.Dir(helloPath(root)), 0o700), os.WriteFile(helloPath(root), []byte(version1), 0o600)))
	s, err := Open(disk.OS, root)
	check(t, err)
	s.ReportFailedCopy(helloID) // of the session before
	check(t, errors.Join(s.Join("C"), s.Verify(t.Context(), helloID, true), s.Delete(helloID), s.Verify(t.Context(), helloID, true)))
	s.ReportFailedCopy(helloID)
	var got []string
	for all := false; !all; got = append(got, "|") {
		var page []*hdfspb.Replica
		page, all = s.TakeReports(3)
		for _, report := range page {
			got = append(got, report.GetState().String())
		}
	}
	if want := []string{"STORED", "VERIFIED", "GONE", "|", "GONE", "COPY_FAILED", "|"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAReadReportsDamageOnceAndHandsOutNoneOfIt(t *testing.T) {
	root, rotten := t.TempDir(), bytes.Replace([]byte(version1), []byte("hello"), []byte("jello"), 1)
	check(t, errors.Join(os.Mkdir(filepath.Dir(helloPath(root)), 0o700), os.WriteFile(helloPath(root), rotten, 0o600)))
	s, err := Open(disk.OS, root)
	check(t, err)
	for range 2 {
		if err := s.Read(helloID, 0, 1, func(*hdfspb.Chunk) error { return nil }); !errors.Is(err, block.ErrDamaged) {
			t.Errorf("got %v, want damage", err)
		}
	}
	if reports, _ := s.TakeReports(3); len(reports) != 1 || reports[0].GetState() != hdfspb.Replica_CORRUPT {
		t.Errorf("got %v, want one corrupt replica", reports)
	}
}

// Whatever a block file holds, it passes only if it gives the bytes written.
func FuzzBlockFile(f *testing.F) {
	for i := range len(version1) {
		flipped := []byte(version1)
		flipped[i] ^= 0x40
		f.Add(flipped)
		f.Add([]byte(version1[:i]))
	}
	f.Add([]byte(version1))
	f.Add([]byte(version1 + "x"))
	f.Fuzz(func(t *testing.T, file []byte) {
		reader := bytes.NewReader(file)
		err := blockfile.CheckHeader(reader, helloID)
		chunk := &hdfspb.Chunk{}
		if err == nil {
			err = blockfile.ReadChunk(reader, blockfile.BlockLength(int64(len(file))), 0, chunk)
		}
		if err == nil {
			err = helloID.Verify(0, chunk)
		}
		if intact := string(file) == version1; intact != (err == nil) || err != nil && !errors.Is(err, block.ErrDamaged) {
			t.Errorf("%q: got %v", file, err)
		}
		if err == nil && string(chunk.GetData()) != "hello" {
			t.Errorf("%q: got %q", file, chunk.GetData())
		}
	})
}
