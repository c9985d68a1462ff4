package e2e

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/internal/testutil/s3test"
)

// fileCounts are what --json says of the files of "mrmini each".
type fileCounts struct{ Total, Done, Kept, Skipped int }

// eachArgs runs a command on all below "in", into "out". Later flags win.
func eachArgs(command string, flags ...string) []string {
	return append([]string{"each", command, "--input", "in", "--recursive", "--output", "out"}, flags...)
}

func (s *sandbox) writeInputs(files map[string]string) {
	s.t.Helper()
	for name, content := range files {
		s.write("in/"+name, content)
	}
}

// each runs a job that must succeed with these counts, and returns its stderr.
func (s *sandbox) each(want fileCounts, args []string) string {
	s.t.Helper()
	var job struct{ Files fileCounts }
	got := s.expect(0, append(args, "--json")...)
	if decodeJSON(s.t, got.stdout, &job); job.Files != want {
		s.t.Fatalf("%q counts %+v, want %+v:\n%s", args, job.Files, want, got.stderr)
	}
	return got.stderr
}

// checkOutputs compares a whole output with the files wanted, but for mrmini's own and the report.
func (s *sandbox) checkOutputs(dir string, want map[string]string) {
	s.t.Helper()
	got := s.tree(dir)
	maps.DeleteFunc(got, func(name, _ string) bool {
		return strings.Contains(name, "mrmini") || name == "_SUCCESS" || name == "_skipped/report.jsonl"
	})
	if !maps.Equal(got, want) || !s.exists(dir+"/_SUCCESS") {
		s.t.Fatalf("%s holds\n%.200q, want _SUCCESS and\n%.200q", dir, got, want)
	}
}

func tarText(t *testing.T, namesAndTexts ...string) string {
	var stored strings.Builder
	w := tar.NewWriter(&stored)
	for member := range slices.Chunk(namesAndTexts, 2) {
		check(t, w.WriteHeader(&tar.Header{Name: member[0], Size: int64(len(member[1])), Mode: 0o644}))
		_, err := io.WriteString(w, member[1])
		check(t, err)
	}
	check(t, w.Close())
	return stored.String()
}

func TestEachPassesBytesAsTheyAre(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	everyByte := make([]byte, 300_000)
	for i := range everyByte {
		everyByte[i] = byte(i + i>>8)
	}
	files := map[string]string{
		"binary": string(everyByte), "empty": "", "d/unended.csv": "\xef\xbb\xbfa\tb\r\n\r\nc", "d/packed.gz": gzipText(t, "a\n"),
	}
	s.writeInputs(files)
	for _, command := range []string{"cat", "cp {in} {out}", "ln -s {in} {out}"} {
		checkContains(t, s.each(fileCounts{4, 4, 0, 0}, eachArgs(command, "--overwrite")), "4: 4 done, 0 kept, 0 skipped")
		s.checkOutputs("out", files)
	}
	s.checkTidy()
}

