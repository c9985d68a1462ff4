package jobspec

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// scriptJob returns a good job, in a new working directory.
func scriptJob(t *testing.T) Job {
	t.Chdir(t.TempDir())
	write(t, "in/a", "a\n")
	write(t, "words", "one\n")
	return Job{
		Inputs: []string{"in"}, Output: "out", Script: &pb.Script{Mapper: ShellCommand("cat")},
		Files: []File{{Path: "words"}}, Settings: config.Settings{},
	}
}

func prepare(t *testing.T, job Job, defaults config.Settings) *Submission {
	t.Helper()
	s, err := Prepare(t.Context(), job, &pb.Access{}, defaults)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func grow(t *testing.T, path string, size int64) {
	t.Helper()
	if err := os.Truncate(path, size); err != nil {
		t.Fatal(err)
	}
}

func TestPrepareClassifiesRefusals(t *testing.T) {
	for name, test := range map[string]struct {
		spoil func(*Job)
		want  error
	}{
		"missing input":     {func(j *Job) { j.Inputs = []string{"none"} }, client.ErrNotFound},
		"empty glob":        {func(j *Job) { j.Inputs = []string{"in/*.gz"} }, client.ErrNotFound},
		"missing file":      {func(j *Job) { j.Files = []File{{Path: "none"}} }, client.ErrNotFound},
		"output exists":     {func(j *Job) { j.Output = "words" }, client.ErrOutputExists},
		"output in a file":  {func(j *Job) { j.Output = "words/a/out" }, client.ErrInvalid},
		"no hdfsmini":       {func(j *Job) { j.Output = "hdfs:///out" }, client.ErrInvalid},
		"two files, a name": {func(j *Job) { j.Files = append(j.Files, File{Path: "in/a", Name: "words"}) }, client.ErrInvalid},
	} {
		t.Run(name, func(t *testing.T) {
			job := scriptJob(t)
			test.spoil(&job)
			if _, err := Prepare(t.Context(), job, &pb.Access{}, nil); !errors.Is(err, test.want) {
				t.Errorf("got %v, want the class %q", err, test.want)
			}
		})
	}
}

func TestOnlyStreamingRunsWithoutASetting(t *testing.T) {
	for want, settings := range map[string]config.Settings{
		"-D mapred.output.key.comparator.class=key-field": {"mapred.text.key.comparator.options": "-k1,1nr"},
		"-D mapred.partitioner.class=key-field":           {"num.key.fields.for.partition": "1"},
		"-D mapreduce.map.env.NAME=value":                 {"mapreduce.map.env": "L=a,b"},
		`"huge" does not fit`:                             {"huge": strings.Repeat("x", 128<<10)},
	} {
		job := scriptJob(t)
		job.Settings = settings
		_, err := Prepare(t.Context(), job, &pb.Access{}, nil)
		if !errors.Is(err, client.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
		job.Script.HadoopLines = true
		if got := strings.Join(prepare(t, job, nil).Warnings, "\n"); !strings.Contains(got, want) {
			t.Errorf("streaming got the warnings %q, want %q", got, want)
		}
	}
}

func TestSpellingsOfAnOutputAreOne(t *testing.T) {
	job := scriptJob(t)
	if err := os.Symlink("in", "link"); err != nil {
		t.Fatal(err)
	}
	here, _ := os.Getwd()
	here, _ = filepath.EvalSymlinks(here)
	for _, job.Output = range []string{"in/new/out", "link/new/out/", here + "/./link/new//out"} {
		if got, want := string(prepare(t, job, nil).Spec.Output), here+"/in/new/out"; got != want {
			t.Errorf("%s became %s, want %s", job.Output, got, want)
		}
	}
}

func TestDefaultReducers(t *testing.T) {
	job := scriptJob(t)
	grow(t, "in/a", 768<<20)
	cat := ShellCommand("cat")
	for _, test := range []struct {
		script   *pb.Script
		defaults config.Settings
		want     string
	}{
		{&pb.Script{Mapper: cat}, nil, "3"},
		{&pb.Script{Mapper: cat, Reducer: cat}, nil, "1"},
		{&pb.Script{Mapper: cat, HadoopLines: true}, nil, "1"},
		{&pb.Script{Reducer: cat}, config.Settings{config.Reducers.Name: "7"}, "7"},
	} {
		job.Script = test.script
		if got := string(prepare(t, job, test.defaults).Spec.Settings[config.Reducers.Name]); got != test.want {
			t.Errorf("%v with %v gets %s reducers, want %s", test.script, test.defaults, got, test.want)
		}
	}
}

// replaceUnseen puts another file of the same size and time in a file's place.
func replaceUnseen(t *testing.T, path string) {
	t.Helper()
	old, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	write(t, "new", strings.Repeat("?", int(old.Size())))
	if err := errors.Join(os.Chtimes("new", old.ModTime(), old.ModTime()), os.Rename("new", path)); err != nil {
		t.Fatal(err)
	}
}

func TestFingerprintNamesWhatChanged(t *testing.T) {
	// Each case makes a change, and returns how it should be named.
	for name, change := range map[string]func(t *testing.T, job *Job, here string) []string{
		"nothing that matters": func(t *testing.T, job *Job, _ string) []string {
			job.Settings[config.Priority.Name], job.Settings[config.Resume.Name] = "HIGH", "true"
			write(t, "words", "one\n")
			write(t, "tool.log", "written by the job")
			return []string{}
		},
		"name and output": func(_ *testing.T, job *Job, _ string) []string {
			job.Name, job.Output = "renamed", "elsewhere"
			return []string{"the job's name has changed", "the output's path has changed"}
		},
		"data that a command names": func(t *testing.T, _ *Job, here string) []string {
			write(t, "stop", "the")
			return []string{"the file " + here + "/stop is new"}
		},
		"input": func(t *testing.T, _ *Job, here string) []string {
			write(t, "in/b", "")
			grow(t, "in/a", 9)
			return []string{"the input " + here + "/in/a has changed", "the input " + here + "/in/b is new"}
		},
		"input replaced by one of the same size and time": func(t *testing.T, _ *Job, here string) []string {
			replaceUnseen(t, "in/a")
			return []string{"the input " + here + "/in/a has changed"}
		},
		"script replaced by one of the same size and time": func(t *testing.T, _ *Job, here string) []string {
			replaceUnseen(t, "tool.py")
			return []string{"the program " + here + "/tool.py has changed"}
		},
		"input named twice": func(_ *testing.T, job *Job, here string) []string {
			job.Inputs = append(job.Inputs, "in/a")
			return []string{"reading 2 of the input " + here + "/in/a is new", "the list of inputs has changed"}
		},
		"shipped file": func(t *testing.T, _ *Job, _ string) []string {
			write(t, "words", "two\n")
			return []string{"the shipped file words has changed"}
		},
		"script that is not shipped": func(t *testing.T, _ *Job, here string) []string {
			write(t, "tool.py", "print()")
			return []string{"the program " + here + "/tool.py has changed"}
		},
		"scripts without a suffix": func(t *testing.T, _ *Job, here string) []string {
			write(t, "fields", "{print}")
			write(t, "tidy", "print()")
			return []string{"the program " + here + "/fields has changed", "the program " + here + "/tidy has changed"}
		},
		"commands": func(_ *testing.T, job *Job, _ string) []string {
			job.Script = &pb.Script{Mapper: ShellCommand("cat -n"), Combiner: job.Script.Reducer}
			return []string{"the combiner is new", "the mapper has changed", "the reducer is gone"}
		},
		"setting and variable": func(_ *testing.T, job *Job, _ string) []string {
			job.Settings["colour"], job.Env = "red", []string{"SIZE=1"}
			return []string{"the setting colour is new", "the variable SIZE is new"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			job := scriptJob(t)
			here, _ := os.Getwd()
			write(t, "tool.py", "")
			write(t, "fields", "")
			write(t, "tidy", "")
			job.Script.Reducer = ShellCommand(strings.ReplaceAll(
				"python3 'HERE/tool.py' '--stop=HERE/stop' | awk -v n=1 -f 'HERE/fields' | python3 -u 'HERE/tidy' 2>>'HERE/tool.log'", "HERE", here))
			before := prepare(t, job, nil).ToResume()
			want := change(t, &job, here)
			if got := prepare(t, job, nil).ToResume().ChangesSince(before); fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
