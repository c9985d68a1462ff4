package script

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// No test here is parallel: a task kills every child of the process.

// A testJob is a script job that runs in this process, with real commands.
type testJob struct {
	mapper, combiner, reducer  string   // shell text
	argv                       []string // a mapper with no shell
	aggregate, hadoop, mapOnly bool
	reducers                   int // if not one
	settings                   map[string]string
	env                        []string

	engine.Program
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

func (j *testJob) Map(t *engine.Task, in *engine.Records, out *engine.Output) error {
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

// tryFiles runs the job as one map, and checks that no process is left.
func (j *testJob) tryFiles(t *testing.T, files map[string]string) (parts []string, direct *engine.Direct, err error) {
	t.Helper()
	j.Program = Program()
	reducers := cmp.Or(j.reducers, 1)
	if j.mapOnly {
		reducers = 0
	}
	if direct, err = engine.NewDirect(j, j.settings, reducers); err != nil {
		t.Fatal(err)
	}
	written, err := direct.Run(files)
	if left, err := descendants(); len(left) > 0 || err != nil {
		t.Fatalf("processes are left: %v (%v)", left, err)
	}
	for _, part := range written {
		parts = append(parts, string(part))
	}
	return parts, direct, err
}

// try runs the job on one file.
func (j *testJob) try(t *testing.T, lines ...string) (output string, direct *engine.Direct, err error) {
	t.Helper()
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line + "\n")
	}
	parts, direct, err := j.tryFiles(t, map[string]string{"/in": text.String()})
	return strings.Join(parts, ""), direct, err
}

func (j *testJob) expect(t *testing.T, want string, lines ...string) *engine.Direct {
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
	failure, ok := errors.AsType[*engine.UserError](err)
	if !ok || !strings.Contains(err.Error(), want) || failure.FromRecord != fromRecord {
		t.Errorf("got %#v (%v), want a user's error with %q and FromRecord %t", err, err, want, fromRecord)
	}
}

func expectWarning(t *testing.T, direct *engine.Direct, want string) {
	t.Helper()
	if got := strings.Join(direct.Warnings(), "\n"); !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("got warnings %q, want %q", got, want)
	}
}

func TestLineRules(t *testing.T) {
	const printed = `cat >/dev/null; printf 'k\t\nk\n\nk\tv\tw\nc\rd\r\nlast'`
	dotted := map[string]string{"stream.map.output.field.separator": "..", "stream.num.map.output.key.fields": "2"}
	keyValue := map[string]string{"mrmini.input.format": "key-value", "key.value.separator.in.input.line": ","}
	equals := map[string]string{"mapred.textoutputformat.separator": "="}
	twoFields := map[string]string{"stream.num.map.output.key.fields": "2"}
	nLine := map[string]string{"mrmini.input.format": "n-line"}
	for name, test := range map[string]struct {
		job  *testJob
		want string
	}{
		"run keeps lines":       {&testJob{mapper: printed, reducer: "cat"}, "\nc\rd\r\nk\t\nk\nk\tv\tw\nlast\n"},
		"run, no reducer":       {&testJob{mapper: printed}, "\nc\rd\r\nk\t\nk\nk\tv\tw\nlast\n"},
		"run, combiner":         {&testJob{mapper: printed, combiner: "cat"}, "\nc\rd\r\nk\t\nk\nk\tv\tw\nlast\n"},
		"run, map-only":         {&testJob{mapper: printed, mapOnly: true}, "k\t\nk\n\nk\tv\tw\nc\rd\r\nlast\n"},
		"run, other separator":  {&testJob{reducer: "cat", settings: dotted}, "a..b\na..z..1,2\n"},
		"run, output separator": {&testJob{mapper: printed, settings: equals}, "\nc\rd\r\nk=\nk\nk=v\tw\nlast\n"},
		"run, key-value":        {&testJob{mapOnly: true, settings: keyValue}, "a..z..1\t2\na..b\n"},
		"run, n-line":           {&testJob{mapOnly: true, settings: nLine}, "a..z..1,2\na..b\n"},
		"hadoop": {
			&testJob{hadoop: true, mapper: printed, reducer: "cat"},
			"\t\nc\t\nd\t\nk\t\nk\t\nk\tv\tw\nlast\t\n",
		},
		"hadoop, map-only": {
			&testJob{hadoop: true, mapper: printed, mapOnly: true},
			"k\t\nk\t\n\t\nk\tv\tw\nc\t\nd\t\nlast\t\n",
		},
		"hadoop, other separator": {
			&testJob{hadoop: true, combiner: "cat", reducer: "cat", settings: dotted},
			"a..b\t\na..z\t1,2\n",
		},
		"hadoop, short keys": {
			&testJob{hadoop: true, combiner: "cat", settings: twoFields},
			"a..b\t\na..z..1,2\t\n",
		},
		"hadoop, n-line": {&testJob{hadoop: true, mapOnly: true, settings: nLine}, "0\ta..z..1,2\n10\ta..b\n"},
		"hadoop, ignoreKey": {&testJob{hadoop: true, mapOnly: true, settings: map[string]string{
			"mrmini.input.format": "key-value", "key.value.separator.in.input.line": ",",
			"stream.map.input.ignoreKey": "true",
		}}, "2\t\n\t\n"},
		"a reducer with no input": {
			&testJob{hadoop: true, mapper: "cat >/dev/null", combiner: "exit 9", reducer: "wc -l"},
			"0\t\n",
		},
	} {
		t.Run(name, func(t *testing.T) { expectWarning(t, test.job.expect(t, test.want, "a..z..1,2", "a..b"), "") })
	}
}

