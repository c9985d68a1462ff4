package engine

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// mapFunc is a Program that only maps.
type mapFunc func(t *Task, in *Records, out *Output) error

func (mapFunc) Traits() Traits                                { return Traits{} }
func (f mapFunc) Map(t *Task, in *Records, out *Output) error { return f(t, in, out) }
func (mapFunc) Reduce(*Task, *Groups, *Output) error          { return errors.ErrUnsupported }
func (mapFunc) AppendLine(_ *Task, line, _, _ []byte) []byte  { return line }

func copyLines(_ *Task, in *Records, out *Output) error {
	for in.NextFile() {
		for in.Next() {
			if _, err := fmt.Fprintf(out, "%s\n", in.Record()); err != nil {
				return err
			}
		}
	}
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ignoreReport(*pb.Report) error { return nil }

func testGauge(t *testing.T) *gauge {
	t.Helper()
	g, file, err := newGauge()
	check(t, err)
	file.Close()
	return g
}

// newMap returns the runner of a map-only task over files with the given contents.
func newMap(t *testing.T, program mapFunc, settings config.Settings, contents ...string) *runner {
	t.Helper()
	split, dir := &pb.Split{}, t.TempDir()
	for i, content := range contents {
		path := filepath.Join(dir, fmt.Sprint("file", i))
		check(t, os.WriteFile(path, []byte(content), 0o644))
		info, err := os.Stat(path)
		check(t, err)
		split.Ranges = append(split.Ranges, &pb.FileRange{
			Path: []byte(path), Length: info.Size(), FileSize: info.Size(), FileModifiedNs: info.ModTime().UnixNano(),
		})
	}
	job := &pb.Job{Spec: &pb.JobSpec{Settings: settings.Bytes()}, Maps: 8, Staging: []byte(t.TempDir())}
	request := &pb.Request{Access: &pb.Access{}, Kind: &pb.Request_Assignment{Assignment: &pb.Assignment{
		Launch:  &pb.Launch{Attempt: "attempt_1_0001_m_000007_0", Job: job, Split: split},
		Tracker: "tracker-1", ScratchDirs: [][]byte{[]byte(t.TempDir())},
	}}}
	r, err := newRunner(program, request, newReporter(testGauge(t), ignoreReport), &connections{})
	check(t, err)
	return r
}

// runMap returns the result, and the staged files by name.
func runMap(t *testing.T, r *runner, omit ...int64) (*pb.Result, map[string]string) {
	t.Helper()
	result := r.run(t.Context(), &pb.Pass{Omit: omit}).Result
	files := map[string]string{}
	for n, file := range result.Files {
		content, err := os.ReadFile(fmt.Sprintf("%s/%s.%d", r.launch.Job.Staging, r.launch.Attempt, n))
		check(t, err)
		if files[string(file.Name)] = string(content); int64(len(content)) != file.Size {
			t.Errorf("%s has %d bytes, and is reported with %d", file.Name, len(content), file.Size)
		}
	}
	return result, files
}

func TestPartsAreCompressedAndLazyAsAsked(t *testing.T) {
	for codec, c := range map[string]struct {
		name string
		open func(io.Reader) (io.Reader, error)
	}{
		"none":    {"part-00007", func(r io.Reader) (io.Reader, error) { return r, nil }},
		"gzip":    {"part-00007.gz", func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }},
		"deflate": {"part-00007.deflate", func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) }},
		"zstd":    {"part-00007.zst", func(r io.Reader) (io.Reader, error) { return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) }},
	} {
		for _, text := range []string{"", "a\nb\n"} {
			for _, lazy := range []bool{false, true} {
				settings := config.Settings{config.OutputCodec.Name: codec, config.LazyOutput.Name: fmt.Sprint(lazy)}
				result, files := runMap(t, newMap(t, copyLines, settings, text))
				part, made := files[c.name]
				if want := text != "" || !lazy; made != want || result.State != pb.State_SUCCEEDED {
					t.Errorf("%s, lazy %v, %q: got %v, want a part: %v", codec, lazy, text, result, want)
				} else if made {
					reader, err := c.open(strings.NewReader(part))
					check(t, err)
					if got, err := io.ReadAll(reader); err != nil || string(got) != text {
						t.Errorf("%s: the part holds %q, %v; want %q", codec, got, err, text)
					}
				}
			}
		}
	}
}

