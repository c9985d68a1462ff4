package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mrmini/mrmini/internal/testutil/s3test"
)

var everyS3Fault = flag.Bool("s3.every-fault", false, "TestSlowS3 tries each fault on each request, and not one of them")

// An s3Sandbox is a user with a bucket.
type s3Sandbox struct {
	*sandbox
	bucket *s3test.Bucket
}

func (s *sandbox) withBucket(server *s3test.Server) s3Sandbox {
	bucket := server.NewBucket(s.t)
	s.env = append(s.env, s3test.Environment(bucket.URL())...)
	return s3Sandbox{s, bucket}
}

func TestS3(t *testing.T) {
	t.Parallel()
	runOnS3(t, map[string]func(s3Sandbox){"same bytes as local": checkS3MatchesLocal, "refusals": checkS3Refusals})
}

// Without -short the server is a real one, so this repeats the checks of TestS3.
func TestSlowS3(t *testing.T) {
	t.Parallel()
	runOnS3(t, map[string]func(s3Sandbox){
		"same bytes as local": checkS3MatchesLocal,
		"refusals":            checkS3Refusals,
		"steps":               checkS3Steps,
		"faults":              checkS3Faults,
		"outage":              checkS3Outage,
		"resume":              checkS3Resume,
		"kill":                checkS3Kill,
		"stale keys":          checkS3StaleKeysOfJobTracker,
	})
}

func runOnS3(t *testing.T, tests map[string]func(s3Sandbox)) {
	server := s3test.Start(t)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newSandbox(t).withBucket(server))
		})
	}
}

// checkBucket checks that there is nothing but the input and this output.
func (s s3Sandbox) checkBucket(output map[string]string) {
	s.t.Helper()
	got := map[string]string{}
	for _, key := range s.bucket.Keys("") {
		if !strings.HasPrefix(key, "in/") {
			got[strings.TrimPrefix(key, "out/")] = s.bucket.Get(key)
		}
	}
	if uploads := s.bucket.Uploads(); !maps.Equal(got, output) || len(uploads) > 0 {
		s.t.Fatalf("the bucket holds %.60q and uploads to %q, want %.60q", got, uploads, output)
	}
}

func (s s3Sandbox) removeOutput() {
	for _, key := range s.bucket.Keys("out/") {
		s.bucket.Remove(key)
	}
}

func (s s3Sandbox) paths(args ...string) []string {
	return append(slices.Clip(args), "--input", s.bucket.Path("in"), "--output", s.bucket.Path("out"))
}

// tree returns the files below a directory, by their relative paths.
func (s *sandbox) tree(dir string) map[string]string {
	files := map[string]string{}
	check(s.t, fs.WalkDir(os.DirFS(s.path(dir)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[name] = s.read(filepath.Join(dir, name))
		}
		return err
	}))
	return files
}

func checkS3MatchesLocal(s s3Sandbox) {
	text := sampleText(1, 128<<10)
	s.write("in/text", text)
	s.bucket.Put("in/text", text)
	for _, program := range []string{"wordcount", "sort"} {
		args := []string{program, "--split-size", "48KiB", "--reducers", "2"}
		s.runJob(append(args, "--input", "in", "--output", program)...)
		job := s.runJob(s.paths(args...)...)
		s.checkBucket(s.tree(program))
		if got, want := job.counter("S3_BYTES_WRITTEN"), len(s.output(program)); got != int64(want) {
			s.t.Errorf("S3_BYTES_WRITTEN is %d, want %d", got, want)
		}
		s.removeOutput()
	}
	s.checkWordCount("wordcount", text)
	for name, content := range s.tree(s.state) {
		if strings.Contains(content, s3test.SecretKey) || strings.Contains(content, s3test.AccessKey) {
			s.t.Errorf("%s holds a key", name)
		}
	}
}