func TestKeyOnlyText(t *testing.T) {
	const marks = "sed s/$/./"
	for stream, test := range map[string]struct {
		job  *testJob
		want string
	}{
		"map.input":     {&testJob{mapper: marks, mapOnly: true}, "0.\t\n4.\t\n"},
		"map.output":    {&testJob{mapper: "cat", reducer: marks}, "k\t1\t.\nk\t2\t.\n"},
		"reduce.input":  {&testJob{mapper: "cat", reducer: marks}, "k.\t\nk.\t\n"},
		"reduce.output": {&testJob{mapper: "cat", reducer: "cut -f2"}, "2\n1\n"},
	} {
		t.Run(stream, func(t *testing.T) {
			test.job.hadoop, test.job.settings = true, map[string]string{"stream." + stream: "keyonlytext"}
			test.job.expect(t, test.want, "k\t2", "k\t1")
		})
	}
}

func TestBinaryOutputGetsAWarning(t *testing.T) {
	for _, test := range []struct {
		job     *testJob
		warning string
	}{
		{&testJob{mapper: "gzip"}, "the mapper `gzip` prints binary data"},
		{&testJob{reducer: "gzip"}, "the reducer `gzip` prints binary data"},
		{&testJob{mapper: `tr a '\0'`}, ""},
		{&testJob{mapper: `LC_ALL=C tr a '\351'`}, ""},
		// A character that straddles the end of the sample is no sign.
		{&testJob{mapper: `cat; printf '\0'; printf 'é%.0s' {1..4000}`}, ""},
	} {
		_, direct, err := test.job.try(t, "a")
		if err != nil {
			t.Fatal(err)
		}
		expectWarning(t, direct, test.warning)
	}
}

