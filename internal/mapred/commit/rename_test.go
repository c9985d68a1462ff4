package commit

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"strings"
	"syscall"
	"testing"

	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/storage/memfs"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

var wholeOutput = map[string]string{
	"_SUCCESS": "", "part-00000": "first part", "part-00001": "second", "side/notes": "a side file", "_skipped/records": "bad 1\nbad 2\n",
	"_skipped/records.csv": "a,b\n1,2\n3,4\n", "_skipped/records-2.csv": "c\n5\n",
}

// attemptsDir is spelled out, because compiled jobs depend on the layout.
const attemptsDir = "/data/.mrmini-job_1_0001/attempts"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newJob(output string) *pb.Job {
	job := id.Job{Stamp: 1, Number: 1}
	return &pb.Job{Id: job.String(), Spec: &pb.JobSpec{Output: []byte(output)}, Staging: []byte(StagingDir(job, output))}
}

// stagedJob returns a job whose attempts, one of them a loser, have written
// their files.
func stagedJob(t *testing.T) (Committer, *memfs.FS, []*pb.Attempt) {
	files := memfs.New()
	committer := ByRename(files, newJob("/data/out"))
	must(t, committer.Prepare(t.Context()))
	return committer, files, stageWholeOutput(t, committer)
}

// stage writes an attempt's files.
func stage(t *testing.T, committer Committer, attempt string, namesAndContents ...string) *pb.Attempt {
	t.Helper()
	a := &pb.Attempt{Id: attempt, Result: &pb.Result{}}
	for i := 0; i < len(namesAndContents); i += 2 {
		created, err := committer.Create(t.Context(), attempt, i/2, namesAndContents[i])
		must(t, err)
		_, err = io.WriteString(created[0], namesAndContents[i+1])
		must(t, err)
		staged, err := created[0].Finish()
		must(t, err)
		a.Result.Files = append(a.Result.Files, staged)
	}
	return a
}

// stageWholeOutput returns the winners, and stages a loser too.
func stageWholeOutput(t *testing.T, committer Committer) []*pb.Attempt {
	t.Helper()
	stage(t, committer, "loser", "part-00000", "wrong part")
	const rows = "_skipped/records.csv"
	headed := stage(t, committer, "r2", rows, "1,2\n", rows, "5\n", rows, "3,4\n")
	for i, header := range []string{"a,b\n", "c\n", "a,b\n"} {
		headed.Result.Files[i].Preamble = []byte(header)
	}
	return []*pb.Attempt{
		stage(t, committer, "m0", "_skipped/records", "bad 1\n", "side/notes", "a side file"),
		stage(t, committer, "r0", "part-00000", "first part", "_skipped/records", "bad 2\n"),
		stage(t, committer, "r1", "part-00001", "second"),
		headed,
	}
}

func filesUnder(files *memfs.FS, dir string) map[string]string {
	found := map[string]string{}
	for _, path := range files.Paths() {
		if name, ok := strings.CutPrefix(path, dir+"/"); ok && !strings.HasSuffix(path, "/") {
			content, _ := files.ReadFile(path)
			found[name] = string(content)
		}
	}
	return found
}

func TestCrashAtAnyStepEndsInOneWholeOutput(t *testing.T) {
	for crashAt, crashed := 0, true; crashed; crashAt++ {
		committer, files, winners := stagedJob(t)
		steps := 0
		files.Hook = func(step memfs.Step) error {
			if got := filesUnder(files, "/data/out"); len(got) > 0 && !maps.Equal(got, wholeOutput) {
				t.Fatalf("at %+v the output is %q", step, got)
			}
			if steps++; steps > crashAt {
				return errors.New("crash")
			}
			return nil
		}
		finish := func() error {
			if err := committer.Publish(t.Context(), winners); err != nil {
				return err
			}
			return committer.CleanUp(t.Context())
		}
		crashed = finish() != nil
		files.Hook = nil
		if err := finish(); err != nil {
			t.Fatalf("after a crash at step %d: %v", crashAt, err)
		}
		if got := filesUnder(files, "/data"); len(got) != len(wholeOutput) || !maps.Equal(filesUnder(files, "/data/out"), wholeOutput) {
			t.Fatalf("after a crash at step %d there is %q", crashAt, got)
		}
	}
}

