package commit

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/memfs"
	"github.com/mrmini/mrmini/internal/testutil/s3test"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A job of "mrmini each" makes b anew, and keeps a, what was skipped of a, and sub/c.
var (
	beforeKeeping = map[string]string{
		"_SUCCESS": "", "a": "old a", "b": "old b", "sub/c": "old c", "sub/gone": "old", "_skipped/records": "of a\nof gone\n",
	}
	afterKeeping = map[string]string{
		"_SUCCESS": "", "a": "old a", "b": "new b", "sub/c": "old c", "_skipped/records": "of a\nof b\n",
	}
)

const firstMap = "attempt_1_0001_m_000000_0"

func eachJob(output string) *pb.Job {
	job := newJob(output)
	job.Spec.Settings, job.Spec.ProgramVersion = config.Settings{config.IfChanged.Name: "true"}.Bytes(), "new"
	return job
}

func keep(t *testing.T, files storage.FS, output, name string) *pb.Kept {
	old, err := Sight(t.Context(), files, output)
	must(t, err)
	file, digest := old.Files[name], sha256.Sum256([]byte(beforeKeeping[name]))
	return &pb.Kept{
		Source: &pb.Source{Path: []byte("/in/" + name), OutputName: []byte(name), ProgramVersion: "old"},
		Files: []*pb.KeptFile{{
			Name: []byte(name), Size: file.Size, ModifiedNs: file.Modified.UnixNano(),
			VersionTag: []byte(file.Version.Tag), Sha256: digest[:],
		}},
	}
}

// stageKeeping takes a job from beforeKeeping to the point where it can publish.
func stageKeeping(t *testing.T, committer Committer, files storage.FS, output string) (Committer, []*pb.Attempt) {
	kept := []*pb.Kept{keep(t, files, output, "a"), keep(t, files, output, "sub/c")}
	kept[0].Skipped = []*pb.Piece{{Name: []byte("_skipped/records"), Content: []byte("of a\n")}}
	must(t, committer.Prepare(t.Context()))
	winner := stage(t, committer, firstMap, "b", "new b", "_skipped/records", "of b\n")
	winner.Result.Files[1].Source = []byte("/in/b")
	splits := []*pb.Split{{Ranges: []*pb.FileRange{{Path: []byte("/in/b"), OutputName: []byte("b")}}}}
	return committer.With(splits, kept), []*pb.Attempt{winner}
}

func checkKeepingManifest(t *testing.T, files storage.FS, output string) {
	t.Helper()
	must(t, CheckIntact(t.Context(), files, output))
	manifest, err := ReadManifest(t.Context(), files, output)
	must(t, err)
	got := map[string]string{}
	for _, source := range manifest.Sources {
		got[string(source.Path)] = fmt.Sprintf("%s %s %q", source.OutputName, source.ProgramVersion, source.Skipped)
	}
	want := map[string]string{
		"/in/a": `a old [{"_skipped/records" "" "of a\n"}]`, "/in/b": `b new [{"_skipped/records" "" "of b\n"}]`,
		"/in/sub/c": "sub/c old []",
	}
	if !maps.Equal(got, want) {
		t.Fatalf("the sources are %q, want %q", got, want)
	}
}

// merging has no links, and moves kept files in the step that replaces a directory, as hdfsmini does.
type merging struct {
	storage.RenameFS
	files *memfs.FS
}

func (m merging) Merge(ctx context.Context, from, to, aside string, keep []string) error {
	hook := m.files.Hook
	if err := hook(memfs.Step{Op: "merge"}); err != nil {
		return err
	}
	m.files.Hook = nil
	var err error
	for _, name := range keep {
		err = errors.Join(err, m.Rename(ctx, storage.Join(to, name), storage.Join(from, name)))
	}
	err = errors.Join(err, m.Replace(ctx, from, to, aside))
	m.files.Hook = hook
	return errors.Join(err, hook(memfs.Step{Op: "merge", After: true}))
}

var waysToKeep = []string{"link", "link without exchange", "merge"}

func stageKeepingBy(t *testing.T, way string) overwriting {
	files := memfs.New()
	files.NoExchange = way == "link without exchange"
	for name, content := range beforeKeeping {
		files.WriteFile("/data/out/"+name, []byte(content))
	}
	var store storage.RenameFS = files
	if way == "merge" {
		store = merging{files, files}
	}
	committer, winners := stageKeeping(t, ByRename(store, eachJob("/data/out")), files, "/data/out")
	files.Hook = func(memfs.Step) error { return nil }
	return overwriting{committer, files, winners}
}

// verifyAndPublish verifies only while the output cannot be in place, as the JobTracker does.
func (o overwriting) verifyAndPublish(ctx context.Context) error {
	if o.Check(ctx) == nil {
		if err := o.Verify(ctx, o.winners, true); err != nil {
			return err
		}
	}
	return o.Publish(ctx, o.winners)
}