func checkS3Refusals(s s3Sandbox) {
	s.bucket.Put("in/text", "a b\n")
	refused := func(args []string, wanted ...string) {
		s.t.Helper()
		got := s.try(append([]string{"run", "wordcount", "-D", "mrmini.resume.retain=0"}, args...)...)
		if got.code == 0 {
			s.t.Fatalf("%q is not refused", args)
		}
		checkContains(s.t, got.stderr, wanted...)
		s.checkBucket(nil)
	}
	refused([]string{"--input", s.bucket.Path("in"), "--output", s.bucket.Path("")}, "whole bucket")
	refused([]string{"--input", s.bucket.Path("in"), "--output", "s3://no-such-bucket/out"}, "NoSuchBucket")
	refused([]string{"--input", s.bucket.Path("in"), "--output", s.bucket.Path("/in")}, "empty variable")
	refused(s.paths("-D", "fs.s3a.encryption.algorithm=SSE-KMS"), "bucket's default")
	refused(s.paths("-D", "fs.s3a.secret.key=x"), "AWS_SECRET_ACCESS_KEY")
	s.bucket.SetRule(func(_ int, request *http.Request) s3test.Fault {
		if request.URL.Query().Has("partNumber") {
			return s3test.Deny
		}
		return s3test.None
	})
	refused(s.paths(), "on host", "AccessDenied", "AWS_PROFILE")
	s.env = append(s.env, "AWS_SECRET_ACCESS_KEY=")
	refused(s.paths(), "on host", "no credentials")
}

func checkS3Steps(s s3Sandbox) {
	s.bucket.Put("in/text", "a\t1\nbad\nb\t2\n")
	s.bucket.Put("in/map.sh", "#!/bin/sh\nexec awk '/bad/ { exit 3 } { print }'\n")
	args := []string{
		"run", "--mapper", "./map.sh", "--file", s.bucket.Path("in/map.sh"), "--reducers", "1",
		"--skip-bad-records", "1", "--partition-output", "k", "--if-changed", "--json",
		"--input", s.bucket.Path("in/text"), "--output", s.bucket.Path("out"),
	}
	checkFiles := func(want map[string]string) {
		s.t.Helper()
		for _, name := range []string{"_SUCCESS", ".mrmini-manifest", "_mrmini_fingerprint"} {
			want[name] = s.bucket.Get("out/" + name)
		}
		s.checkBucket(want)
	}
	s.run(args...)
	report := s.bucket.Get("out/_skipped/report.jsonl")
	checkContains(s.t, report, s.bucket.Path("in/text"))
	checkFiles(map[string]string{
		"k=a/part-00000": "1\n", "k=b/part-00000": "2\n", "_skipped/records": "bad\n", "_skipped/report.jsonl": report,
	})
	checkContains(s.t, s.run(args...), "up_to_date")
	for _, name := range []string{"k=a/part-00000", "k=a/part-00009"} {
		s.bucket.Put("out/"+name, "7\n")
		checkContains(s.t, s.expect(0, args...).stderr, "Making the output again", name)
	}
	s.bucket.Put("in/text", "c\t3\n")
	s.run(args...)
	checkFiles(map[string]string{"k=c/part-00000": "3\n"})
}

// checkS3Faults harms the Nth request of a job, for every N.
func checkS3Faults(s s3Sandbox) {
	const text = "b a\nc a\n"
	s.bucket.Put("in/text", text)
	args := s.paths("wordcount", "--reducers", "1", "-D", "mrmini.s3.stall=500ms")
	jobs := 0
	for n := 1; ; n++ {
		faults := s3test.PassingFaults
		if !*everyS3Fault {
			faults = faults[n%len(faults):][:1]
		}
		for _, fault := range faults {
			s.t.Logf("request %d: %s", n, fault)
			s.bucket.SetRule(s3test.Nth(n, fault))
			job := s.runJob(args...)
			s.checkBucket(map[string]string{"_SUCCESS": "", "part-00000": sequentialWordCount(text)})
			s.checkNoAttemptWasSpent(job.ID)
			s.removeOutput()
			jobs++
		}
		if len(s.bucket.Requests()) < n {
			s.t.Logf("%d jobs, of %d requests each", jobs, n-1)
			return
		}
	}
}

func (s *sandbox) checkNoAttemptWasSpent(job string) {
	s.t.Helper()
	if spent := s.events(job, "attempt-failed", "attempt-lost"); len(spent) > 0 {
		s.t.Errorf("a fault cost attempts: %+v", spent)
	}
}