func TestOmittedRecordsAreAsIfAbsent(t *testing.T) {
	firstOfEachFile := func(_ *Task, in *Records, out *Output) error {
		for in.NextFile() {
			fmt.Fprintf(out, "%s:", filepath.Base(in.File().Name))
			if in.Next() {
				fmt.Fprintf(out, "%s@%d ", in.Record(), in.Offset())
			}
		}
		return nil
	}
	_, files := runMap(t, newMap(t, firstOfEachFile, nil, "0\n1\n2\n", "3\n4\n", "5\n6\n"), 1, 3, 4, 5)
	if got, want := files["part-00007"], "file0:0@0 file2:6@2 "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestResultsCarryWhatTheCallLeft(t *testing.T) {
	result, files := runMap(t, newMap(t, func(task *Task, in *Records, out *Output) error {
		dir, err := task.TempDir()
		check(t, err)
		check(t, os.WriteFile(filepath.Join(dir, "x"), []byte("aside"), 0o644))
		task.Publish("sub/side", filepath.Join(dir, "x"))
		task.Warn("mind \xff")
		task.Warn("mind \xff")
		return errors.Join(task.Count("g\xff", "n", 2), task.Count("g\xff", "n", 3), copyLines(task, in, out))
	}, nil, "a\n", "bc\n"))
	if files["sub/side"] != "aside" || files["part-00007"] != "a\nbc\n" {
		t.Errorf("staged %q", files)
	}
	if user := result.Counters.User; len(user) != 1 || user[0].Group != `g\xff` || user[0].Value != 5 || len(result.Notices) != 1 || result.Notices[0].Text != `mind \xff` {
		t.Errorf("counted %v and warned %q", user, result.Notices)
	}
	for counter, want := range map[pb.StandardCounter]int64{
		pb.StandardCounter_MAP_INPUT_RECORDS: 2, pb.StandardCounter_MAP_INPUT_BYTES: 5,
		pb.StandardCounter_FILE_BYTES_READ: 5, pb.StandardCounter_FILE_BYTES_WRITTEN: 10,
	} {
		if got := result.Counters.Get(counter); got != want {
			t.Errorf("%v is %d, want %d", counter, got, want)
		}
	}
}

func TestFailuresAreClassed(t *testing.T) {
	fail := func(err error) mapFunc { return func(*Task, *Records, *Output) error { return err } }
	blameTheUser := func(t *Task, in *Records, out *Output) error {
		return errors.Join(copyLines(t, in, out), &UserError{Err: errors.New("short input"), FromRecord: true})
	}
	changed := newMap(t, blameTheUser, nil, "a\n")
	check(t, os.WriteFile(string(changed.launch.Split.Ranges[0].Path), bytes.Repeat([]byte("b\n"), 2), 0o644))
	unstaged := newMap(t, copyLines, nil, "a\n")
	check(t, os.Remove(string(unstaged.launch.Job.Staging)))
	for _, c := range []struct {
		runner *runner
		state  pb.State
		scope  pb.Failure_Scope
		text   string
	}{
		{newMap(t, fail(&UserError{Err: errors.New("mine\x1b")}), nil), pb.State_FAILED, pb.Failure_ATTEMPT, `mine\x1b`},
		{newMap(t, fail(errors.New("disk full")), nil), pb.State_LOST, pb.Failure_ATTEMPT, "disk full"},
		{newMap(t, blameTheUser, config.Settings{config.RecordLimit.Name: "2"}, "long\n"), pb.State_FAILED, pb.Failure_TASK, "file0"},
		{changed, pb.State_FAILED, pb.Failure_JOB, "changed"},
		{unstaged, pb.State_LOST, pb.Failure_ATTEMPT, "no such file or directory"},
	} {
		got, _ := runMap(t, c.runner)
		if got.State != c.state || got.Failure.Scope != c.scope || !strings.Contains(got.Failure.Message, c.text) || got.Files != nil {
			t.Errorf("got %v, want %v, %v and %q", got, c.state, c.scope, c.text)
		}
	}
}