func TestKeptFilesSurviveACrashAtAnyStep(t *testing.T) {
	for _, way := range waysToKeep {
		for crashAt, steps := 0, 1; steps >= crashAt; crashAt++ {
			o := stageKeepingBy(t, way)
			steps = 0
			restarted := false
			o.files.Hook = func(step memfs.Step) error {
				isAside := o.files.NoExchange && o.has("/data/out", nil) && o.has("/data/.mrmini-job_1_0001/replaced", beforeKeeping)
				if !o.has("/data/out", beforeKeeping) && !o.has("/data/out", afterKeeping) && !isAside {
					t.Fatalf("%s: at %+v there is %q", way, step, filesUnder(o.files, "/data"))
				}
				if !restarted {
					if steps++; steps > crashAt {
						return errors.New("crash")
					}
				}
				return nil
			}
			if o.verifyAndPublish(t.Context()) == nil {
				_ = o.CleanUp(t.Context())
			}
			restarted = true
			if err := errors.Join(o.verifyAndPublish(t.Context()), o.CleanUp(t.Context())); err != nil {
				t.Fatalf("%s: after a crash at step %d: %v", way, crashAt, err)
			}
			o.checkAlone(t, afterKeeping)
			checkKeepingManifest(t, o.files, "/data/out")
		}
	}
}

func TestAKeptFileThatHasChangedIsNeverPublished(t *testing.T) {
	for _, way := range waysToKeep {
		for _, isRemoved := range []bool{false, true} {
			o, want := stageKeepingBy(t, way), maps.Clone(beforeKeeping)
			want["a"] = "OLD A"
			o.files.WriteFile("/data/out/a", []byte("OLD A"))
			if isRemoved {
				delete(want, "a")
				must(t, o.files.RemoveAll(t.Context(), "/data/out/a"))
			}
			if err := o.verifyAndPublish(t.Context()); err == nil || !strings.Contains(err.Error(), "a, which was to be kept") {
				t.Errorf("%s: got %v, want a refusal that names the file", way, err)
			}
			must(t, o.CleanUp(t.Context()))
			o.checkAlone(t, want)
		}
	}
}

func TestOnlyWrittenPartitionsAreReplaced(t *testing.T) {
	files, job := memfs.New(), newJob("/data/out")
	job.Spec.Settings = config.Settings{config.OverwritePartitions.Name: "true"}.Bytes()
	files.WriteFile("/data/out/_SUCCESS", nil)
	var kept []*pb.Kept
	for _, name := range []string{"day=1/part-00000", "day=1/part-00001", "day=10/part-00000"} {
		files.WriteFile("/data/out/"+name, []byte("old"))
		kept = append(kept, &pb.Kept{Files: keep(t, files, "/data/out", name).Files})
	}
	o := overwriting{Committer: ByRename(files, job).With(nil, kept), files: files}
	must(t, o.Prepare(t.Context()))
	o.winners = []*pb.Attempt{stage(t, o, firstMap, "day=1/part-00000", "new", "day=2/part-00000", "new")}
	must(t, errors.Join(o.verifyAndPublish(t.Context()), o.CleanUp(t.Context())))
	o.checkAlone(t, map[string]string{
		"_SUCCESS": "", "day=1/part-00000": "new", "day=2/part-00000": "new", "day=10/part-00000": "old",
	})
}

func TestKeptObjects(t *testing.T) {
	server := s3test.Start(t)
	s3test.Setenv(t, server.URL())
	stageOn := func(s onS3) (Committer, []*pb.Attempt) {
		s.putOutput(beforeKeeping)
		committer, err := For(s.store, eachJob(s.Path("out")))
		must(t, err)
		return stageKeeping(t, committer, s.store, s.Path("out"))
	}
	s := newOnS3(t, server.NewBucket(t))
	stride := 1
	if testing.Short() {
		stride = 5
	}
	for changes, wasStopped := 0, true; wasStopped; changes += stride {
		committer, winners := stageOn(s)
		first, stopped := leadFor(committer, changes)
		_ = first.Publish(t.Context(), winners)
		wasStopped = stopped.Load()
		got := s.output()
		_, isMarked := got[successMarker]
		if isMarked && !maps.Equal(got, beforeKeeping) && !maps.Equal(got, afterKeeping) || got["a"] != "old a" {
			t.Fatalf("after %d changes the output holds %q", changes, got)
		}
		must(t, errors.Join(committer.Publish(t.Context(), winners), committer.CleanUp(t.Context())))
		s.checkOnly(afterKeeping)
		checkKeepingManifest(t, s.store, s.Path("out"))
		s.empty()
	}

	committer, winners := stageOn(s)
	changed := maps.Clone(beforeKeeping)
	changed["a"] = "OLD A"
	s.Put("out/a", "OLD A")
	s.failsWith(committer.Publish(t.Context(), winners), "a, which was to be kept")
	must(t, committer.CleanUp(t.Context()))
	s.checkOnly(changed)
}

func TestManifestFormats(t *testing.T) {
	// The digest is that of "abc".
	const listed = `"files":[{"name":"cGFydC0wMDAwMA==","size":3,"modified_ns":5,"version_tag":"Nw==",` +
		`"sha256":"ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0="}]}`
	files := memfs.New()
	files.WriteFile("/out/_SUCCESS", nil)
	files.WriteFile("/out/part-00000", []byte("abc"))
	files.WriteFile("/out/.mrmini-manifest", []byte(`{"format":1,`+listed))
	must(t, CheckIntact(t.Context(), files, "/out"))
	files.WriteFile("/out/part-00000", []byte("abd"))
	if err := CheckIntact(t.Context(), files, "/out"); err == nil || !strings.Contains(err.Error(), "part-00000 has been changed") {
		t.Errorf("a changed file gives %v", err)
	}
	files.WriteFile("/out/.mrmini-manifest", []byte(`{"format":3,`+listed))
	if _, err := ReadManifest(t.Context(), files, "/out"); err == nil || !strings.Contains(err.Error(), "has format 3") {
		t.Errorf("a later format gives %v", err)
	}
}
