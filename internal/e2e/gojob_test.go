package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/internal/testutil/proptest"
)

const sequenceJob = "./internal/e2e/testdata/sequence"

var sequenceVariants = []string{"reduce", "combine", "hash"}

// numberedWords returns lines for the sequence job, with words of any bytes.
func numberedWords(random *rand.Rand, lines, vocabulary int) string {
	endings := []string{"", "\x00", "\x01", "\xff\xfe", "-and-over-sixteen-bytes"}
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "%d,", i)
		for range random.IntN(8) {
			word := random.IntN(vocabulary)
			fmt.Fprintf(&text, " %x%s", word/len(endings), endings[word%len(endings)])
		}
		text.WriteString("\n")
	}
	return text.String()
}

// sequentialSequence returns what the sequence job writes with one reducer.
func sequentialSequence(text, variant string) string {
	numbers := map[string][]byte{}
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), " ")
		for _, word := range fields[1:] {
			numbers[word] = append(numbers[word], fields[0]...)
		}
	}
	var output strings.Builder
	for _, word := range slices.Sorted(maps.Keys(numbers)) {
		if variant != "hash" {
			fmt.Fprintf(&output, "%s\t%s\n", word, numbers[word])
			continue
		}
		var hash uint32
		for _, c := range numbers[word] {
			hash = 31*hash + uint32(c)
		}
		fmt.Fprintf(&output, "%s\t%d %d\n", word, len(numbers[word]), hash)
	}
	return output.String()
}

func TestGoJobTuningNeverChangesTheOutput(t *testing.T) {
	t.Parallel()
	checkTunings(t, 6)
}

func TestSlowGoJobTuningNeverChangesTheOutput(t *testing.T) {
	t.Parallel()
	checkTunings(t, 18)
}

func checkTunings(t *testing.T, seeds int) {
	for seed := range seeds {
		random := proptest.Random(uint64(seed))
		variant := sequenceVariants[seed%3]
		// Every other case is large enough to fill a small buffer several times.
		lines, vocabulary, splits, memory := random.IntN(40), 20, 1+random.IntN(30), "256"
		if seed%2 == 1 {
			lines, vocabulary, splits, memory = 60_000, 50_000, 1+random.IntN(3), "1"
		}
		text := numberedWords(random, lines, vocabulary)
		tuning := []string{"--split-size", fmt.Sprint(1 + len(text)/splits), "-D", "io.sort.mb=" + memory}
		if random.IntN(3) == 0 {
			tuning = append(tuning, "--skip-bad-records", "1")
		}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			t.Log(variant, tuning)
			s := newSandbox(t)
			s.env = append(s.env, "SEQUENCE="+variant)
			s.runJob(append(tuning, buildJob(t, sequenceJob), "--input", s.write("in", text), "--output", "out")...)
			checkText(t, "the output", s.output("out"), sequentialSequence(text, variant))
		})
	}
}

func (s *sandbox) bash(script string, args ...string) outcome {
	s.t.Helper()
	return s.launch(s.command("bash", append([]string{"-o", "pipefail", "-c", script}, args...)...)).wait()
}

func TestGoJobInAPipe(t *testing.T) {
	t.Parallel()
	s, job := newSandbox(t), buildJob(t, sequenceJob)
	text := numberedWords(rand.New(rand.NewPCG(1, 0)), 500, 100)
	s.write("in", text)
	for _, variant := range sequenceVariants {
		got := s.bash(`export SEQUENCE=$1; { head -n 200 in | "$0" map; tail -n +201 in | "$0" map; } |
			LC_ALL=C sort -s -t$'\t' -k1,1 | "$0" reduce`, job, variant)
		checkText(t, variant, got.stdout, sequentialSequence(text, variant))
		checkContains(t, got.stderr, "reporter:counter:sequence,lines,200\n")
	}
	for script, want := range map[string]string{
		`"$0" map <in | "$0" reduce`: "out of order",
		`"$0" reduce <in`:            "not from this program's map",
		`"$0"`:                       "mrmini run",
	} {
		if got := s.bash(script, job); got.code == 0 || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: got %v, want a failure that says %q", script, got, want)
		}
	}
	s.env = append(s.env, "SEQUENCE=combine")
	s.run("streaming", "-input", "in", "-output", "out", "-mapper", job+" map", "-reducer", job+" reduce")
	checkText(t, "the output of streaming", s.output("out"), sequentialSequence(text, "combine"))
}

func TestGoJobThatExitsEarlyFails(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "word\ndo:exit0\n")
	printed := s.failJob(buildJob(t, fragileJob), "--input", "in", "--output", "out", "-D", "mrmini.explain.limit=0")
	checkContains(t, printed, "code 0")
}

func TestSlowGoJobThatTimesOutLogsItsStacks(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]string{"alone": "0", "supervised": "15s"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.write("in", "do:hang\n")
			var job jobStatus
			decodeJSON(t, s.expectJSON("run", buildJob(t, fragileJob), "--input", "in", "--output", "out",
				"-D", "mapreduce.task.timeout=5s", "-D", "mapred.map.max.attempts=1", "-D", "mrmini.explain.limit="+limit), &job)
			checkContains(t, job.Error, "Timed out after 5 secs")
			first := job.Attempts[slices.IndexFunc(job.Attempts, attemptStatus.isMap)]
			waitUntil(t, "the log shows the stuck call", func() bool { return strings.Contains(s.run("job", "logs", first.ID), "main.fail(") })
		})
	}
}

// The steps are those of docs/writing-jobs.md, but the module starts with mrmini's
// requirements. To work them out, Go would fetch files that no build has cached.
func TestSlowGoJobInAModuleOfItsOwn(t *testing.T) {
	t.Parallel()
	s, example := newSandbox(t), filepath.Join(moduleRoot, "examples/latency")
	s.write("main.go", s.read(filepath.Join(example, "main.go")))
	build := exec.Command("bash", "-e", "-c", `cp "$0/go.mod" "$0/go.sum" .
		go mod edit -module example.com/latency
		go mod edit -require github.com/mrmini/mrmini@v0.0.0 -replace github.com/mrmini/mrmini="$0"
		CGO_ENABLED=0 GOPROXY=off go build -o latency`, moduleRoot)
	build.Dir = s.dir
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	job := s.runJob("./latency", "--input", filepath.Join(example, "requests.log"), "--output", "out", "-D", "slow=500")
	checkText(t, "the output", s.output("out"), "/cart\t1\t95.0\t95\n/home\t2\t15.5\t19\n/search\t3\t780.0\t1250\n")
	if got := job.counter("slow"); got != 2 || job.Name != "latency" {
		t.Errorf("the job %q counted %d slow requests, want latency and 2", job.Name, got)
	}
}

func TestGoJobBadPartitionFailsAlsoAfterASkippedRecord(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.env = append(s.env, "FRAGILE=bad-partition")
	s.write("in", strings.Repeat("good\n", 50)+"do:panic\nastray\ngood\n")
	got := s.expect(1, "run", buildJob(t, fragileJob), "--input", "in", "--output", "out",
		"--reducers", "2", "--skip-bad-records", "5", "-D", "mapred.map.max.attempts=1")
	checkContains(t, got.stderr, `Partition gave 2 for the key "astray"`)
	if s.exists("out") {
		t.Error("the job left an output")
	}
}
