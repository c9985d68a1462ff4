package hdfsmini_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/hdfsmini/internal/dfstest"
)

func rewrite(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	check(t, os.WriteFile(path, change(data), 0o600))
}

func flip(offset int) func([]byte) []byte {
	return func(data []byte) []byte { data[offset] ^= 1; return data }
}

// waitRestored waits until a datanode's files are again what they were.
func waitRestored(t *testing.T, s *dfstest.Store, originals map[string][]byte) {
	t.Helper()
	for path, want := range originals {
		dfstest.Wait(t, path+" to be restored", func() bool {
			got, _ := os.ReadFile(path) // It may be missing for now.
			return bytes.Equal(got, want)
		})
	}
	s.WaitReport("health", (*hdfsmini.Report).Healthy)
}

func snapshot(t *testing.T, paths []string) map[string][]byte {
	files := map[string][]byte{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		check(t, err)
		files[path] = data
	}
	return files
}

func TestAReaderFindsEveryKindOfDamageAndTheStoreHeals(t *testing.T) {
	const frame, header = 256*kib + 4, 24
	for name, damage := range map[string]func(t *testing.T, first, second string){
		"a flipped bit":      func(t *testing.T, first, _ string) { rewrite(t, first, flip(frame+100)) },
		"a damaged header":   func(t *testing.T, first, _ string) { rewrite(t, first, flip(11)) },
		"a cut at a chunk":   func(t *testing.T, first, _ string) { check(t, os.Truncate(first, header+frame)) },
		"an emptied file":    func(t *testing.T, first, _ string) { check(t, os.Truncate(first, 0)) },
		"a deleted file":     func(t *testing.T, first, _ string) { check(t, os.Remove(first)) },
		"a wiped disk":       func(t *testing.T, first, _ string) { check(t, os.RemoveAll(filepath.Dir(first))) },
		"another block file": func(t *testing.T, first, second string) { check(t, os.Rename(second, first)) },
		"chunks swapped": func(t *testing.T, first, _ string) {
			rewrite(t, first, func(data []byte) []byte {
				return bytes.Join([][]byte{data[:header], data[header+frame:], data[header : header+frame]}, nil)
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, data := dfstest.Start(t, 2, "dfs.block.size=512KiB"), dfstest.Data(1024*kib)
			check(t, s.Put("/f", data))
			replicas := s.Replicas(1)
			originals := snapshot(t, replicas)
			damage(t, replicas[0], replicas[1])
			s.Client = s.Dial("node-1")
			s.CheckFile("/f", data)
			waitRestored(t, s, originals)
			if s.Metric("datanode-1", "mrmini_datanode_failed_checks_total") == 0 {
				t.Error("the datanode counted no failed check")
			}
		})
	}
}

func TestGoodChunksOfCorruptReplicasAreUsed(t *testing.T) {
	s, data := dfstest.Start(t, 2), dfstest.Data(512*kib)
	check(t, s.Put("/f", data))
	rewrite(t, s.Replicas(1)[0], flip(100))
	rewrite(t, s.Replicas(2)[0], flip(300*kib))
	s.CheckFile("/f", data)
}

func TestTheLastReplicasAreKeptEvenIfCorrupt(t *testing.T) {
	s := dfstest.Start(t, 2)
	check(t, s.Put("/f", dfstest.Data(1000)))
	rewrite(t, s.Replicas(1)[0], flip(100))
	rewrite(t, s.Replicas(2)[0], flip(100))
	got, err := fs.ReadFile(s.Client.FS(t.Context()), "f")
	checkError(t, err, hdfsmini.ErrCorrupt, "/f", "block 0", "datanode-1 is damaged", "datanode-2 is damaged")
	if len(got) != 0 {
		t.Errorf("got %d unverified bytes", len(got))
	}
	for number := 1; number <= 2; number++ {
		dfstest.Wait(t, "the datanode to confirm it", func() bool { return second(os.Stat(s.Replicas(number)[0]+".corrupt")) == nil })
		s.StopDatanode(number)
		s.StartDatanode(number)
	}
	s.StartNameNode("namenode")
	s.WaitState(hdfsmini.Live, 1, 2)
	health, hurt, err := s.Client.Check(t.Context(), "/")
	if err != nil || health.Corrupt != 1 || len(hurt) != 1 || hurt[0].Path != "/f" || len(hurt[0].Replicas) != 2 {
		t.Errorf("after restarts: got %+v, %+v, %v; want one corrupt block with both replicas", health, hurt, err)
	}
}

func TestABlockOutOfReachNamesEachReplica(t *testing.T) {
	s := dfstest.Start(t, 2)
	check(t, s.Put("/f", []byte("data")))
	rewrite(t, s.Replicas(1)[0], flip(25))
	s.StopDatanode(2)
	_, err := fs.ReadFile(s.Client.FS(t.Context()), "f")
	checkError(t, err, hdfsmini.ErrUnavailable, "/f", "block 0", "datanode-1 is damaged", "datanode-2 failed")
}

func TestTheScannerFindsRotAndDeletedFiles(t *testing.T) {
	s := dfstest.Start(t, 2, "dfs.block.size=1KiB", "dfs.datanode.scan.period.hours=100ms")
	check(t, s.Put("/f", dfstest.Data(2*kib)))
	originals := snapshot(t, append(s.Replicas(1), s.Replicas(2)...))
	rewrite(t, s.Replicas(1)[0], flip(500))
	waitRestored(t, s, originals)
	check(t, os.Remove(s.Replicas(2)[1]))
	waitRestored(t, s, originals)
}

func TestAFileWrittenInAnOutageIsMadeWholeAfterIt(t *testing.T) {
	s, data := dfstest.Start(t, 3, "dfs.block.size=512KiB"), dfstest.Data(1500*kib)
	w, err := s.Client.Create(t.Context(), "/f")
	check(t, err)
	check(t, second(w.Write(data[:256*kib])))
	s.StopDatanode(3)
	check(t, errors.Join(second(w.Write(data[256*kib:])), w.Close()))
	if report := s.WaitState(hdfsmini.Suspect, 3); report.UnderReplicated != 3 {
		t.Errorf("got %+v, want 3 under-replicated blocks", report.Health)
	}
	s.StartDatanode(3)
	s.WaitReport("health", (*hdfsmini.Report).Healthy)
	s.StopDatanode(1)
	s.StopDatanode(2)
	s.CheckFile("/f", data)
}

func TestLoweringReplicationKeepsAGoodReplica(t *testing.T) {
	s, data := dfstest.Start(t, 3, "dfs.block.size=1KiB"), dfstest.Data(9*kib)
	check(t, s.Put("/f", data))
	for number := 1; number <= 3; number++ {
		for i, path := range s.Replicas(number) {
			if i%3+1 != number {
				rewrite(t, path, flip(100))
			}
		}
	}
	check(t, s.Client.SetReplication(t.Context(), "/", 1))
	dfstest.Wait(t, "trimming", func() bool { return len(s.Replicas(1))+len(s.Replicas(2))+len(s.Replicas(3)) == 9 })
	s.CheckFile("/f", data)
}

func TestADeadWritersBlocksAreReclaimed(t *testing.T) {
	s := dfstest.Start(t, 1, "dfs.block.size=1KiB")
	ctx, die := context.WithCancel(t.Context())
	w, err := s.Client.Create(ctx, "/f")
	check(t, err)
	check(t, second(w.Write(dfstest.Data(2*kib))))
	dfstest.Wait(t, "the blocks to be synced", func() bool { return len(s.Replicas(1)) == 2 })
	die()
	check(t, s.NameNode.Stop())
	if got := len(s.Replicas(1)); got != 2 {
		t.Fatalf("got %d blocks before the lease ran out, want 2", got)
	}
	s.Settings = map[string]string{"mrmini.namenode.lease": "100ms"}
	s.StartNameNode("namenode")
	dfstest.Wait(t, "the blocks to be deleted", func() bool { return len(s.Replicas(1)) == 0 })
}
