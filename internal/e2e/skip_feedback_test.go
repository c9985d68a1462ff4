package e2e

import (
	"bytes"
	"compress/gzip"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// crashOnBad fails on "bad" and "!" until the file $REPAIRED exists. It prints its input in lower
// case, so that headers in capitals do not become the output's, which could have only one.
const crashOnBad = `cat >seen; { test -e "$REPAIRED" || ! grep -aq "bad\|!" seen; } && LC_ALL=C tr A-Z a-z <seen`

var (
	nextInput   = regexp.MustCompile(`give (\S+) as --input|this input: --input '(.+)'`)
	nextCommand = regexp.MustCompile(`just what was skipped:\n +(.+)`)
)

// skipThenRepair runs a job on "in", and returns its summary and its command without the paths.
func (s *sandbox) skipThenRepair(command ...string) (summary string, again []string) {
	s.t.Helper()
	again = slices.Concat(command[:1], []string{
		"--mapper", crashOnBad, "--cmdenv", "REPAIRED=" + s.path("repaired"), "-D", "mapreduce.job.reduces=0",
		"-D", "mapred.skip.map.max.skip.records=1",
	}, command[1:])
	if command[0] == "streaming" {
		again[2] = "sh " + s.write("mapper.sh", crashOnBad)
	}
	summary = s.expect(0, slices.Concat(again, []string{"--input", "in", "--output", "out"})...).stderr
	s.write("repaired", "")
	return summary, again
}

// runPrinted runs the command that a summary gives.
func (s *sandbox) runPrinted(summary string) outcome {
	s.t.Helper()
	command := nextCommand.FindStringSubmatch(summary)
	if command == nil {
		s.t.Fatalf("the summary has no command:\n%s", summary)
	}
	return s.launch(s.command("bash", "-c", command[1])).wait()
}

func TestSkippedRecordsCanBeFedBack(t *testing.T) {
	t.Parallel()
	var gzipped bytes.Buffer
	packer := gzip.NewWriter(&gzipped)
	_, _ = packer.Write([]byte("id,n\n1,1\n2,bad\n"))
	check(t, packer.Close())
	good, long := strings.Repeat("good\n", 7000), strings.Repeat("x", 40_000)

	type files = map[string]string
	for name, c := range map[string]struct {
		command string
		input   files
		// want is what the mapper gets from the files that were saved.
		saved, want string
	}{
		"lines":        {"run", files{"a": "a\nbad 1\r\r\nb\nbad 2"}, "records", "bad 1\r\nbad 2\n"},
		"lone CR":      {"run", files{"a": "a\nbad\r" + long + "\n"}, "records", "bad\r" + long + "\n"},
		"binary":       {"run", files{"a": "a\x00\nbad\x00\r\n"}, "records", "bad\x00\r\n"},
		"late NUL":     {"run --encoding latin1", files{"a": good + "bad\x00\n"}, "records", "bad\x00\n"},
		"like a mark":  {"run", files{"a": "a\n\ufeffbad\n\xff\xfebad\n"}, "records", "\ufeffbad\n\xff\xfebad\n"},
		"like sep=":    {"run --format csv --header none", files{"a": "1\nsep=!\n"}, "records", "sep=!\n"},
		"like gzip":    {"run", files{"a": "a\n\x1f\x8bbad\n"}, "records", "\x1f\x8bbad\n"},
		"encoding":     {"run --encoding windows-1252", files{"a": "a\nbad caf\xe9\n"}, "records", "bad café\n"},
		"UTF-16":       {"run", files{"a": "\xff\xfea\x00\n\x00b\x00a\x00d\x00\xe9\x00\n\x00"}, "records", "badé\n"},
		"skip lines":   {"run --skip-lines 2", files{"a": "t\nu\na\nbad\n"}, "records", "bad\n"},
		"recursive":    {"run --recursive", files{"x/a": "a\nbad 1\n", "y/a": "bad 2\nb\n"}, "records", "bad 1\nbad 2\n"},
		"named as CSV": {"run", files{"a.csv": "1,1\n2,\"bad\r\ncell\"\n3,3\n"}, "records", "2,\"bad\r\ncell\"\n"},
		"record lines": {"run --record-lines 2", files{"a": "a\nb\nbad\r\r\n\nc\nd\n"}, "records", "bad\r\n\n"},
		"record delimiter": {
			"run --skip-lines 1 -D textinputformat.record.delimiter=;;", files{"a": "t;;a;;bad\n1;;b;;bad 2;"},
			"records", "bad\n1\nbad 2\n",
		},
		"CSV": {
			"run --format csv", files{"a": "id,n\r\n1,1\r\n2,\"bad\r\ncell\"\r\n", "b": "id,n\n3,3\n4,bad\n"},
			"records", "id,n\n2,\"bad\r\ncell\"\n4,bad\n",
		},
		"misfits":        {"run --format csv", files{"a": "id,n\n1,1\n2,2\nbad\n"}, "records", "id,n\nbad\n"},
		"dropped header": {"run --format csv --header drop", files{"a": "id,n\n1,1\n2,2\nbad,,3\n"}, "records", "bad,,3\n"},
		"no header":      {"run --format csv --header none", files{"a": "1,1\n2,bad\n"}, "records", "2,bad\n"},
		"escape": {
			`run --format csv --delimiter ; --escape \`, files{"a": "id;n\n1;1\n2;bad\\\n\\\"\n"}, "records", "id;n\n2;bad\\\n\\\"\n",
		},
		"sep line": {
			"run --format csv --skip-lines 1 --encoding latin1", files{"a": "title\nsep=;\nid;\xe9\n1;1\n2;\"bad\ncell\"\n"},
			"records", "id;é\n2;\"bad\ncell\"\n",
		},
		"TSV":        {"run --format tsv", files{"a": "id\tn\n1\t1\n2\t\"bad\n"}, "records", "id\tn\n2\t\"bad\n"},
		"compressed": {"run --format auto", files{"a.csv.gz": gzipped.String()}, "records.csv", "id,n\n2,bad\n"},
		"several headers": {
			"run --format csv", files{"a": "A,B\n1,1\n2,bad\n", "b": "C,D\n3,3\n4,bad\n", "c": "A,B\n5,5\n6,bad\n"},
			"records records-2", "a,b\n2,bad\n6,bad\nc,d\n4,bad\n",
		},
		"several formats": {
			"run --format auto", files{"a.tsv": "k\tv\n1\t1\n2\tbad\n", "b.jsonl": "{}\nbad\n"},
			"records records.tsv", "bad\nk\tv\n2\tbad\n",
		},
		"whole files": {"run --format file", files{"a": "a\n", "it's [b]": "bad\nfile\n", "c": "c\n"}, "files", "bad\nfile\n"},
		"streaming":   {"streaming", files{"a": "a\t1\nbad\t2\n"}, "records", "bad\t2\n"},
		"key-value":   {"streaming -inputformat KeyValueTextInputFormat", files{"a": "a\t1\nb\tbad\n"}, "records", "b\tbad\n"},
		"n-line": {
			"run -D mrmini.input.format=n-line -D mapred.line.input.format.linespermap=2 --skip-lines 1",
			files{"a": "t\na\nbad 1\nb\nbad 2\n"}, "records", "bad 1\nbad 2\n",
		},
		"streaming several": {
			"streaming -D mrmini.input.records=tsv", files{"a": "K\tV\na\t1\nb\tbad\n", "b": "X\tY\nc\t1\nd\tbad\n"},
			"records records-2", "k\tv\nb\tbad\nx\ty\nd\tbad\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			for name, content := range c.input {
				s.write("in/"+name, content)
			}
			summary, again := s.skipThenRepair(strings.Fields(c.command)...)
			checkText(t, "the saved files", strings.Join(s.list("out/_skipped"), " "), c.saved+" report.jsonl")
			var second outcome
			if input := nextInput.FindStringSubmatch(summary); input != nil {
				second = s.try(append(again, "--input", input[1]+input[2], "--output", "out-repaired")...)
			} else {
				second = s.runPrinted(summary)
			}
			if second.code != 0 || strings.Contains(second.stderr, "warning") {
				t.Fatalf("the repaired job: %v", second)
			}
			checkText(t, "what the repaired job got", s.output("out-repaired"), c.want)
		})
	}
}

func TestSkippedParquetRowCanBeFedBack(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	args := []string{"run", "--reducers", "0", "--columns", "id", "--skip-bad-records", "1"}
	s.run(append(args, "--mapper", "sed /:7}/q3", "--input", moduleRoot+eventsFile, "--output", "out")...)
	got := s.run(append(args, "--mapper", "cat", "--input", "out/_skipped/records", "--output", "-")...)
	checkText(t, "what the repaired job got", got, "{\"id\":7}\n")
}

func TestPrintedCommandKeepsFlagsAndReplacesPaths(t *testing.T) {
	t.Parallel()
	embeddedAndOnCluster(t, func(s *sandbox) {
		const output, odd = "it's [$(out)]\x1b", "`touch ran` \\ '\n\x1b"
		s.write("list", s.write("a", "a\nbad\n")+"\x00"+s.write("b.gz", "\x1f\x8b\x08\x00")+"\x00")
		first := s.expect(0, "run", "--mapper", crashOnBad, "--reducers=0",
			"--cmdenv", "REPAIRED="+s.path("repaired"), "--name", odd, "--quiet", "--stateless=false", "--if-changed",
			"--skip-bad-records", "1", "--skip-bad-files", "1", "--inputs-from", "list", "--null", "--output", output)
		s.write("repaired", "")
		s.write("b.gz", "mended\n")
		second := s.runPrinted(first.stderr)
		if second.code != 0 || s.exists("ran") || strings.Contains(first.stderr, "\x1b") || strings.Contains(first.stderr, "--if-changed") {
			s.t.Fatalf("after the summary\n%s\nthe repaired job: %v", first.stderr, second)
		}
		checkText(s.t, "what the repaired job got", s.output(output+"-repaired"), "mended\nbad\n")
	})
}