func TestTamperingIsNeverPublished(t *testing.T) {
	for want, tamper := range map[string]func(Committer, *memfs.FS, []*pb.Attempt){
		"part-00001 was removed": func(_ Committer, files *memfs.FS, _ []*pb.Attempt) {
			_ = files.RemoveAll(t.Context(), attemptsDir+"/r1.0")
		},
		"part-00001 has 3 bytes": func(_ Committer, files *memfs.FS, _ []*pb.Attempt) {
			files.WriteFile(attemptsDir+"/r1.0", []byte("sec"))
		},
		"staging directory": func(c Committer, _ *memfs.FS, _ []*pb.Attempt) { _ = c.CleanUp(t.Context()) },
		"by something else": func(_ Committer, files *memfs.FS, _ []*pb.Attempt) { files.WriteFile("/data/out/theirs", nil) },
		"already has one":   func(_ Committer, _ *memfs.FS, w []*pb.Attempt) { w[2].Result.Files[0].Name = []byte("part-00000") },
	} {
		committer, files, winners := stagedJob(t)
		tamper(committer, files, winners)
		if err := committer.Publish(t.Context(), winners); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
		if _, published := filesUnder(files, "/data/out")["_SUCCESS"]; published {
			t.Errorf("%s: the output was published", want)
		}
	}
}

func TestOnePassingErrorNeverMisreportsTheOutput(t *testing.T) {
	for failAt, failed := 0, true; failed; failAt++ {
		committer, files, winners := stagedJob(t)
		steps := 0
		failed = false
		files.Hook = func(memfs.Step) error {
			if steps++; steps != failAt+1 {
				return nil
			}
			failed = true
			return syscall.EIO
		}
		err := committer.Publish(t.Context(), winners)
		saysPublished := err == nil || errors.Is(err, ErrNotSynced)
		if got := filesUnder(files, "/data/out"); saysPublished != maps.Equal(got, wholeOutput) {
			t.Errorf("an error at step %d gives %v, and the output %q", failAt, err, got)
		}
	}
}

func TestTwoSetsOfWinnersAreNeverMixed(t *testing.T) {
	committer, files, winners := stagedJob(t)
	files.Hook = func(step memfs.Step) error {
		if step.Path == attemptsDir+"/r1.0" {
			return errors.New("crash")
		}
		return nil
	}
	if committer.Publish(t.Context(), winners) == nil {
		t.Fatal("it did not crash")
	}
	files.Hook = nil
	// The loser's part has the size of the one that has been gathered.
	winners[1].Id, winners[1].Result.Files = "loser", winners[1].Result.Files[:1]
	err := committer.Publish(t.Context(), winners)
	if got := filesUnder(files, "/data/out"); err == nil || !strings.Contains(err.Error(), "backup") || len(got) > 0 {
		t.Errorf("got %v and the output %q, want a refusal that names the cause", err, got)
	}
}

func TestCheckNamesWhatIsMissing(t *testing.T) {
	for moved, want := range map[string]string{
		"/data":                    "/data was moved or removed",
		"/data/.mrmini-job_1_0001": "/data/.mrmini-job_1_0001 was moved or removed",
	} {
		committer, files, _ := stagedJob(t)
		must(t, committer.Check(t.Context()))
		must(t, files.Rename(t.Context(), moved, "/elsewhere"))
		if err := committer.Check(t.Context()); !errors.Is(err, ErrStagingGone) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDiscardRemovesWhatACrashLeftAndNoMore(t *testing.T) {
	for known := range 3 {
		committer, files, winners := stagedJob(t)
		want := filesUnder(files, attemptsDir)
		delete(want, "m0.0")
		delete(want, "m0.1")
		_, err := committer.Create(t.Context(), "m0", 2, "never finished")
		must(t, err)

		must(t, committer.Discard(t.Context(), "m0", winners[0].Result.Files[:known]))
		if got := filesUnder(files, attemptsDir); len(got) != 7 || !maps.Equal(got, want) {
			t.Errorf("with %d files known, got %q, want %q", known, got, want)
		}
	}
}

func TestCreateNeverMakesTheStagingDirectory(t *testing.T) {
	for _, output := range []string{"/data/out", "hdfs:///data/out"} {
		files := memfs.New()
		_, err := ByRename(files, newJob(output)).Create(t.Context(), "m0", 0, "part-00000")
		if !errors.Is(err, fs.ErrNotExist) || len(files.Paths()) > 0 {
			t.Errorf("%s: got %v and the paths %q, want no such file and none", output, err, files.Paths())
		}
	}
}
