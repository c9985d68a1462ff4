package plan

import (
	"compress/gzip"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/input/list"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/memfs"
	"github.com/mrmini/mrmini/internal/testutil/proptest"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func TestMain(m *testing.M) { proptest.Main(m) }

const mib = 1 << 20

// failer is what testing.TB and rapid.T share.
type failer interface {
	Helper()
	Context() context.Context
	Fatalf(format string, args ...any)
}

func put(t failer, fsys *memfs.FS, path, data string, blocks ...storage.Block) storage.Info {
	t.Helper()
	fsys.WriteFile(path, []byte(data), blocks...)
	info, err := fsys.Stat(t.Context(), path)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return info
}

func splitAt(size int) config.Settings {
	return config.Settings{config.SplitSize.Name: strconv.Itoa(size)}
}

func planJob(t failer, fsys storage.FS, files []storage.Info, spec *pb.JobSpec, settings config.Settings, slots int) (Plan, error) {
	in := input.New(fsys, settings, spec.GetProgram().GetScript())
	return New(t.Context(), fsys, in, files, OptionsOf(spec, settings, slots))
}

// plan plans a Go job. With 0 slots, it is one whose splits may not follow them.
func plan(t failer, fsys storage.FS, files []storage.Info, settings config.Settings, slots int) []*pb.Split {
	t.Helper()
	planned, err := planJob(t, fsys, files, &pb.JobSpec{IndependentOfCuts: slots > 0}, settings, slots)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return planned.Splits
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
	files, _, err := input.New(fsys, nil, nil).List(t.Context(), []string{"/"})
	if err != nil {
		t.Fatalf("%v", err)
	}
	return fsys, files
}

func TestGivenSplitSize(t *testing.T) {
	fsys, files := sizedFiles(t, "", 4, 0, 6, 3, 25, 5, 10)
	got := describe(plan(t, fsys, files, splitAt(10), 2))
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
			if share := float64(split.Bytes()) * float64(test.want) / float64(list.TotalSize(files)); math.Abs(share-1) > 0.01 {
				t.Errorf("%.60s on %d slots: a split has %.3f times its share", fmt.Sprint(test.sizes), test.slots, share)
			}
		}
	}
}

