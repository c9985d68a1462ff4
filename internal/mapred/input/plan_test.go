package input

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/memfs"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const mib = 1 << 20

func plan(t failer, fsys storage.FS, files []storage.Info, settings config.Settings, slots int) []*pb.Split {
	t.Helper()
	splits, err := New(fsys, settings).Plan(t.Context(), files, PlanOptions{MapSlots: slots})
	if err != nil {
		t.Fatalf("Plan: %v", err)
	}
	return splits
}

func describe(splits []*pb.Split) string {
	var parts []string
	for _, split := range splits {
		var words []string
		for _, r := range split.Ranges {
			words = append(words, fmt.Sprintf("%s:%d+%d", r.Path, r.Offset, r.Length))
		}
		parts = append(parts, strings.Join(append(words, split.Hosts...), " "))
	}
	return strings.Join(parts, " | ")
}

// zeros backs every large file. Only its first page is ever touched.
var zeros = make([]byte, 1<<30)

func sizedFiles(t failer, extension string, sizes ...int) (*memfs.FS, []storage.Info) {
	t.Helper()
	fsys := memfs.New()
	for i, size := range sizes {
		fsys.WriteFile(fmt.Sprintf("/%05d%s", i, extension), zeros[:size])
	}
	files, _, err := New(fsys, nil).List(t.Context(), []string{"/"})
	if err != nil {
		t.Fatalf("%v", err)
	}
	return fsys, files
}

func splitSize(split *pb.Split) (size int64) {
	for _, r := range split.Ranges {
		size += r.Length
	}
	return size
}

func TestGivenSplitSize(t *testing.T) {
	fsys, files := sizedFiles(t, "", 4, 0, 6, 3, 25, 5, 10)
	got := describe(plan(t, fsys, files, splitAt(10, ""), 2))
	want := "/00000:0+4 /00002:0+6 | /00003:0+3 | /00004:0+10 | /00004:10+10 | /00004:20+5 /00005:0+5 | /00006:0+10"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestDefaultSplitsFillWholeWaves(t *testing.T) {
	for _, test := range []struct {
		extension   string
		sizes       []int
		slots, want int
	}{
		{"", nil, 2, 0},
		{"", []int{0, 0}, 2, 0},
		{"", []int{10, 20, 30}, 8, 1},
		{"", []int{mib + 10}, 8, 1},
		{"", []int{3 * mib}, 8, 3},
		{"", []int{90 * mib}, 0, 32},
		{"", []int{5 * mib}, 0, 5},
		{"", slices.Repeat([]int{1024 * mib}, 5), 0, 40},
		{"", []int{90 * mib}, 6, 6},
		{"", []int{1024 * mib}, 2, 8},
		{"", []int{1024 * mib}, 3, 9},
		{"", []int{60 * mib, 60 * mib, 60 * mib}, 2, 2},
		{"", slices.Repeat([]int{10_001}, 10_000), 3, 3},
		{".gz", []int{9*mib - 9, 9 * mib, 9*mib + 9, 9 * mib}, 4, 4},
	} {
		fsys, files := sizedFiles(t, test.extension, test.sizes...)
		splits := plan(t, fsys, files, nil, test.slots)
		if len(splits) != test.want {
			t.Errorf("%.60s on %d slots: got %d splits, want %d", fmt.Sprint(test.sizes), test.slots, len(splits), test.want)
			continue
		}
		for _, split := range splits {
			if share := float64(splitSize(split)) * float64(test.want) / float64(totalSize(files)); math.Abs(share-1) > 0.01 {
				t.Errorf("%.60s on %d slots: a split has %.3f times its share", fmt.Sprint(test.sizes), test.slots, share)
			}
		}
	}
}

func TestSplitsCoverTheFilesInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.OneOf(rapid.IntRange(0, 10), rapid.IntRange(mib-fileCost, mib+fileCost), rapid.IntRange(0, 300*mib))
		fsys, files := sizedFiles(t, "", rapid.SliceOfN(size, 0, 30).Draw(t, "sizes")...)
		settings := config.Settings{config.MinSplitSize.Name: rapid.SampledFrom([]string{"0", "5MiB"}).Draw(t, "least")}
		var got, want []string
		var next int64
		for _, split := range plan(t, fsys, files, settings, rapid.IntRange(0, 20).Draw(t, "slots")) {
			if size := splitSize(split); size == 0 || size > maxSplit {
				t.Fatalf("a split of %d bytes", size)
			}
			for _, r := range split.Ranges {
				if r.Offset != next || r.Length <= 0 || r.FileSize <= minSplit && r.Length != r.FileSize {
					t.Fatalf("after offset %d comes %v", next, r)
				}
				if next += r.Length; next == r.FileSize {
					got, next = append(got, string(r.Path)), 0
				}
			}
		}
		for _, file := range files {
			if file.Size > 0 {
				want = append(want, file.Path)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got files %v, want %v", got, want)
		}
	})
}

