package shuffle

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type record struct {
	partition  int
	key, value string
}

func stablySorted(records []record) []record {
	return slices.SortedStableFunc(slices.Values(records), func(a, b record) int {
		return cmp.Or(cmp.Compare(a.partition, b.partition), cmp.Compare(a.key, b.key))
	})
}

func collect(s Stream) (records []record, err error) {
	for s.Next() {
		records = append(records, record{s.Partition(), string(s.Key()), string(s.Value())})
	}
	return records, s.Err()
}

func wantRecords(t rapid.TB, s Stream, want []record) {
	t.Helper()
	got, err := collect(s)
	if err != nil || len(got) != len(want) {
		t.Fatalf("got %d records and %v, want %d", len(got), err, len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("record %d: got %.40v, want %.40v", i, got[i], want[i])
		}
	}
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEmpty(t rapid.TB, dirs ...string) {
	t.Helper()
	for _, dir := range dirs {
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Fatalf("left in %s: %v, %v", dir, left, err)
		}
	}
}

func filledSorter(t rapid.TB, c SorterConfig, records []record) *Sorter {
	s := NewSorter(c)
	for _, r := range records {
		must(t, s.Add(r.partition, []byte(r.key), []byte(r.value)))
	}
	return s
}

func TestSorterIsAStableSortInAnyMemory(t *testing.T) {
	dirs, path := []string{t.TempDir(), t.TempDir()}, filepath.Join(t.TempDir(), "output")
	rapid.Check(t, func(t *rapid.T) {
		partitions := rapid.IntRange(1, 4).Draw(t, "partitions")
		records := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) record {
			stem := strings.Repeat("k", rapid.SampledFrom([]int{0, 0, 6, 20, 300}).Draw(t, "stem"))
			return record{rapid.IntRange(0, partitions-1).Draw(t, "partition"), stem + rapid.StringMatching("[\x00ab]{0,2}").Draw(t, "key"), ""}
		}), 0, 200).Draw(t, "records")
		for i := range records {
			records[i].value = fmt.Sprint(i)
		}
		want := stablySorted(records)

		digests := map[uint64]bool{}
		for _, memory := range []int64{rapid.Int64Range(100, 2000).Draw(t, "memory"), 1 << 20} {
			c := SorterConfig{Partitions: partitions, Memory: memory, Dirs: dirs}
			s := filledSorter(t, c, records)
			sorted, err := s.Sorted()
			must(t, err)
			wantRecords(t, sorted, want)
			must(t, s.Close())

			s = filledSorter(t, c, records)
			summary, err := s.Finish(path)
			must(t, err)
			must(t, s.Close())
			wantEmpty(t, dirs...)
			must(t, Verify(path))
			output := outputAt(path, partitions)
			wantRecords(t, output.merge(output.runs), want)
			if info, _ := os.Stat(path); summary.Bytes != info.Size() {
				t.Fatalf("got %+v, want %d bytes", summary, info.Size())
			}
			must(t, output.close())
			digests[summary.Digest] = true
		}
		if len(digests) != 1 {
			t.Fatalf("the digest depends on the memory: %v", digests)
		}
	})
}

func TestSorterWithMoreSpillsThanOneMergeTakes(t *testing.T) {
	var records []record
	for i := range 4 * fanIn * 3 {
		records = append(records, record{i % 2, fmt.Sprint(i * 7 % 5), fmt.Sprint(i)})
	}
	dirs, activity := []string{t.TempDir(), t.TempDir()}, 0
	s := filledSorter(t, SorterConfig{Partitions: 2, Memory: 170, Dirs: dirs, Activity: func() { activity++ }}, records)
	for _, dir := range dirs {
		if spills, _ := os.ReadDir(dir); len(spills) < fanIn {
			t.Errorf("got %d spills in one of two directories, want at least %d", len(spills), fanIn)
		}
	}
	activity = 0
	sorted, err := s.Sorted()
	must(t, err)
	if activity == 0 {
		t.Error("the merges gave no sign of life")
	}
	wantRecords(t, sorted, stablySorted(records))
	must(t, s.Close())
	wantEmpty(t, dirs...)
}

func TestNarrowKeepsOrderAndMergesLittle(t *testing.T) {
	for n, wantMerged := range map[int]int{0: 0, fanIn: 0, fanIn + 1: 2, 2 * fanIn: fanIn + 2, fanIn * fanIn: fanIn * fanIn, 3*fanIn*fanIn + 1: -1} {
		var runs [][]int
		for i := range n {
			runs = append(runs, []int{i})
		}
		merged := 0
		runs, err := narrow(runs, func(group [][]int) ([]int, error) {
			if len(group) < 2 || len(group) > fanIn {
				t.Fatalf("%d runs: a merge of %d", n, len(group))
			}
			run := slices.Concat(group...)
			merged += len(run)
			return run, nil
		})
		if all := slices.Concat(runs...); err != nil || len(runs) > fanIn || len(all) != n || !slices.IsSorted(all) {
			t.Errorf("%d runs: got %d runs of %d, %v", n, len(runs), len(all), err)
		}
		if merged != wantMerged && (wantMerged >= 0 || merged > 2*n) {
			t.Errorf("%d runs: rewrote %d, want %d", n, merged, wantMerged)
		}
	}
}

