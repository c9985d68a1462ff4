package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// skipPlaces returns the rows of the report in "out" as KIND FILE:LINE.
func (s *sandbox) skipPlaces() (places []string) {
	s.t.Helper()
	for _, row := range s.skipReports() {
		places = append(places, fmt.Sprintf("%s %s:%d", row.Kind, strings.TrimPrefix(row.File, s.path(".")+"/"), row.Line))
	}
	return places
}

func (s *sandbox) checkSkipPlaces(want ...string) {
	s.t.Helper()
	if got := s.skipPlaces(); !slices.Equal(got, want) {
		s.t.Errorf("the report lists %q, want %q", got, want)
	}
}

// checkSkippedFiles checks the list that another job can take as --inputs-from.
func (s *sandbox) checkSkippedFiles(names ...string) {
	s.t.Helper()
	var want strings.Builder
	for _, name := range names {
		want.WriteString(s.path(name) + "\n")
	}
	checkText(s.t, "_skipped/files", s.read("out/_skipped/files"), want.String())
}

func TestSkipLeavesOutAWholeCSVRow(t *testing.T) {
	t.Parallel()
	const header, before, bad, after = "id,note\n", "1,\"two\nlines\"\n", "2,\"fine\nbad\nfine\"\n", "3,x\n"
	for name, flags := range map[string][]string{"by name": nil, "by flag": {"--format", "csv"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.write("in/a.csv", header+before+bad+after)
			// It also fails if its first line is not the header.
			mapper := "sed -e '1{/^id,note$/!q4}' -e /bad/q3"
			s.runJob(skipArgs(append(flags, "--mapper", mapper, "--reducers", "0")...)...)
			checkText(t, "the output", s.output("out"), header+before+after)
			checkText(t, "_skipped/records", s.read("out/_skipped/records"), header+bad)
			s.checkSkipPlaces("record in/a.csv:4")
		})
	}
}

func TestSkipLeavesOutAllLinesOfARecord(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "@a\nAC\n@b\nbad\n@c\nGT\n")
	s.runJob(skipArgs("--record-lines", "2", "--mapper", "sed /bad/q3", "--reducers", "0")...)
	checkText(t, "the output", s.output("out"), "@a\nAC\n@c\nGT\n")
	checkText(t, "_skipped/records", s.read("out/_skipped/records"), "@b\nbad\n")
	s.checkSkipPlaces("record in:3")
}

func TestSkipLeavesOutAWholeFile(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in/a", "a1\na2\n")
	s.write("in/b", "b1\nbad\nb3\n")
	s.write("in/c", "c1\n")
	s.runJob(skipArgs("--format", "file", "--mapper", "sed /bad/q3", "--reducers", "0")...)
	checkText(t, "the output", s.output("out"), "a1\na2\nc1\n")
	s.checkSkipPlaces("record in/b:1")
	s.checkSkippedFiles("in/b")
}

func TestStatelessSearchFeedsTheInputAFewTimes(t *testing.T) {
	t.Parallel()
	bad := map[int]string{}
	for line := 4_000; line < 100_000; line += 8_000 {
		bad[line] = "exit"
	}
	s, d := newSandbox(t), dirtyWords(100_000, bad)
	s.write("in", d.text)
	// sed keeps what it has read, also when it fails.
	mapper := `sed -e "w $(mktemp -p '` + s.path("fed") + `')" -e /exit/q3`
	s.write("fed/none", "")
	s.checkSkipped(s.runJob(skipArgs("--stateless", "--mapper", mapper, "--reducers", "0", "--split-size", "1GiB")...), d)
	checkText(t, "the output", s.output("out"), d.clean)
	starts, fed := s.list("fed"), 0
	for _, start := range starts {
		fed += len(s.read("fed/" + start))
	}
	if fed > 4*len(d.text) {
		t.Errorf("the mapper was fed %d bytes of an input of %d", fed, len(d.text))
	}
	// A failure with no message must happen nine times, after one that does not show its place.
	// The head runs by itself too.
	const forEachRecord, forTheTask = 11, 5
	if len(starts) > forEachRecord*len(bad)+forTheTask {
		t.Errorf("%d bad records took %d starts", len(bad), len(starts))
	}
}

