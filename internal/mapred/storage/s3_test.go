package storage_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/input/list"
	"github.com/mrmini/mrmini/internal/mapred/input/plan"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/testutil/s3test"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// onS3 is a bucket, and a Store that reaches it through its proxy.
type onS3 struct {
	*testing.T
	bucket *s3test.Bucket
	store  *storage.Store
}

func (s onS3) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func TestS3(t *testing.T) {
	server := s3test.Start(t)
	for name, check := range map[string]func(onS3){
		"contract": checkS3Contract, "keys": checkOddKeys, "markers": checkDirectoryMarkers, "pages": checkPages,
		"globs": checkGlobsListLittle, "requests": checkRequestsPerFile, "broken reads": checkBrokenReads,
		"change": checkChangeInMidRead, "in flight": checkRequestsInFlight, "any order": checkPrefetchedInAnyOrder,
	} {
		t.Run(name, func(t *testing.T) {
			bucket := server.NewBucket(t)
			s3test.Setenv(t, bucket.URL())
			store := storage.New(nil, config.Settings{config.S3Stall.Name: "500ms"})
			defer store.Close()
			check(onS3{t, bucket, store})
		})
	}
}

func checkS3Contract(s onS3) {
	checkReadContract(s.T, s.store, s.bucket.Path("root"), func(path string, data []byte) {
		s.bucket.Put(s.key(path), string(data))
	})
}

func (s onS3) key(path string) string { return strings.TrimPrefix(path, s.bucket.Path("")) }

// list returns the keys of a job's input.
func (s onS3) list(settings config.Settings, pattern string) (keys []string) {
	s.Helper()
	for _, file := range s.files(settings, pattern) {
		keys = append(keys, s.key(file.Path))
	}
	return keys
}

func (s onS3) files(settings config.Settings, pattern string) []storage.Info {
	s.Helper()
	resolved, err := list.Pattern(s.bucket.Path(pattern))
	s.must(err)
	files, _, err := input.New(s.store, settings, nil).List(s.Context(), []string{resolved})
	s.must(err)
	return files
}

// lines plans a job and returns its records, as its maps read them.
func (s onS3) lines(settings config.Settings, files []storage.Info) (lines []string, err error) {
	s.Helper()
	in := input.New(s.store, settings, nil)
	planned, err := plan.New(s.Context(), s.store, in, files, plan.OptionsOf(nil, settings, 0))
	s.must(err)
	for _, split := range planned.Splits {
		prefetcher := storage.Prefetch(s.Context(), s.store, split.Ranges, 1<<30)
		reader := input.New(prefetcher, settings, nil).NewReader(s.Context(), split.Ranges...)
		for reader.NextFile() {
			for reader.Next() {
				lines = append(lines, string(reader.Record().Data))
			}
		}
		reader.Close()
		prefetcher.Close()
		if reader.Err() != nil {
			return lines, reader.Err()
		}
	}
	return lines, nil
}

func (s onS3) equal(got, want []string) {
	s.Helper()
	if !slices.Equal(got, want) {
		s.Errorf("got %d: %.500s\nwant %d: %.500s",
			len(got), fmt.Sprintf("%q", got), len(want), fmt.Sprintf("%q", want))
	}
}

var recursive = config.Settings{config.Recursive.Name: "true"}

func checkOddKeys(s onS3) {
	keys := []string{
		"in/a b", "in/a+b", "in/a%20b", "in/q?x=1&y#z", "in/<é>'\"", "in/[x]*", "in/d ü/日本", "in/t\tb",
	}
	slices.Sort(keys)
	for _, key := range keys {
		s.bucket.Put(key, key+"\n")
	}
	lines, err := s.lines(nil, s.files(recursive, "in"))
	s.must(err)
	s.equal(lines, keys)
	for _, key := range keys {
		s.equal(s.list(nil, key), []string{key})
	}
}

func TestAKeyThatNoPathNamesIsFoundByListing(t *testing.T) {
	bucket := s3test.StartFake(t).NewBucket(t) // MinIO takes no such key.
	s3test.Setenv(t, bucket.URL())
	s := onS3{t, bucket, storage.New(nil, nil)}
	defer s.store.Close()
	bucket.Put("in//a", "x")
	s.equal(s.list(recursive, "in"), []string{"in//a"})
	s.equal(s.list(nil, "in/*/a"), []string{"in//a"})
}

func checkDirectoryMarkers(s onS3) {
	for _, key := range []string{"in/", "in/sub/", "in/sub_$folder$", "in/empty", "none/"} {
		s.bucket.Put(key, "")
	}
	s.bucket.Put("in/sub/f", "x")
	s.equal(s.list(recursive, "in/"), []string{"in/empty", "in/sub/f"})
	s.equal(s.list(recursive, "none"), nil)
	if _, err := s.store.Stat(s.Context(), s.bucket.Path("i")); !errors.Is(err, fs.ErrNotExist) {
		s.Errorf("a prefix that ends in mid-name: got %v, want it not to exist", err)
	}
}