func TestMinSplitSizeKeepsFilesWhole(t *testing.T) {
	fsys, files := sizedFiles(t, "", 200*mib, 300*mib)
	for least, want := range map[int]string{
		300 * mib:   "/00000:0+209715200 | /00001:0+314572800",
		math.MaxInt: "/00000:0+209715200 /00001:0+314572800",
	} {
		if got := describe(plan(t, fsys, files, config.Settings{config.MinSplitSize.Name: strconv.Itoa(least)}, 8)); got != want {
			t.Errorf("at least %d: got %s, want %s", least, got, want)
		}
	}
}

func TestSplitFitsInAMessage(t *testing.T) {
	fsys, files := sizedFiles(t, strings.Repeat("x", 200), slices.Repeat([]int{1}, 10_000)...)
	for _, split := range plan(t, fsys, files, splitAt(mib, ""), 1) {
		if size := proto.Size(split); size > maxSplitMessage {
			t.Errorf("a split takes %d bytes, want at most %d", size, maxSplitMessage)
		}
	}
}

func TestTooManyMaps(t *testing.T) {
	fsys, files := sizedFiles(t, "", len(zeros))
	_, err := New(fsys, splitAt(1, "")).Plan(t.Context(), files, PlanOptions{MapSlots: 1})
	checkError(t, err, nil, "1000000", "--split-size")

	files = []storage.Info{put(t, fsys, "/lines", strings.Repeat("\n", config.MaxTasks+1))}
	_, err = New(fsys, config.Settings{config.InputFormat.Name: "n-line"}).Plan(t.Context(), files, PlanOptions{MapSlots: 1})
	checkError(t, err, nil, "1000000", config.LinesPerMap.Name)
}

func TestLinesPerMap(t *testing.T) {
	fsys := memfs.New()
	files := []storage.Info{
		put(t, fsys, "/a", "scdzf\nce\nks\ncp\r\non\rbqyt\nkrdghmu"),
		put(t, fsys, "/b", ""),
		put(t, fsys, "/c", "1\n2\n3\n"),
		put(t, fsys, "/d.gz", gzipped("1\n2\n3\n4\n")),
	}
	got := describe(plan(t, fsys, files, config.Settings{config.InputFormat.Name: "n-line", config.LinesPerMap.Name: "3"}, 1))
	if want := fmt.Sprint("/a:0+12 | /a:12+12 | /a:24+7 | /c:0+6 | /d.gz:0+", files[3].Size); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestLocality(t *testing.T) {
	fsys := memfs.New()
	block := func(offset, length int64, hosts ...string) storage.Block {
		return storage.Block{Offset: offset, Length: length, Hosts: hosts}
	}
	files := []storage.Info{
		put(t, fsys, "/local", "0123456789"),
		put(t, fsys, "hdfs:///f", strings.Repeat("x", 21),
			block(0, 7, "b", "a"), block(7, 7, "b", "c"), block(14, 3, "d"), block(17, 4, "e")),
		put(t, fsys, "hdfs:///g", "xxx", block(0, 3, "g")),
	}
	got := describe(plan(t, fsys, files, splitAt(10, ""), 1))
	if want := "/local:0+10 | hdfs:///f:0+10 a b | hdfs:///f:10+10 b c | hdfs:///f:20+1 hdfs:///g:0+3 g"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestReducers(t *testing.T) {
	for size, want := range map[int64]int{0: 1, 256 * mib: 1, 256*mib + 1: 2, 1024 * mib: 4, 1 << 50: 10_000} {
		if got := Reducers([]storage.Info{{Size: size}}, nil); got != want {
			t.Errorf("%d bytes: got %d reducers, want %d", size, got, want)
		}
	}
	if got := Reducers(nil, config.Settings{config.Reducers.Name: "0"}); got != 0 {
		t.Errorf("got %d reducers, want the 0 that was set", got)
	}
}

func TestPlanThatMayNotFollowTheSlots(t *testing.T) {
	for size, want := range map[int64]int64{1: 1, 5 * mib: 5, 64 * mib: 32, 4096 * mib: 32, 6400 * mib: 50} {
		if got := splitCount(size, 0); got != want {
			t.Errorf("%d bytes make %d splits, want %d", size, got, want)
		}
	}
}

func TestFilesThatAreUncutByName(t *testing.T) {
	for _, c := range []struct {
		extension string
		settings  config.Settings
		byName    bool
		splits    int
	}{
		{".csv", nil, true, 1}, {".TSV", nil, true, 1}, {".fastq", nil, true, 1}, {".fq", nil, true, 1},
		{".fasta", nil, true, 1}, {".fa", nil, true, 1}, {".xml", nil, true, 1},
		{".txt", nil, true, 2},
		{".csv", nil, false, 2},
		{".csv", asCSV, true, 2},
		{".csv", with(nil, config.RecordFormat, "lines"), true, 2},
		{".csv", with(nil, config.SplitSize, mib), true, 2},
		{".fq", with(nil, config.RecordLines, 4), true, 2},
	} {
		fsys := memfs.New()
		file := put(t, fsys, "/f"+c.extension, strings.Repeat(strings.Repeat("x", 1023)+"\n", 2048))
		splits, err := New(fsys, c.settings).Plan(t.Context(), []storage.Info{file}, PlanOptions{UncutByName: c.byName})
		if err != nil || len(splits) != c.splits {
			t.Errorf("%s with %v: got %s, %v; want %d splits", c.extension, c.settings, describe(splits), err, c.splits)
		}
	}
}
