package script

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/internal/attempt"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// No test here is parallel: a call kills every child of the process.

// A testJob is a script job that runs in this process, with real commands.
type testJob struct {
	mapper, combiner, reducer  string   // shell text
	argv                       []string // a mapper with no shell
	aggregate, hadoop, mapOnly bool
	settings                   map[string]string
	env                        []string

	attempt.Program
	log strings.Builder
}

func toCommand(argv ...string) *pb.Command {
	command := &pb.Command{}
	for _, word := range argv {
		command.Argv = append(command.Argv, []byte(word))
	}
	return command
}

func shellCommand(text string) *pb.Command {
	if text == "" {
		return nil
	}
	return toCommand("bash", "-o", "pipefail", "-c", text)
}

func (j *testJob) Map(t *attempt.Task, in *attempt.Records, out *attempt.Output) error {
	script := &pb.Script{
		Mapper: shellCommand(j.mapper), Combiner: shellCommand(j.combiner), Reducer: shellCommand(j.reducer),
		Aggregate: j.aggregate, HadoopLines: j.hadoop,
	}
	if j.argv != nil {
		script.Mapper = toCommand(j.argv...)
	}
	t.Job.Spec.Program = &pb.Program{Kind: &pb.Program_Script{Script: script}}
	t.Job.Spec.Env = toCommand(j.env...).Argv
	t.Log = &j.log
	return j.Program.Map(t, in, out)
}

// try runs the job on one file, and checks that no process is left.
func (j *testJob) try(t *testing.T, lines ...string) (output string, direct *attempt.Direct, err error) {
	t.Helper()
	j.Program = Program()
	reducers := 1
	if j.mapOnly {
		reducers = 0
	}
	if direct, err = attempt.NewDirect(j, j.settings, reducers); err != nil {
		t.Fatal(err)
	}
	var records []attempt.Record
	for i, line := range lines {
		records = append(records, attempt.Record{File: "/in", Offset: int64(10 * i), Data: []byte(line)})
	}
	parts, err := direct.Run(records)
	if left, err := descendants(); len(left) > 0 || err != nil {
		t.Fatalf("processes are left: %v (%v)", left, err)
	}
	return string(slices.Concat(parts...)), direct, err
}

func (j *testJob) expect(t *testing.T, want string, lines ...string) *attempt.Direct {
	t.Helper()
	got, direct, err := j.try(t, lines...)
	if err != nil || got != want {
		t.Fatalf("got %.300q, %v; want %.300q", got, err, want)
	}
	return direct
}

func (j *testJob) expectFailure(t *testing.T, want string, fromRecord bool, lines ...string) {
	t.Helper()
	_, _, err := j.try(t, lines...)
	if failure, ok := errors.AsType[*attempt.UserError](err); !ok || !strings.Contains(err.Error(), want) || failure.FromRecord != fromRecord {
		t.Errorf("got %#v (%v), want a user's error with %q and FromRecord %t", err, err, want, fromRecord)
	}
}

func expectWarning(t *testing.T, direct *attempt.Direct, want string) {
	t.Helper()
	if got := strings.Join(direct.Warnings(), "\n"); !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("got warnings %q, want %q", got, want)
	}
}