func TestKeysThatTieKeepTheirBytesAndOrder(t *testing.T) {
	settings := map[string]string{"mapred.text.key.comparator.options": "-n"}
	input := []string{"1.0\ta", "10\tb", "01", "1\td", "1.0\te", "2\tf"}
	(&testJob{settings: settings}).expect(t, "01\n1\td\n1.0\ta\n1.0\te\n10\tb\n2\tf\n", input...)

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
		settings := map[string]string{"io.sort.mb": memory}
		job := &testJob{combiner: "echo started >&2; LC_ALL=C sort -srk1,1", settings: settings}
		counters := job.expect(t, string(slices.Concat(want...)), input...).Counters()
		got := counters.Get(pb.StandardCounter_COMBINE_OUTPUT_RECORDS)
		if got != int64(len(input)) || job.log.String() != "started\n" {
			t.Errorf("with %s MiB the combiner returned %d records and logged %q, want all in one run",
				memory, got, &job.log)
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

	job.settings = map[string]string{
		"mapred.output.key.comparator.class": "key-field",
		"mapred.text.key.comparator.options": "-k1.1,1.1",
	}
	job.expect(t, "a\t5\nb\t2\n", "LongValueSum:a\t1", "LongValueSum:b\t2", "LongValueSum:a\t4")
}

func TestFailures(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"crlf": "#!/bin/sh -e\r\ncat\r\n", "env-crlf": "#!/usr/bin/env sh\r\ncat\r\n",
		"orphan": "#!/no/such/python\n", "plain": "cat\n",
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
	acceptAll := map[string]string{"stream.non.zero.exit.is.failure": "false"}
	(&testJob{mapper: "cat; exit 3", settings: acceptAll}).expect(t, "a\n", "a")

	for _, test := range []struct {
		job        *testJob
		want       string
		fromRecord bool
	}{
		{&testJob{mapper: `printf 'first\nwhy \377\n\n' >&2; exit 3`}, `exited with code 3: why \xff`, true},
		{
			&testJob{reducer: "sleep 600 & kill -SEGV $$"},
			"the reducer `sleep 600 & kill -SEGV $$` was killed by signal 11 (SIGSEGV)", true,
		},
		{&testJob{mapper: "false | cat"}, "{ grep PATTERN || test $? = 1; }", true},
		{&testJob{mapper: "bash -c 'kill -PIPE $$' | cat"}, "SIGPIPE", true},
		{&testJob{mapper: "no-such-program"}, "not found", false},
		{
			&testJob{mapper: "cat /dev/zero | cat", settings: map[string]string{"mrmini.record.limit": "1MiB"}},
			"mrmini.record.limit", true,
		},
		{&testJob{mapper: "seq -f 'reporter:counter:g,%g,1' 2000 >&2; sleep 600"}, "limit of 1000 counters", false},
		{&testJob{mapper: "mkfifo $mapreduce_task_output_dir/queue"}, `"queue"`, false},
		{&testJob{combiner: "exit 4"}, "the combiner `exit 4` exited with code 4", false},
		{&testJob{combiner: "sed s/a/b/"}, `the combiner changed a key: it printed "b"`, false},
		{&testJob{argv: []string{"no-such-program"}}, `"no-such-program" was not found`, false},
		{&testJob{argv: []string{"crlf"}}, "CRLF", false},
		{&testJob{mapper: "cat | ./env-crlf"}, "CRLF", false},
		{&testJob{mapper: "./env-crlf | cat && echo done"}, "CRLF", false},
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
		got := direct.Counters().Get(pb.StandardCounter_COMMANDS_WITH_UNREAD_INPUT)
		if got != test.want || len(direct.Warnings()) != int(test.want) {
			t.Errorf("%s counts %d and warns %q, want %d of each", test.mapper, got, direct.Warnings(), test.want)
		}
	}
}

func TestAcceptedExitCodes(t *testing.T) {
	acceptOne := map[string]string{"mrmini.exit.ok": "0,1"}
	acceptAll := map[string]string{"stream.non.zero.exit.is.failure": "false"}
	const crash = "cat | { head -1; printf 'ValueError\\nbye\\n' >&2; exit 1; }"
	for _, test := range []struct {
		mapper   string
		settings map[string]string
		warning  string
	}{
		{crash, acceptOne, "which mrmini.exit.ok makes a success"},
		{crash, acceptOne, "ValueError / bye"},
		{crash, acceptAll, "which stream.non.zero.exit.is.failure makes a success"},
		{"cat; (" + afterCommand + "echo ValueError >&2; exit 1) &", acceptOne, "ValueError"},
		{"cat; echo reporter:status:done >&2; exit 1", acceptOne, ""},
		{"cat; echo chatter >&2", acceptOne, ""},
	} {
		job := &testJob{mapper: test.mapper, settings: test.settings}
		expectWarning(t, job.expect(t, "a\n", "a"), test.warning)
	}
}

func TestAdviceForAnExitCodeHidesNoOtherFailure(t *testing.T) {
	advice := func(mapper string) string {
		_, _, err := (&testJob{mapper: mapper}).try(t, "a")
		failure, ok := errors.AsType[*engine.UserError](err)
		if !ok {
			t.Fatalf("%s gave %v, want a user's error", mapper, err)
		}
		return regexp.MustCompile(`\{ .* \}`).FindString(failure.Error() + failure.Hint)
	}
	grep := strings.Replace(advice("grep x"), "PATTERN", "x", 1)
	(&testJob{mapper: grep}).expect(t, "", "a")
	(&testJob{mapper: grep + " | false"}).expectFailure(t, "code 1", true, "a")
	(&testJob{mapper: strings.Replace(grep, "x", "'['", 1)}).expectFailure(t, "grep:", true, "a")

	yes := strings.Replace(advice("bash -o pipefail -c 'yes | head -1'"), "COMMAND", "yes", 1)
	(&testJob{mapper: yes + " | head -1"}).expect(t, "y\n", "a")
	(&testJob{mapper: yes + " | exit 3"}).expectFailure(t, "code 3", true, "a")
}

func TestShellsIgnoreTheSetupOfTheTrackersOwner(t *testing.T) {
	home := t.TempDir()
	t.Chdir(home)
	err := errors.Join(os.WriteFile(".bashrc", []byte("echo Welcome\n"), 0o600), os.Mkdir("sub", 0o700))
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("SSH_CLIENT", "127.0.0.1 1 22")
	t.Setenv("SHLVL", "0")
	t.Setenv("BASH_ENV", home+"/.bashrc")
	t.Setenv("CDPATH", home)
	t.Setenv("SHELLOPTS", "errexit")
	for _, job := range []*testJob{
		{mapper: "cat"},
		{mapper: "bash -c cat"},
		{mapper: "bash <(echo cat)"},
		{mapper: "cd sub; false; cat"},
		{argv: []string{"bash", "-c", "cat"}},
	} {
		job.expect(t, "a\n", "a")
	}
	(&testJob{mapper: "cat", env: []string{"BASH_ENV=.bashrc"}}).expect(t, "Welcome\na\n", "a")
}

func TestSettingsThatDoNotFitTheEnvironment(t *testing.T) {
	settings := map[string]string{
		"huge": strings.Repeat("x", 1<<20), "nul": "a\x00b", "z.é=$(exit)": "$(kept) `as is`",
	}
	for i := range 100 {
		settings[fmt.Sprint("large", i)] = strings.Repeat("x", 100<<10)
	}
	const mapper = `cat >/dev/null; echo "${huge-none} ${nul-none} ${#large0} $z_____exit_"`
	job := &testJob{mapper: mapper, settings: settings}
	job.expect(t, "none none 102400 $(kept) `as is`\n", "a")
}