func TestRunsAndRecordsKeepTheirOrder(t *testing.T) {
	s := filledSorter(t, SorterConfig{Partitions: 1, Memory: 1 << 20, Dirs: []string{t.TempDir()}}, []record{{0, "k", "1"}})
	defer s.Close()
	must(t, s.AddRun(&oneRecord{key: []byte("k"), value: []byte("2")}))
	must(t, s.Add(0, []byte("k"), []byte("3")))
	sorted, err := s.Sorted()
	must(t, err)
	wantRecords(t, sorted, []record{{0, "k", "1"}, {0, "k", "2"}, {0, "k", "3"}})
}

func TestLargeRecordsAreHeldOneAtATime(t *testing.T) {
	const size, ends = 4 << 20, "hcafbgde"
	key := make([]byte, size)
	s := NewSorter(SorterConfig{Partitions: 1, Memory: 1 << 20, Dirs: []string{t.TempDir()}})
	defer s.Close()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, end := range []byte(ends) {
		key[size-1] = end
		must(t, s.Add(0, key, nil))
	}
	sorted, err := s.Sorted()
	must(t, err)
	var got []byte
	for sorted.Next() {
		got = append(got, sorted.Key()[size-1])
	}
	runtime.ReadMemStats(&after)
	if string(got) != "abcdefgh" || sorted.Err() != nil {
		t.Errorf("got keys that end in %q, and %v", got, sorted.Err())
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 2*size {
		t.Errorf("sorting %d records of %d bytes allocated %d", len(ends), size, allocated)
	}
}

// outputAt takes over a map's output, to read it as a spill.
func outputAt(path string, partitions int) *runSet {
	return &runSet{partitions: partitions, runs: []*run{{spill: path}}, explain: func(err error) error { return err }}
}

func TestLoneRunIsWrittenOnce(t *testing.T) {
	dir, path := t.TempDir(), filepath.Join(t.TempDir(), "output")
	s := NewSorter(SorterConfig{Partitions: 1, Memory: 1 << 20, Dirs: []string{dir}})
	must(t, s.AddRun(&oneRecord{key: []byte("k")}))
	summary, err := s.Finish(path)
	if err != nil || summary.Spilled != 1 {
		t.Errorf("got %+v, %v; want one record, spilled once", summary, err)
	}
	must(t, s.Close())
	must(t, Verify(path))
	output := outputAt(path, 1)
	defer output.close()
	wantRecords(t, output.merge(output.runs), []record{{0, "k", ""}})
}

func TestDamagedSpillLeavesNoOutput(t *testing.T) {
	dir, outputDir := t.TempDir(), t.TempDir()
	s := filledSorter(t, SorterConfig{Partitions: 1, Memory: 50, Dirs: []string{dir}}, []record{{0, "a", "1"}, {0, "b", "2"}})
	flipByte(t, s.spills.runs[0].spill, 10)
	if _, err := s.Finish(filepath.Join(outputDir, "output")); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("got %v, want a failed checksum", err)
	}
	must(t, s.Close())
	wantEmpty(t, dir, outputDir)
}

func flipByte(t *testing.T, path string, offset int) {
	data, err := os.ReadFile(path)
	must(t, err)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	defer file.Close()
	_, err = file.WriteAt([]byte{^data[offset]}, int64(offset))
	must(t, err)
}

func TestAddRefusesAnUnknownPartition(t *testing.T) {
	s := NewSorter(SorterConfig{Partitions: 2, Memory: 1 << 20})
	for _, partition := range []int{-1, 2} {
		if err := s.Add(partition, nil, nil); err == nil {
			t.Errorf("partition %d was taken", partition)
		}
	}
}

func TestHashPartitionIsHadoops(t *testing.T) {
	for key, want := range map[string][2]int{"": {1, 1}, "a": {2, 8}, "hello": {2, 3}, "hadoop": {1, 8}, "é": {2, 1}, "中文": {0, 5}} {
		if got := [2]int{HashPartition([]byte(key), 3), HashPartition([]byte(key), 10)}; got != want {
			t.Errorf("%q among 3 and 10: got %v, want %v", key, got, want)
		}
	}
}

func BenchmarkSorter(b *testing.B) {
	const records, size = 1 << 19, 100
	random := rand.New(rand.NewPCG(1, 1))
	for _, shape := range []struct {
		name string
		key  func(i int) string
	}{
		{"random", func(int) string { return fmt.Sprintf("%016x", random.Uint64()) }},
		{"sorted", func(i int) string { return fmt.Sprintf("%016d", i) }},
		{"shared-prefix", func(int) string { return fmt.Sprintf("%080x", random.Uint64()) }},
		{"duplicates", func(int) string { return fmt.Sprint(random.IntN(1000)) }},
	} {
		b.Run(shape.name, func(b *testing.B) {
			var data []byte
			for i := range records {
				data = fmt.Appendf(data, "%-*s", size, shape.key(i))
			}
			dir := b.TempDir()
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				s := NewSorter(SorterConfig{Partitions: 1, Memory: 256 << 20})
				for key := range slices.Chunk(data, size) {
					if err := s.Add(0, key, nil); err != nil {
						b.Fatal(err)
					}
				}
				_, err := s.Finish(filepath.Join(dir, "output"))
				must(b, err)
				must(b, s.Close())
				must(b, os.Remove(filepath.Join(dir, "output")))
			}
		})
	}
}