func TestLineRules(t *testing.T) {
	const printed = `cat >/dev/null; printf 'k\t\nk\n\nk\tv\tw\nc\rd\r\nlast'`
	dotted := map[string]string{"stream.map.output.field.separator": "..", "stream.num.map.output.key.fields": "2"}
	keyValue := map[string]string{"mrmini.input.format": "key-value", "key.value.separator.in.input.line": ","}
	nLine := map[string]string{"mrmini.input.format": "n-line"}
	for name, test := range map[string]struct {
		job  *testJob
		want string
	}{
		"run keeps lines":         {&testJob{mapper: printed, reducer: "cat"}, "\nc\rd\r\nk\t\nk\nk\tv\tw\nlast\n"},
		"run, no reducer":         {&testJob{mapper: printed}, "\nc\rd\r\nk\t\nk\nk\tv\tw\nlast\n"},
		"run, combiner":           {&testJob{mapper: printed, combiner: "cat"}, "\nc\rd\r\nk\t\nk\nk\tv\tw\nlast\n"},
		"run, map-only":           {&testJob{mapper: printed, mapOnly: true}, "k\t\nk\n\nk\tv\tw\nc\rd\r\nlast\n"},
		"run, other separator":    {&testJob{reducer: "cat", settings: dotted}, "a..b\na..z..1,2\n"},
		"run, output separator":   {&testJob{mapper: printed, settings: map[string]string{"mapred.textoutputformat.separator": "="}}, "\nc\rd\r\nk=\nk\nk=v\tw\nlast\n"},
		"run, key-value":          {&testJob{mapOnly: true, settings: keyValue}, "a..z..1\t2\na..b\n"},
		"run, n-line":             {&testJob{mapOnly: true, settings: nLine}, "a..z..1,2\na..b\n"},
		"hadoop":                  {&testJob{hadoop: true, mapper: printed, reducer: "cat"}, "\t\nc\t\nd\t\nk\t\nk\t\nk\tv\tw\nlast\t\n"},
		"hadoop, map-only":        {&testJob{hadoop: true, mapper: printed, mapOnly: true}, "k\t\nk\t\n\t\nk\tv\tw\nc\t\nd\t\nlast\t\n"},
		"hadoop, other separator": {&testJob{hadoop: true, combiner: "cat", reducer: "cat", settings: dotted}, "a..b\t\na..z\t1,2\n"},
		"hadoop, short keys":      {&testJob{hadoop: true, combiner: "cat", settings: map[string]string{"stream.num.map.output.key.fields": "2"}}, "a..b\t\na..z..1,2\t\n"},
		"hadoop, n-line":          {&testJob{hadoop: true, mapOnly: true, settings: nLine}, "0\ta..z..1,2\n10\ta..b\n"},
		"hadoop, ignoreKey": {&testJob{hadoop: true, mapOnly: true, settings: map[string]string{
			"mrmini.input.format": "key-value", "key.value.separator.in.input.line": ",", "stream.map.input.ignoreKey": "true",
		}}, "2\t\n\t\n"},
		"a reducer with no input": {&testJob{hadoop: true, mapper: "cat >/dev/null", combiner: "exit 9", reducer: "wc -l"}, "0\t\n"},
	} {
		t.Run(name, func(t *testing.T) { expectWarning(t, test.job.expect(t, test.want, "a..z..1,2", "a..b"), "") })
	}
}

func TestKeysThatTieKeepTheirBytesAndOrder(t *testing.T) {
	settings := map[string]string{"mapred.text.key.comparator.options": "-n"}
	input := []string{"1.0\ta", "10\tb", "01", "1\td", "1.0\te", "2\tf"}
	direct := (&testJob{settings: settings}).expect(t, "01\n1\td\n1.0\ta\n1.0\te\n10\tb\n2\tf\n", input...)
	expectWarning(t, direct, "has no effect without -D mapred.output.key.comparator.class=key-field")

	settings["mapred.output.key.comparator.class"] = "key-field"
	for _, job := range []*testJob{{reducer: "cat", settings: settings}, {combiner: "cat", settings: settings}} {
		job.expect(t, "1.0\ta\n01\n1\td\n1.0\te\n2\tf\n10\tb\n", input...)
	}
}

func TestCombinerKeepsValueOrderInAnyMemory(t *testing.T) {
	var input []string
	want := make([][]byte, 10)
	for i := range 100_000 {
		input = append(input, fmt.Sprintf("%d\t%d", i%10, i))
		want[i%10] = append(want[i%10], input[i]+"\n"...)
	}
	for _, memory := range []string{"1", "256"} {
		// It returns its keys in reverse order, and says each time that it runs.
		job := &testJob{combiner: "echo started >&2; LC_ALL=C sort -srk1,1", settings: map[string]string{"io.sort.mb": memory}}
		counters := job.expect(t, string(slices.Concat(want...)), input...).Counters()
		if got := counters.Get(pb.StandardCounter_COMBINE_OUTPUT_RECORDS); got != int64(len(input)) || job.log.String() != "started\n" {
			t.Errorf("with %s MiB the combiner returned %d records and logged %q, want all in one run", memory, got, &job.log)
		}
	}
}