func TestEachNeverRunsAName(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.env = append(s.env, "WITNESS="+s.path("ran"))
	files, thrice := map[string]string{}, map[string]string{}
	for i, name := range []string{
		"-n  a*", `it's "b" \`, "$(touch $WITNESS)`touch $WITNESS`/';touch $WITNESS;'", "c\ntouch $WITNESS\n", "\xff{out}{name}",
	} {
		files[name], thrice[name] = fmt.Sprint(i), strings.Repeat(fmt.Sprint(i), 3)
	}
	s.writeInputs(files)
	s.run(eachArgs("cp {in} {out}")...) // This needs no shell.
	s.checkOutputs("out", files)
	s.run(eachArgs(`cat "{in}" > '{out}'; sh -c 'cat {in} >> "{out}"'; eval "cat '{in}' >> {out}"`, "--overwrite")...)
	s.checkOutputs("out", thrice)

	checkContains(t, s.expect(1, eachArgs(`awk 'BEGIN { print "{in}" }'`, "--overwrite")...).stderr, "could be run as code", "$MRMINI_IN")
	s.run(eachArgs(`awk 'BEGIN { getline text < ENVIRON["MRMINI_IN"]; printf "%s", text }'`, "--overwrite")...)
	if s.checkOutputs("out", files); s.exists("ran") {
		t.Error("a name was run")
	}
}

func TestEachNamesItsOutputs(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.writeInputs(map[string]string{"a.tar.gz": "1", "d/e/b": "2"})
	s.run(eachArgs(`echo "$(basename {in}) $(basename {out})" > {out}`, "--output-name", "x/{dir}/{stem}-{name}.txt")...)
	s.checkOutputs("out", map[string]string{"x/a.tar-a.tar.gz.txt": "a.tar.gz a.tar-a.tar.gz.txt\n", "x/d/e/b-b.txt": "b b-b.txt\n"})
	s.run("each", "cat", "--input", "in/d/*/b", "--input", "in/a.tar.gz", "--output", "globbed")
	s.checkOutputs("globbed", map[string]string{"e/b": "2", "a.tar.gz": "1"})
}

func TestEachRefusesBeforeAnyWork(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.writeInputs(map[string]string{"a.txt": "", "a/a.csv": ""})
	s.write("other/a.txt", "")
	s.write("made/_SUCCESS", "")
	touch := "touch " + s.path("ran")
	named := func(template string) []string { return eachArgs(touch, "--output-name", template) }
	for said, args := range map[string][]string{
		"would both be at a;":               named("{stem}"),
		"would both be at a; to tell":       named("{dir}/{stem}"), // One would lie within the other.
		"would both be at a.txt":            eachArgs(touch, "--input", "other"),
		"is in the input twice":             eachArgs(touch, "--input", "in/a.txt"),
		"../a":                              named("../{path}"),
		"is not within the output":          named("/{path}"),
		"is kept for what jobs write":       named("_skipped/{path}"),
		"over the limit of 255 bytes":       named("{path}" + strings.Repeat("x", 251)),
		"has {ext}, and knows only":         named("{path}{ext}"),
		"give one command":                  eachArgs(touch)[:1],
		"cannot tell where {in} and {out}":  eachArgs("cat <<'E'\n{in}\nE"),
		"takes no pipe":                     {"each", touch, "--input", "-", "--output", "out"},
		"need a --format":                   eachArgs(touch, "--skip-bad-records", "1"),
		"give one or the other":             eachArgs(touch+" {in}", "--format", "lines"),
		"--compress packs what the command": eachArgs(touch+" {out}", "--compress", "gzip"),
		"nothing for --retry-skipped":       eachArgs(touch, "--output", "made", "--retry-skipped"),
		"--overwrite replaces it":           eachArgs(touch, "--output", "made"),
	} {
		if got := s.try(args...); got.code == 0 || !strings.Contains(got.stderr, said) || s.exists("out") || s.exists("ran") {
			t.Errorf("%q: want a refusal with %q, got %v", args, said, got)
		}
	}
}

// With more files than tasks, some share one.
func TestEachFileFindsNothingOfAnother(t *testing.T) {
	t.Parallel()
	s, want := newSandbox(t), map[string]string{"_skipped/files": ""}
	for i := range 40 {
		name := fmt.Sprintf("%02d", i)
		if s.write("in/"+name, name); i == 0 {
			want["_skipped/files"] = s.path("in/00") + "\n"
		} else {
			want[name+"/seen"], want[name+"/d/copy"] = "", name
		}
	}
	stderr := s.each(fileCounts{40, 39, 0, 1}, eachArgs(`seen=$(find . "$TMPDIR" "$(dirname {out})" -mindepth 1); mkdir -p {out}/d left; `+
		`printf %s "$seen" > {out}/seen; touch .left "$TMPDIR/left" {out}.stray; cp {in} {out}/d/copy; ! grep -q 00 {in}`, "--skip-bad-files", "1"))
	s.checkOutputs("out", want)
	checkContains(t, stderr, ".stray beside {out}, and that was dropped")
}

func TestEachKeepsHadoopsCommandAfterAFileThatFails(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	for i := range 40 {
		s.write(fmt.Sprintf("in/%02d", i), fmt.Sprint(i%10, "\n"))
	}
	s.each(fileCounts{40, 36, 0, 4}, eachArgs(`test -x "$HADOOP_HOME/bin/hadoop" && grep -v 0`,
		"--skip-bad-files", "40", "--tries", "1", "-D", "mrmini.hadoop.tasks=true"))
}

func TestEachTakesReadOnlyDirectories(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	if os.Geteuid() == 0 { // Root must give up its right to write anywhere.
		s.mrmini = []string{"setpriv", "--bounding-set", "-dac_override", mrminiPath}
		if err := exec.Command("setpriv", "--bounding-set", "-dac_override", "true").Run(); err != nil {
			t.Skip(err)
		}
	}
	s.write("in/a", "a")
	s.run(eachArgs("mkdir -p left/d; cp {in} left/d; chmod -R a-w left; cp -Rp left {out}")...)
	s.checkOutputs("out", map[string]string{"a/d/a": "a"})
}

func TestEachTellsOfOutputInTheWrongPlace(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in/a", "a")
	checkContains(t, s.expect(1, eachArgs("cp {in} {out}.txt", "--tries", "1")...).stderr, "left nothing at {out}, but a.txt beside it")
	checkContains(t, s.expect(0, eachArgs("cp {in} result")...).stderr, "printed nothing, and result", "have it write to {out}")
}

func TestEachSkipsFilesAndRetriesThem(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	good := map[string]string{"a": "a\n", "b": "b\n", "c": "c\n", "d": "d\n"}
	s.writeInputs(good)
	s.writeInputs(map[string]string{"crashes": "", "idles": ""})
	const fragile = `case {in} in */crashes) echo half > {out}; kill -SEGV $$;; */idles) ;; *) cp {in} {out};; esac`
	args := eachArgs(fragile, "--if-changed", "--skip-bad-files", "2")
	checkContains(t, s.each(fileCounts{6, 4, 0, 2}, args), "left nothing at {out}", "--retry-skipped")
	good["_skipped/files"] = s.path("in/crashes") + "\n" + s.path("in/idles") + "\n"
	s.checkOutputs("out", good)
	checkContains(t, s.expect(0, args...).stderr, "Nothing to do", "It lacks 2 skipped files")

	// What was skipped before counts against the budget, and a retry must not drop what it is not given.
	s.write("in/e/crashes", "")
	s.expect(1, args...)
	check(t, os.RemoveAll(s.path("in/e")))
	checkContains(t, s.expect(1, "each", "cat", "--inputs-from", "out/_skipped/files", "--output", "out", "--retry-skipped").stderr,
		"give --retry-skipped the whole input")
	s.checkOutputs("out", good)

	s.each(fileCounts{6, 2, 4, 0}, eachArgs("echo mended", "--retry-skipped"))
	delete(good, "_skipped/files")
	good["crashes"], good["idles"] = "mended\n", "mended\n"
	s.checkOutputs("out", good)
	s.each(fileCounts{6, 4, 2, 0}, eachArgs("echo mended", "--if-changed"))
}

// It runs alone, so that a good file is far from its timeout.
func TestSlowEachSkipsAFileThatHangs(t *testing.T) {
	s := newSandbox(t)
	s.writeInputs(map[string]string{"a": "0", "b": "0", "c": "0", "hangs": "1000"})
	s.each(fileCounts{4, 3, 0, 1}, eachArgs(`echo begun; sleep "$(cat)"`, "--timeout", "1s", "--skip-bad-files", "1"))
	s.checkOutputs("out", map[string]string{"a": "begun\n", "b": "begun\n", "c": "begun\n", "_skipped/files": s.path("in/hangs") + "\n"})
}

func TestEachWithAFormat(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.writeInputs(map[string]string{
		"a.gz": gzipText(t, "a\nb\n"), "empty": "", "table.csv": "h,i\n1,\"2\n3\"\n",
		"two.tar": tarText(t, "m", "m\n", "d/n", "n\n"), "none.tar": tarText(t), "one.zip": zipText(t, "z", "z\n"),
	})
	want := map[string]string{
		"a.gz": ">a\nb\n", "empty.gz": ">", "table.csv.gz": ">h,i\n1,\"2\n3\"\n", "two.tar.gz": ">m\n>n\n", "one.zip.gz": ">z\n",
	}
	s.run(eachArgs("printf '>'; cat", "--format", "auto", "--compress", "gzip")...)
	for name := range want {
		unpacked, err := gzip.NewReader(strings.NewReader(s.read("out/" + name)))
		check(t, err)
		text, err := io.ReadAll(unpacked)
		check(t, err)
		checkText(t, name, string(text), want[name])
		want[name] = s.read("out/" + name)
	}
	s.checkOutputs("out", want)
	checkContains(t, s.expect(1, eachArgs("cat > {out}", "--format", "auto", "--overwrite")...).stderr, "not the only member of its archive")
}

func TestEachKeepsSkippedRecordsFileByFile(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.writeInputs(map[string]string{"a.gz": gzipText(t, "a\nBAD a\nb\n"), "good": "g\nh\n", "t.csv": "h,i\nBAD,1\n2,3\n"})
	run := func(want fileCounts, command, flag string) {
		t.Helper()
		s.each(want, eachArgs(command, "--format", "auto", "--output-name", "{stem}", "--skip-bad-records", "3", flag))
	}
	const fragile = "awk '/BAD/ { exit 1 } 1'"
	run(fileCounts{3, 3, 0, 0}, fragile, "--if-changed")
	want := map[string]string{
		"a": "a\nb\n", "good": "g\nh\n", "t": "h,i\n2,3\n", "_skipped/records": "BAD a\n", "_skipped/records.csv": "h,i\nBAD,1\n",
	}
	s.checkOutputs("out", want)

	s.write("in/s.csv", "h,i\n4,5\nBAD,6\n")
	check(t, os.Remove(s.path("in/a.gz")))
	run(fileCounts{3, 1, 2, 0}, fragile, "--if-changed")
	want = map[string]string{"good": "g\nh\n", "s": "h,i\n4,5\n", "t": "h,i\n2,3\n", "_skipped/records.csv": "h,i\nBAD,6\nBAD,1\n"}
	s.checkOutputs("out", want)

	run(fileCounts{3, 2, 1, 0}, "tr h H", "--retry-skipped")
	s.checkOutputs("out", map[string]string{"good": "g\nh\n", "s": "H,i\n4,5\nBAD,6\n", "t": "H,i\nBAD,1\n2,3\n"})
}

func TestEachFetchesARemoteFile(t *testing.T) {
	t.Parallel()
	s := newSandbox(t).withBucket(s3test.StartFake(t))
	s.bucket.Put("in/d/it's a.bin", "\x00\xff\r\n")
	s.bucket.Put("in/empty", "")
	s.run("each", `cd /; basename {in}; cat {in}`, "--input", s.bucket.Path("in"), "--recursive", "--output", "out")
	s.checkOutputs("out", map[string]string{"d/it's a.bin": "it's a.bin\n\x00\xff\r\n", "empty": "empty\n"})
}

func TestSlowEachReplacesADirectoryOnS3ByAFile(t *testing.T) {
	t.Parallel()
	s := newSandbox(t).withBucket(s3test.Start(t))
	s.bucket.Put("in/a", "a")
	s.run(s.paths("each", "mkdir {out}; cat > {out}/old", "--overwrite")...)
	s.run(s.paths("each", "cat", "--overwrite")...)
	s.bucket.Remove("out/a")
	if left := s.bucket.Keys("out/a"); len(left) > 0 {
		t.Errorf("%q are left of the old output", left)
	}
}

func TestEachAfterEachRedoesOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.writeInputs(map[string]string{"a": "a1", "b": "b1", "d/c": "c1"})
	s.write("tool.sh", `tr a-z A-Z < "$1" > "$2"`)
	first := eachArgs(`head -c 1; echo " $(basename "$mapreduce_map_input_file")"`, "--if-changed")
	second := []string{"each", "sh tool.sh {in} {out}", "--input", "out", "--recursive", "--output", "last", "--if-changed"}
	s.run(first...)
	s.run(second...)

	s.writeInputs(map[string]string{"a": "a2", "b": "x1"}) // The output of a stays the same.
	checkContains(t, s.each(fileCounts{3, 2, 1, 0}, first), "1 unchanged, 2 changed")
	s.each(fileCounts{3, 1, 2, 0}, second)
	s.checkOutputs("last", map[string]string{"a": "A A\n", "b": "X B\n", "d/c": "C C\n"})
}

func TestEachKeepsNoOutputOfACommandThatReadsBesideItsFile(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in/a.jpg", "")
	for _, text := range []string{"old", "new"} {
		s.write("in/a.jpg.meta", text)
		s.run("each", "cat {in}.meta", "--input", "in/*.jpg", "--output", "out", "--if-changed")
		s.checkOutputs("out", map[string]string{"a.jpg": text})
	}
}

func TestSlowEachUsesAllSlotsAndSurvivesATracker(t *testing.T) {
	t.Parallel()
	c, files := startSmallCluster(t, 3), map[string]string{"a": "1", "b": "2", "c": "3"}
	c.writeInputs(files)
	check(t, os.Mkdir(c.path("begun"), 0o755))
	run := c.start(eachArgs(fmt.Sprintf(`cat {in} >> {out}; touch '%s'/"$(basename {in})"; %s`, c.path("begun"), c.untilOpen()))...)
	waitUntil(t, "all three files run at once", func() bool { return len(c.list("begun")) == 3 })
	run.waitStderr("of 3: 0 done, 0 kept, 0 skipped")
	c.kill(c.trackers()[0].Name)
	run.waitStderr("lost")
	c.write("open", "")
	got := run.wait()
	checkContains(t, got.stderr, "SUCCEEDED", "3: 3 done, 0 kept, 0 skipped")
	c.checkOutputs("out", files)
}