func TestAJobThatCombinesGetsLargerSplits(t *testing.T) {
	for options, want := range map[Options]int64{
		{MapSlots: 2, FollowsSlots: true}:                 16,
		{MapSlots: 2, FollowsSlots: true, Combines: true}: 4,
		{MapSlots: 6, FollowsSlots: true, Combines: true}: 6,
		{MapSlots: 2, Combines: true}:                     32,
	} {
		if got := splitCount(2<<30, options); got != want {
			t.Errorf("%+v: got %d splits of 2 GiB, want %d", options, got, want)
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
			if size := split.Bytes(); size == 0 || size > maxSplit {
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
	for _, split := range plan(t, fsys, files, splitAt(mib), 1) {
		if size := proto.Size(split); size > maxSplitMessage {
			t.Errorf("a split takes %d bytes, want at most %d", size, maxSplitMessage)
		}
	}
}

func TestTooManyMaps(t *testing.T) {
	checkTooMany := func(err error, cure string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), "1000000") || !strings.Contains(err.Error(), cure) {
			t.Errorf("got %v, want an error with the limit and %s", err, cure)
		}
	}
	fsys, files := sizedFiles(t, "", len(zeros))
	_, err := planJob(t, fsys, files, nil, splitAt(1), 1)
	checkTooMany(err, "--split-size")

	files = []storage.Info{put(t, fsys, "/lines", strings.Repeat("\n", config.MaxTasks+1))}
	_, err = planJob(t, fsys, files, nil, config.Settings{config.InputFormat.Name: "n-line"}, 1)
	checkTooMany(err, config.LinesPerMap.Name)
}

func TestLinesPerMap(t *testing.T) {
	var gzipped strings.Builder
	w := gzip.NewWriter(&gzipped)
	fmt.Fprint(w, "1\n2\n3\n4\n")
	w.Close()
	fsys := memfs.New()
	files := []storage.Info{
		put(t, fsys, "/a", "scdzf\nce\nks\ncp\r\non\nbqyt\nkrdghmu"),
		put(t, fsys, "/b", ""),
		put(t, fsys, "/c", "1\n2\n3\n"),
		put(t, fsys, "/d.gz", gzipped.String()),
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
	got := describe(plan(t, fsys, files, splitAt(10), 1))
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
		if got := splitCount(size, Options{}); got != want {
			t.Errorf("%d bytes make %d splits, want %d", size, got, want)
		}
	}
}

func scriptJob(script *pb.Script) *pb.JobSpec {
	return &pb.JobSpec{Program: &pb.Program{Kind: &pb.Program_Script{Script: script}}}
}

var commandJob = scriptJob(&pb.Script{Mapper: &pb.Command{}})

func linesOf(size int) string { return strings.Repeat(strings.Repeat("x", 1023)+"\n", size/1024) }

func TestWhichFilesStayWhole(t *testing.T) {
	text := linesOf(2 * mib)
	for i, c := range []struct {
		name     string
		spec     *pb.JobSpec
		settings config.Settings
		splits   int
	}{
		{"f.txt", commandJob, nil, 1},
		{"f.csv", commandJob, nil, 1},
		{"f.json", commandJob, nil, 1},
		{"f", commandJob, nil, 1},
		{"f.txt", &pb.JobSpec{MapHasState: true}, nil, 1},
		{"f.jsonl", commandJob, nil, 2},
		{"f.NDJSON", commandJob, nil, 2},
		{"f.csv", &pb.JobSpec{}, nil, 2},
		{"f.csv", scriptJob(&pb.Script{}), nil, 2},
		{"f.csv", scriptJob(&pb.Script{Mapper: &pb.Command{}, HadoopLines: true}), nil, 2},
		{"f.csv", commandJob, config.Settings{config.RecordFormat.Name: "csv"}, 2},
		{"f.csv", commandJob, config.Settings{config.RecordFormat.Name: "lines"}, 2},
		{"f.csv", commandJob, splitAt(mib), 2},
		{"f.fq", commandJob, config.Settings{config.RecordLines.Name: "4"}, 2},
		{"f.txt", commandJob, config.Settings{config.RecordDelimiter.Name: "\n"}, 2},
		{"f.txt", commandJob, config.Settings{config.InputFormat.Name: "n-line", config.LinesPerMap.Name: "1024"}, 2},
	} {
		fsys := memfs.New()
		got, err := planJob(t, fsys, []storage.Info{put(t, fsys, "/"+c.name, text)}, c.spec, c.settings, 2)
		if err != nil || len(got.Splits) != c.splits {
			t.Errorf("case %d, %s with %v: got %s, %v; want %d splits", i, c.name, c.settings, describe(got.Splits), err, c.splits)
		}
	}
}

func TestAdvice(t *testing.T) {
	text := linesOf(12 * mib)
	for _, c := range []struct {
		sizes map[string]int // in MiB
		slots int
		says  string // "" for no advice
	}{
		{map[string]int{"/a.log": 3}, 2, "/a.log, since its lines may belong together; if each line is a record by itself, --format lines"},
		{map[string]int{"/a.csv": 3}, 2, "--format csv"},
		{map[string]int{"/a.TSV": 3}, 2, "--format tsv"},
		{map[string]int{"/a.fq": 3}, 2, "--record-lines 4"},
		{map[string]int{"/a": 3, "/b": 4}, 4, " of /b,"},
		{map[string]int{"/a": 12, "/b": 2}, 2, " of /a,"}, // It outlasts the rest.
		{map[string]int{"/a": 3, "/b": 3}, 2, ""},
		{map[string]int{"/a": 3}, 1, ""},
		{map[string]int{"/a": 2}, 8, ""},
		{map[string]int{"/a.jsonl": 3}, 8, ""},
	} {
		fsys := memfs.New()
		var files []storage.Info
		for _, path := range slices.Sorted(maps.Keys(c.sizes)) {
			files = append(files, put(t, fsys, path, text[:c.sizes[path]*mib]))
		}
		got, err := planJob(t, fsys, files, commandJob, nil, c.slots)
		if err != nil || !strings.Contains(got.Advice, c.says) || c.says == "" && got.Advice != "" {
			t.Errorf("%v on %d slots: got %q, %v; want %q", c.sizes, c.slots, got.Advice, err, c.says)
		}
	}

	fsys, files := sizedFiles(t, ".gz", 9*mib)
	if got, err := planJob(t, fsys, files, commandJob, nil, 8); err != nil || got.Advice != "" {
		t.Errorf("for a file that no flag would cut: got %q, %v", got.Advice, err)
	}
}

func TestCutsMoveToTheStartsOfRecords(t *testing.T) {
	for _, c := range []struct{ setting, value, stored, want string }{
		{config.RecordDelimiter.Name, "\n\n", "a\n\n\nb\n\nc", "/f:0+7 | /f:7+1"},
		{config.RecordFormat.Name, "csv", "a\n\"1\n2\n\"\n3\n", "/f:0+9 | /f:9+2"},
		// One map must have all of a file that may have to be left out.
		{config.SkipFiles.Name, "1", "123456\n7\n", "/f:0+7 | /f:7+2"},
		{config.SkipFiles.Name, "1", "123456\n7\n" + strings.Repeat("8", 11), "/f:0+20"},
	} {
		fsys, settings := memfs.New(), splitAt(5)
		settings[c.setting], settings[config.RecordLimit.Name] = c.value, "10"
		if got := describe(plan(t, fsys, []storage.Info{put(t, fsys, "/f", c.stored)}, settings, 1)); got != c.want {
			t.Errorf("%q: got %s, want %s", c.stored, got, c.want)
		}
	}
}