func TestStatelessNeedsSkipping(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "a\n")
	refusal := s.expect(1, "run", "--mapper", "cat", "--stateless", "--input", "in", "--output", "out")
	checkContains(t, refusal.stderr, "needs --skip-bad-records")
}

// writeDamagedFiles writes three good files and, between them, two whose damage
// shows only in their last bytes.
func writeDamagedFiles(t *testing.T, s *sandbox) {
	packed := gzipText(t, dirtyWords(50_000, nil).text)
	s.write("in/a", "a\n")
	s.write("in/b.gz", packed[:len(packed)-1])
	s.write("in/c", "c\n")
	s.write("in/d.gz", packed[:len(packed)-8]+"\x00\x00\x00\x00"+packed[len(packed)-4:])
	s.write("in/e", "e\n")
}

func TestSkipBadFilesLosesNoNeighbour(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		program []string
		want    string
	}{
		"script":          {[]string{"--mapper", "cat", "--reducer", "cat"}, "a\nc\ne\n"},
		"script map-only": {[]string{"--mapper", "cat", "--reducers", "0"}, "a\nc\ne\n"},
		"go":              {[]string{buildJob(t, fragileJob)}, "a\t1\nc\t1\ne\t1\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			writeDamagedFiles(t, s)
			job := s.runJob(append(c.program, "--input", "in", "--output", "out", "--skip-bad-files", "2")...)
			checkText(t, "the output", s.output("out"), c.want)
			s.checkSkipPlaces("file in/b.gz:0", "file in/d.gz:0")
			s.checkSkippedFiles("in/b.gz", "in/d.gz")
			if files, records := job.counter("MAP_SKIPPED_FILES"), job.counter("MAP_INPUT_RECORDS"); files != 2 || records != 3 {
				t.Errorf("%d files were skipped and %d records read, want 2 and 3", files, records)
			}
		})
	}
}

func TestBadFilesPastTheBudgetFailTheJob(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		flags []string
		want  string
	}{
		"no budget":      {nil, "b.gz"},
		"in one task":    {[]string{"--skip-bad-files", "1", "--split-size", "1GiB"}, "budget of 1"},
		"in the two":     {[]string{"--skip-bad-files", "1", "--split-size", "2KiB"}, "budget of 1"},
		"not as records": {[]string{"--skip-bad-records", "9", "--split-size", "1GiB"}, "b.gz"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			writeDamagedFiles(t, s)
			printed := s.failJob(append(c.flags, "--mapper", "cat", "--input", "in", "--output", "out")...)
			checkContains(t, printed, c.want, ".gz", "--skip-bad-files")
		})
	}
}

func TestSummaryShowsTheFirstSkippedRecords(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", dirtyWords(9, map[int]string{2: "do:error first", 6: "do:error \x1b[2J"}).text)
	got := s.expect(0, append([]string{"run"}, skipArgs(buildJob(t, fragileJob))...)...)
	checkContains(t, got.stdout+got.stderr, "in, line 3: do:error first", `in, line 7: do:error \x1b[2J`)
}

func TestAProgramThatNeedsNoInputToFailBlamesNoRecord(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "a\nb\n")
	printed := s.failJob("--mapper", "echo no module named x >&2; exit 1", "--input", "in", "--output", "out")
	checkContains(t, printed, "no module named x", "even when it gets no record at all")
	if strings.Contains(printed, "line 1") || strings.Contains(printed, "aside") {
		t.Errorf("a record is blamed, or skipping advised:\n%s", printed)
	}
}

func TestSlowARecordThatStalledOnceIsKept(t *testing.T) {
	t.Parallel()
	s, text := newSandbox(t), dirtyWords(8, map[int]string{5: "slow"}).text
	s.write("in", text)
	mapper := `awk '/slow/ { system("mkdir \"$XDG_STATE_HOME/stalled\" && sleep 1000") } { print }'`
	job := s.runJob("--mapper", mapper, "--reducers", "0", "--input", "in", "--output", "out",
		"--skip-bad-records", "9", "-D", "mapreduce.task.timeout=5s")
	checkText(t, "the output", s.output("out"), text)
	if job.counter("NUM_FAILED_MAPS") == 0 {
		t.Error("the mapper never stalled")
	}
}