func TestAggregate(t *testing.T) {
	job := &testJob{aggregate: true}
	job.expect(t, "big\t1.5E7\nsmall\t-1.0E-4\nmax\t-3\nmin\t\nh\t2\t1\t5\t5\t3.0\t2.0\na:b\t3\n",
		"DoubleValueSum:big\t1e7", "DoubleValueSum:big\t 5000000", "DoubleValueSum:small\t-.0001",
		"LongValueMax:max\t-7", "LongValueMax:max\t-3", "StringValueMin:min\t", "StringValueMin:min\ta",
		"ValueHistogram:h\tx\t4", "ValueHistogram:h\tx", "ValueHistogram:h\ty", "longvaluesum:a:b\t+3")
	job.expectFailure(t, "want TYPE:id", true, "LongValueSum\t1")
	job.expectFailure(t, `"Sum:a"`, true, "Sum:a\t1")
	job.expectFailure(t, `"1.5" is not`, true, "LongValueSum:a\t1.5")
	job.expectFailure(t, "does not fit", true, "LongValueSum:a\t9223372036854775807", "LongValueSum:a\t1")

	job.settings = map[string]string{"mapred.output.key.comparator.class": "key-field", "mapred.text.key.comparator.options": "-k1.1,1.1"}
	job.expect(t, "a\t5\nb\t2\n", "LongValueSum:a\t1", "LongValueSum:b\t2", "LongValueSum:a\t4")
}