func checkPages(s onS3) {
	var want []string
	for i := range 1050 { // A page has 1,000 entries.
		key := fmt.Sprintf("in/%04d", i)
		if i%333 == 0 {
			key += "/below"
		}
		s.bucket.Put(key, "x")
		want = append(want, key)
	}
	s.equal(s.list(recursive, "in"), want)
	failed := false
	s.bucket.SetRule(func(_ int, request *http.Request) s3test.Fault {
		if request.URL.Query().Has("continuation-token") && !failed {
			failed = true
			return s3test.Cut
		}
		return s3test.None
	})
	s.equal(s.list(recursive, "in"), want)
	if !slices.ContainsFunc(s.bucket.Requests(), func(r string) bool { return strings.Contains(r, "start-after=") }) {
		s.Errorf("the listing did not go on from its page: %q", s.bucket.Requests())
	}
}

func checkGlobsListLittle(s onS3) {
	for _, key := range []string{"logs/2023-12/a", "logs/2024-01/a", "logs/2024-01/b", "logs/2024-02/a", "other/a"} {
		s.bucket.Put(key, "x")
	}
	s.bucket.SetRule(func(_ int, request *http.Request) s3test.Fault {
		query := request.URL.Query()
		if query.Has("prefix") && query.Get("max-keys") != "1" &&
			!strings.HasPrefix(query.Get("prefix"), "logs/2024-") {
			s.Errorf("%s lists more than the fixed prefix", request.URL)
		}
		return s3test.None
	})
	s.equal(s.list(nil, "logs/2024-*/a"), []string{"logs/2024-01/a", "logs/2024-02/a"})
	s.equal(s.list(nil, "logs/2024-{01,03}/?"), []string{"logs/2024-01/a", "logs/2024-01/b"})
}

func numberedLines(n int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintf("line %014d", i)
	}
	return lines
}

func checkRequestsPerFile(s onS3) {
	want := numberedLines(50)
	for i, line := range want {
		s.bucket.Put(fmt.Sprintf("small/%02d", i), line)
	}
	files := s.files(nil, "small")
	s.bucket.SetRule(nil)
	lines, err := s.lines(nil, files)
	s.must(err)
	s.equal(lines, want)
	if requests := s.bucket.Requests(); len(requests) != len(want) {
		s.Errorf("%d objects took the requests %q", len(want), requests)
	}

	const splits, splitSize = 4, 1_000_000
	want = numberedLines(splits * splitSize / 20)
	s.bucket.Put("large", strings.Join(want, "\n")+"\n")
	files = s.files(nil, "large")
	s.bucket.SetRule(nil)
	lines, err = s.lines(config.Settings{config.SplitSize.Name: fmt.Sprint(splitSize)}, files)
	s.must(err)
	s.equal(lines, want)
	asked := 0
	for _, request := range s.bucket.Requests() {
		var first, last int
		_, byteRange, _ := strings.Cut(request, "bytes=")
		_, err := fmt.Sscanf(byteRange, "%d-%d", &first, &last)
		s.must(err)
		asked += last + 1 - first
	}
	if requests := s.bucket.Requests(); len(requests) > 1+2*splits || asked > splits*splitSize*5/4 {
		s.Errorf("%d splits took %d bytes, in the requests %q", splits, asked, requests)
	}
}

// Each request is answered only once the others of its group have come.
func checkRequestsInFlight(s onS3) {
	const together = 16
	want := numberedLines(together)
	for i, line := range want {
		s.bucket.Put(fmt.Sprintf("small/%02d", i), line)
	}
	files, all := s.files(nil, "small"), make(chan struct{})
	s.bucket.SetRule(func(n int, _ *http.Request) s3test.Fault {
		if n == together {
			close(all)
		}
		select {
		case <-all:
		case <-time.After(time.Minute):
			s.Errorf("request %d waits for the others in vain", n)
		}
		return s3test.None
	})
	s.store = storage.New(nil, config.Settings{config.S3Stall.Name: "2m"}) // so that none is made again
	defer s.store.Close()
	lines, err := s.lines(nil, files)
	s.must(err)
	s.equal(lines, want)
}