// checkS3Outage fails a map's read, a reducer's write and the publishing, each until
// the job's status says so.
func checkS3Outage(s s3Sandbox) {
	s.bucket.Put("in/text", "b\na\n")
	c := s.startCluster("--datanodes", "0", "--trackers", "1")
	stages := []func(*http.Request) bool{
		func(r *http.Request) bool { return r.Header.Get("Range") != "" },
		func(r *http.Request) bool { return r.URL.Query().Has("partNumber") },
		func(r *http.Request) bool { return r.Method == http.MethodPost && r.URL.Query().Has("uploadId") },
	}
	var stage atomic.Int32
	s.bucket.SetRule(func(_ int, request *http.Request) s3test.Fault {
		if i := int(stage.Load()); i < len(stages) && stages[i](request) {
			return s3test.SlowDown
		}
		return s3test.None
	})
	id := c.submit(s.paths("--mapper", "cat", "--reducer", "cat", "--reducers", "1", "--skip-bad-records", "1")...)
	for _, who := range []string{"map 0", "reduce 0", "publishing"} {
		c.waitJob(id, who+" waits for S3", func(job jobStatus) bool {
			return strings.Contains(job.Waiting, "SlowDown") && strings.Contains(job.Waiting, who)
		})
		stage.Add(1)
	}
	c.waitEnd(id, "SUCCEEDED")
	s.checkNoAttemptWasSpent(id)
	s.checkBucket(map[string]string{"_SUCCESS": "", "part-00000": "a\nb\n"})
}

// checkS3Resume kills a run between two maps, and then again as it publishes.
func checkS3Resume(s s3Sandbox) {
	s.bucket.Put("in/0", "0\n")
	s.bucket.Put("in/1", "1\n")
	s.write("map.sh", fmt.Sprintf("read -r n; echo $n >> '%s'; [ $n = 0 ] || %s; echo $n\n",
		s.path("ran"), s.untilOpen()))
	args := s.paths("run", "--mapper", "sh map.sh", "--file", "map.sh",
		"--reducers", "0", "--split-size", "2", "--resume")
	run := s.start(args...)
	run.waitStderr("Started")
	s.waitJob(s.jobs()[0].ID, "a map is done", func(job jobStatus) bool { return job.Maps.Done == 1 })
	run.signal(syscall.SIGKILL)
	run.wait()
	s.checkNoProcesses()
	if keys := s.bucket.Keys("out"); len(keys) > 0 {
		s.t.Fatalf("half a job shows %q", keys)
	}

	s.write("open", "")
	var reached atomic.Bool
	s.bucket.SetRule(func(_ int, request *http.Request) s3test.Fault {
		if request.Method == http.MethodPut && strings.HasSuffix(request.URL.Path, "/_SUCCESS") {
			reached.Store(true)
			return s3test.Reset
		}
		return s3test.None
	})
	run = s.start(args...)
	waitUntil(s.t, "the parts are published", reached.Load)
	run.signal(syscall.SIGKILL)
	run.wait()
	s.bucket.SetRule(nil)
	reader := s.expect(1, "run", "wordcount", "--input", s.bucket.Path("out"), "--output", "counts")
	checkContains(s.t, reader.stderr, "incomplete")

	s.run(args...)
	s.checkBucket(map[string]string{"_SUCCESS": "", "part-00000": "0\n", "part-00001": "1\n"})
	if times := strings.Count(s.read("ran"), "0"); times != 1 {
		s.t.Errorf("the first map ran %d times", times)
	}
}

func checkS3Kill(s s3Sandbox) {
	s.bucket.Put("in/text", "a\n")
	c := s.startCluster("--datanodes", "0", "--trackers", "1")
	var sending atomic.Bool
	s.bucket.SetRule(func(_ int, request *http.Request) s3test.Fault {
		if request.URL.Query().Has("partNumber") {
			sending.Store(true)
			return s3test.Stall
		}
		return s3test.None
	})
	id := c.submit(s.paths("wordcount", "--reducers", "1")...)
	waitUntil(s.t, "a part is being sent", sending.Load)
	c.run("job", "kill", id)
	c.waitEnd(id, "KILLED")
	c.run("job", "rm", id)
	s.checkBucket(nil)
}

func checkS3StaleKeysOfJobTracker(s s3Sandbox) {
	s.bucket.Put("in/text", "a\n")
	s.env = append(s.env, "AWS_SESSION_TOKEN=expired")
	s.bucket.SetRule(func(_ int, request *http.Request) s3test.Fault {
		if request.Header.Get("X-Amz-Security-Token") != "" {
			return s3test.Expired
		}
		return s3test.None
	})
	s.startCluster("--datanodes", "0", "--trackers", "1")
	s.env = slices.DeleteFunc(s.env, func(pair string) bool { return pair == "AWS_SESSION_TOKEN=expired" })
	checkContains(s.t, s.expect(1, s.paths("run", "wordcount")...).stderr, "ExpiredToken", "AWS_SESSION_TOKEN")
}