func TestFailures(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"crlf": "#!/bin/sh -e\r\ncat\r\n", "env-crlf": "#!/usr/bin/env sh\r\ncat\r\n", "orphan": "#!/no/such/python\n", "plain": "cat\n",
	} {
		if err := os.WriteFile(name, []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile("locked", []byte("#!/bin/sh\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	(&testJob{argv: []string{"plain"}}).expect(t, "a\n", "a")
	(&testJob{mapper: "plain"}).expect(t, "a\n", "a")
	(&testJob{mapper: "cat; exit 3", settings: map[string]string{"mrmini.exit.ok": "0,3"}}).expect(t, "a\n", "a")
	(&testJob{mapper: "cat; exit 3", settings: map[string]string{"stream.non.zero.exit.is.failure": "false"}}).expect(t, "a\n", "a")

	for _, test := range []struct {
		job        *testJob
		want       string
		fromRecord bool
	}{
		{&testJob{mapper: `printf 'first\nwhy \377\n\n' >&2; exit 3`}, `exited with code 3: why \xff`, true},
		{&testJob{reducer: "sleep 600 & kill -SEGV $$"}, "the reducer `sleep 600 & kill -SEGV $$` was killed by signal 11 (SIGSEGV)", true},
		{&testJob{mapper: "false | cat"}, "mrmini.exit.ok=0,1", true},
		{&testJob{mapper: "yes | head -1"}, "SIGPIPE", true},
		{&testJob{mapper: "no-such-program"}, "not found", true},
		{&testJob{mapper: "cat /dev/zero | cat", settings: map[string]string{"mrmini.record.limit": "1MiB"}}, "mrmini.record.limit", true},
		{&testJob{mapper: "seq -f 'reporter:counter:g,%g,1' 2000 >&2; sleep 600"}, "limit of 1000 counters", false},
		{&testJob{mapper: "mkfifo $mapreduce_task_output_dir/queue"}, `"queue"`, false},
		{&testJob{combiner: "exit 4"}, "the combiner `exit 4` exited with code 4", false},
		{&testJob{combiner: "sed s/a/b/"}, `the combiner changed a key: it printed "b"`, false},
		{&testJob{argv: []string{"no-such-program"}}, `"no-such-program" was not found`, false},
		{&testJob{argv: []string{"crlf"}}, "CRLF", false},
		{&testJob{mapper: "cat | ./env-crlf"}, "CRLF", false},
		{&testJob{argv: []string{"./orphan"}}, `interpreter "/no/such/python"`, false},
		{&testJob{mapper: "./orphan"}, `interpreter "/no/such/python"`, false},
		{&testJob{argv: []string{"locked"}}, "not executable", false},
		{&testJob{argv: []string{"cat", "\x00"}}, "NUL", false},
		{&testJob{argv: []string{"cat", strings.Repeat("x", 4<<20)}}, "too large", false},
		{&testJob{mapper: "cat", env: []string{"BIG=" + strings.Repeat("x", 128<<10)}}, "variable BIG", false},
	} {
		test.job.expectFailure(t, test.want, test.fromRecord, "a")
	}
}

func TestUnreadInput(t *testing.T) {
	long := strings.Repeat("x", 4<<20)
	for _, test := range []struct {
		mapper, line string
		want         int64
	}{
		{"echo done", "short", 1},
		{"head -c1 >/dev/null; echo done", long, 1},
		{"exec <&-; echo done", long, 1},
		{"read -r line; echo done", "short", 0},
		{"cat >/dev/null; echo done", long, 0},
	} {
		direct := (&testJob{mapper: test.mapper}).expect(t, "done\n", test.line)
		if got := direct.Counters().Get(pb.StandardCounter_COMMANDS_WITH_UNREAD_INPUT); got != test.want || len(direct.Warnings()) != int(test.want) {
			t.Errorf("%s counts %d and warns %q, want %d of each", test.mapper, got, direct.Warnings(), test.want)
		}
	}
}

func TestBackgroundProcesses(t *testing.T) {
	t.Run("a filter is waited for, though it sleeps", func(t *testing.T) {
		job := &testJob{mapOnly: true, mapper: "exec > >(sleep 1.3; sort); cat"}
		expectWarning(t, job.expect(t, "a\nb\n", "b", "a"), "")
	})
	t.Run("a writer is waited for", func(t *testing.T) {
		job := &testJob{mapOnly: true, mapper: "cat; (while kill -0 $$; do :; done; seq 100000 299999 | cut -c1) 2>/dev/null &"}
		expectWarning(t, job.expect(t, "a\n"+strings.Repeat("1\n", 100_000)+strings.Repeat("2\n", 100_000), "a"), "")
	})
	t.Run("a filter that fails is warned of", func(t *testing.T) {
		job := &testJob{mapOnly: true, mapper: "exec > >(head -n 1; while kill -0 $$; do :; done; exit 2); cat"}
		expectWarning(t, job.expect(t, "b\n", "b", "a"), "left a process behind that failed")
	})
	t.Run("idle ones are killed, in any session", func(t *testing.T) {
		job := &testJob{mapOnly: true, mapper: "(sleep 600 &); setsid sleep 600 & cat; printf last"}
		expectWarning(t, job.expect(t, "a\nlast\n", "a"), "left idle processes behind")
	})
	t.Run("one that never finishes fails the call", func(t *testing.T) {
		job := &testJob{mapper: "cat; while :; do :; done &", settings: map[string]string{"mrmini.background.timeout": "0"}}
		job.expectFailure(t, "may not be whole", false, "a")
	})
}

func TestSettingsThatDoNotFitTheEnvironment(t *testing.T) {
	settings := map[string]string{"huge": strings.Repeat("x", 1<<20), "nul": "a\x00b", "z.é=$(exit)": "$(kept) `as is`"}
	for i := range 100 {
		settings[fmt.Sprint("large", i)] = strings.Repeat("x", 100<<10)
	}
	job := &testJob{mapper: `cat >/dev/null; echo "${huge-none} ${nul-none} ${#large0} $z_____exit_"`, settings: settings}
	expectWarning(t, job.expect(t, "none none 102400 $(kept) `as is`\n", "a"), "the setting huge is not in the commands' environment")
}