func checkPrefetchedInAnyOrder(s onS3) {
	random := rand.New(rand.NewPCG(1, 2))
	contents, in := map[string]string{}, input.New(s.store, nil, nil)
	for i, lines := range []int{1, 350_000, 0, 120_000} {
		key := fmt.Sprint("in/", i)
		contents[s.bucket.Path(key)] = strings.Join(numberedLines(lines + i)[i:], "\n")
		s.bucket.Put(key, contents[s.bucket.Path(key)])
	}
	files := s.files(nil, "in")
	prefetcher := storage.Prefetch(s.Context(), s.store, []*pb.FileRange{
		in.Range(files[0], 0, files[0].Size), in.Range(files[1], 1<<20, 5<<20), in.Range(files[2], 0, 0),
		in.Range(files[3], 0, files[3].Size), in.Range(files[1], 0, 100),
	}, 6<<20)
	defer prefetcher.Close()
	for range 40 {
		file := files[random.IntN(len(files))]
		from := min(file.Size, []int64{0, 1<<20 - 1, random.Int64N(file.Size + 1)}[random.IntN(3)])
		to := from + random.Int64N(file.Size-from+1)
		reader, err := prefetcher.OpenRange(s.Context(), file, from, to-from)
		s.must(err)
		_, seekErr := reader.Seek(from, io.SeekStart)
		got, err := io.ReadAll(io.LimitReader(reader, to-from))
		s.must(errors.Join(seekErr, err, reader.Close()))
		if string(got) != contents[file.Path][from:to] {
			s.Fatalf("bytes %d to %d of %s differ from those stored", from, to, file.Path)
		}
	}
}

func checkBrokenReads(s onS3) {
	want := strings.Join(numberedLines(10_000), "\n")
	s.bucket.Put("f", want)
	file := s.files(nil, "f")[0]
	for _, fault := range s3test.PassingFaults {
		s.bucket.SetRule(s3test.Nth(1, fault))
		reader, err := s.store.OpenRange(s.Context(), file, 0, file.Size)
		s.must(err)
		got, err := io.ReadAll(reader)
		s.must(errors.Join(err, reader.Close()))
		if string(got) != want {
			s.Errorf("%s: got %d bytes that differ from the %d stored", fault, len(got), len(want))
		}
		requests, rest := s.bucket.Requests(), fmt.Sprintf("bytes=%d-%d", len(want)/2, len(want)-1)
		if (fault == s3test.Cut || fault == s3test.Stall) && !strings.HasSuffix(requests[len(requests)-1], rest) {
			s.Errorf("%s: the read did not go on from its offset: %q", fault, requests)
		}
	}
}

func checkChangeInMidRead(s onS3) {
	old := strings.Repeat("old\n", 1000)
	for how, change := range map[string]func(){
		"same size": func() { s.bucket.Put("f", strings.Repeat("new\n", 1000)) },
		"shorter":   func() { s.bucket.Put("f", "new\n") },
		"removed":   func() { s.bucket.Remove("f") },
	} {
		s.bucket.SetRule(nil)
		s.bucket.Put("f", old)
		files := s.files(nil, "f")
		s.bucket.SetRule(func(n int, _ *http.Request) s3test.Fault {
			if n == 1 {
				return s3test.Cut
			}
			change()
			return s3test.None
		})
		lines, err := s.lines(nil, files)
		if !errors.Is(err, input.ErrChanged) || !strings.Contains(err.Error(), s.bucket.Path("f")) {
			s.Errorf("%s: got %v, want the object named as changed", how, err)
		}
		if slices.Contains(lines, "new") {
			s.Errorf("%s: the new version was read", how)
		}
	}
}

func TestResolveS3(t *testing.T) {
	for given, want := range map[string]string{
		"s3://bucket": "s3://bucket/", "s3a://bucket/a/": "s3://bucket/a",
		"s3://bucket/.a/..b/...": "s3://bucket/.a/..b/...",
		"s3://bucket//":          "", "s3://bucket//a": "", "s3a://bucket/a//b": "", "s3://bucket/a//": "",
		"s3://bucket/./a": "", "s3://bucket/a/../b": "", "s3://bucket/a/.": "", "s3://bucket/a/../": "", "s3:/bucket/a": "",
		"s3:///key": "", "s3://id:hunter2@bucket/key": "", "s3://b*/key": "",
		"s3://fast--usw2-az1--x-s3/key": "",
	} {
		got, err := storage.Resolve(given)
		if got != want || (err == nil) != (want != "") || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%s: got %q and %v, want %q", given, got, err, want)
		}
	}
}

func TestOnlyAJobThatUsesAStoreIsHeldToItsRules(t *testing.T) {
	settings := config.Settings{"fs.s3a.encryption.algorithm": "SSE-KMS"}
	for input, refused := range map[string]bool{"/in": false, "hdfs:///in": false, "s3://bucket/in": true} {
		if err := storage.CheckJob(settings, "/out", []string{input}); (err != nil) != refused {
			t.Errorf("%s: got %v", input, err)
		}
	}
	if err := storage.CheckJob(nil, "s3://bucket/out", []string{"s3://bucket/"}); err != nil {
		t.Errorf("a whole bucket as input: %v", err)
	}
}
