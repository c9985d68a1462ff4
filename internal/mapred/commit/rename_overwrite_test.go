package commit

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"syscall"
	"testing"

	"github.com/mrmini/mrmini/internal/mapred/storage/memfs"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// The two outputs have the same names and sizes, so only a label tells them apart.
var (
	oldOutput = map[string]string{"_SUCCESS": "", "part-00000": "old", "_mrmini_fingerprint": "before"}
	newOutput = map[string]string{"_SUCCESS": "", "part-00000": "new", "_mrmini_fingerprint": "after!"}
)

type overwriting struct {
	Committer
	files   *memfs.FS
	winners []*pb.Attempt
}

func stageOverwrite(t *testing.T, canExchange bool, names ...string) overwriting {
	files := memfs.New()
	files.NoExchange = !canExchange
	for name, content := range oldOutput {
		files.WriteFile("/data/out/"+name, []byte(content))
	}
	job := newJob("/data/out")
	job.Spec.Settings = map[string][]byte{"mrmini.output.overwrite": []byte("true")}
	job.Spec.Fingerprint = []byte("after!")
	committer := ByRename(files, job)
	must(t, committer.Prepare(t.Context()))
	winner := &pb.Attempt{Id: "r0", Result: &pb.Result{}}
	for n, name := range append([]string{"part-00000"}, names...) {
		created, err := committer.Create(t.Context(), winner.Id, n, name)
		must(t, err)
		_, err = io.WriteString(created[0], "new")
		must(t, err)
		staged, err := created[0].Finish()
		must(t, err)
		winner.Result.Files = append(winner.Result.Files, staged)
	}
	return overwriting{committer, files, []*pb.Attempt{winner}}
}

func (o overwriting) has(dir string, want map[string]string) bool {
	got := filesUnder(o.files, dir)
	delete(got, "_mrmini_job_1_0001")
	delete(got, ".mrmini-manifest")
	return maps.Equal(got, want)
}

func (o overwriting) checkAlone(t *testing.T, want map[string]string) {
	t.Helper()
	all := filesUnder(o.files, "/data")
	if !o.has("/data/out", want) || len(all) != len(filesUnder(o.files, "/data/out")) {
		t.Fatalf("got %q, want nothing but the output %q", all, want)
	}
}

func TestOverwriteSurvivesTwoCrashesAtAnySteps(t *testing.T) {
	for _, canExchange := range []bool{true, false} {
		for first, crashedFirst := 0, true; crashedFirst; first++ {
			for second, crashedAgain := 0, true; crashedAgain; second++ {
				o := stageOverwrite(t, canExchange)
				crashedFirst = o.finish(t, first) != nil
				crashedAgain = o.finish(t, second) != nil
				if err := o.finish(t, 1000); err != nil {
					t.Fatalf("exchange %v, after crashes at steps %d and %d: %v", canExchange, first, second, err)
				}
				o.checkAlone(t, newOutput)
			}
		}
	}
}

// finish publishes and cleans up, but crashes after some steps. It checks each state
// on the way: the old output lasts until the new one is there, and never comes back.
func (o overwriting) finish(t *testing.T, steps int) error {
	wasNew := o.has("/data/out", newOutput)
	oldIsSafe := func() bool {
		return o.has("/data/out", oldOutput) ||
			o.files.NoExchange && o.has("/data/out", nil) && o.has("/data/.mrmini-job_1_0001/replaced", oldOutput)
	}
	o.files.Hook = func(step memfs.Step) error {
		if step.After { // Before a change, all is as after the last.
			isNew := o.has("/data/out", newOutput)
			if !isNew && (wasNew || !oldIsSafe()) {
				t.Fatalf("at %+v there is %q", step, filesUnder(o.files, "/data"))
			}
			wasNew = isNew
		}
		if steps--; steps < 0 {
			return errors.New("crash")
		}
		return nil
	}
	if err := o.Publish(t.Context(), o.winners); err != nil {
		return err
	}
	return o.CleanUp(t.Context())
}

func TestFailedOverwriteLeavesTheOldOutput(t *testing.T) {
	for _, canExchange := range []bool{true, false} {
		for failAt, steps := 1, 1; steps >= failAt-1; failAt++ {
			o := stageOverwrite(t, canExchange)
			steps = 0
			o.files.Hook = func(memfs.Step) error {
				if steps++; steps == failAt {
					return syscall.EIO
				}
				return nil
			}
			want := oldOutput
			if err := o.Publish(t.Context(), o.winners); err == nil || errors.Is(err, ErrNotSynced) {
				want = newOutput
			}
			o.files.Hook = nil
			must(t, o.CleanUp(t.Context()))
			o.checkAlone(t, want)
		}
	}
}

func TestOldOutputNeverPassesForTheNew(t *testing.T) {
	o := stageOverwrite(t, true)
	must(t, o.files.RemoveAll(t.Context(), "/data/.mrmini-job_1_0001"))
	if err := o.Publish(t.Context(), o.winners); !errors.Is(err, ErrStagingGone) {
		t.Errorf("got %v, want %v", err, ErrStagingGone)
	}
}

func TestOverwriteSparesWhatIsNoLongerAnOutput(t *testing.T) {
	o := stageOverwrite(t, true)
	must(t, o.files.RemoveAll(t.Context(), "/data/out"))
	o.files.WriteFile("/data/out/thesis", []byte("mine"))
	if err := o.Publish(t.Context(), o.winners); !errors.Is(err, ErrNotReplaceable) {
		t.Errorf("got %v, want %v", err, ErrNotReplaceable)
	}
	must(t, o.CleanUp(t.Context()))
	o.checkAlone(t, map[string]string{"thesis": "mine"})
}

func TestPublishingIsLinearInDirectories(t *testing.T) {
	const dirs = 1000
	var names []string
	for i := range dirs {
		names = append(names, fmt.Sprintf("day=%d/part-00000", i))
	}
	o := stageOverwrite(t, true, names...)
	calls := 0
	o.files.Hook = func(step memfs.Step) error {
		if step.After {
			calls++
		}
		return nil
	}
	must(t, o.Publish(t.Context(), o.winners))
	published := strings.Count(strings.Join(o.files.Paths(), "\n"), "/data/out/day=") / 2 // a directory and its file
	if published != dirs || calls > 3*dirs+30 {
		t.Errorf("published %d of %d directories with %d changes; want a mkdir, a rename and a sync for each",
			published, dirs, calls)
	}
}
