package commit

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/testutil/s3test"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

var earlierOutput = map[string]string{"_SUCCESS": "", "part-00000": "old  part!", "stale/part-00007": "old"}

// onS3 is a bucket whose jobs write to the prefix "out".
type onS3 struct {
	*testing.T
	*s3test.Bucket
	store *storage.Store
}

func TestUploads(t *testing.T) {
	server := s3test.Start(t)
	for name, check := range map[string]func(onS3){
		"deposed":             checkDeposed,
		"a rival ends":        checkARivalEnds,
		"lost upload":         checkLostUpload,
		"failed replacement":  checkFailedReplacement,
		"other winners":       checkOtherWinners,
		"foreign object":      checkForeignObject,
		"late attempt":        checkLateAttempt,
		"late overwrite":      checkLateRequestOfOverwrite,
		"late taking back":    checkLateRequestOfTakingBack,
		"unconditional store": checkUnconditionalStore,
		"unclean name":        checkUncleanName,
		"requests":            checkRequestsPerFile,
		"many parts":          checkManyParts,
	} {
		t.Run(name, func(t *testing.T) {
			bucket := server.NewBucket(t)
			s3test.Setenv(t, bucket.URL())
			check(newOnS3(t, bucket))
		})
	}

	// These take thousands of requests and harm none. So they can do without the proxy,
	// share an endpoint, and run side by side.
	s3test.Setenv(t, server.URL())
	for name, check := range map[string]func(onS3){
		"crashes":              func(s onS3) { checkCrashes(s, false) },
		"crashes in replacing": func(s onS3) { checkCrashes(s, true) },
		"rivals":               checkRivals,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(newOnS3(t, server.NewBucket(t)))
		})
	}
}

func newOnS3(t *testing.T, bucket *s3test.Bucket) onS3 {
	store := storage.New(nil, config.Settings{config.S3PartSize.Name: "5MiB"})
	t.Cleanup(func() { must(t, store.Close()) })
	return onS3{t, bucket, store}
}

// prepare begins a job of the JobTracker that started at the given time.
func (s onS3) prepare(stamp int64, overwrites bool) Committer {
	s.Helper()
	committer := s.committer(stamp, overwrites)
	must(s.T, committer.Prepare(s.Context()))
	return committer
}

func (s onS3) committer(stamp int64, overwrites bool) Committer {
	s.Helper()
	name, output := id.Job{Stamp: stamp, Number: 1}, s.Path("out")
	job := &pb.Job{Id: name.String(), Spec: &pb.JobSpec{Output: []byte(output)}}
	job.Staging = []byte(StagingDir(name, output))
	if overwrites {
		job.Spec.Settings = config.Settings{config.Overwrite.Name: "true"}.Bytes()
	}
	committer, err := For(s.store, job)
	must(s.T, err)
	return committer
}

func (s onS3) putOutput(files map[string]string) {
	for name, content := range files {
		s.Put("out/"+name, content)
	}
}

// output leaves out the markers and the manifest.
func (s onS3) output() map[string]string {
	files := s.Contents("out/")
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.Contains(name, "mrmini") })
	return withEmptySuccess(files)
}

// withEmptySuccess leaves out the job's name, which one of three masters puts in the marker.
func withEmptySuccess(files map[string]string) map[string]string {
	if strings.HasPrefix(files[successMarker], "job_") {
		files[successMarker] = ""
	}
	return files
}

// checkOnly checks that the bucket has this output, perhaps its manifest, and no more.
func (s onS3) checkOnly(want map[string]string) {
	s.Helper()
	got := map[string]string{}
	for key, content := range s.Contents("") {
		got[strings.TrimPrefix(key, "out/")] = content
	}
	delete(got, manifestFile)
	if uploads := s.Uploads(); !maps.Equal(withEmptySuccess(got), want) || len(uploads) > 0 {
		s.Fatalf("the bucket holds %.200q and uploads to %q, want %.200q", got, uploads, want)
	}
}

func (s onS3) empty() {
	for _, key := range s.Keys("") {
		s.Remove(key)
	}
}

func (s onS3) failsWith(err error, text string) {
	s.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || errors.Is(err, ErrInDoubt) {
		s.Fatalf("got %v, want a certain failure that says %q", err, text)
	}
}

// leadFor returns a Committer that is stopped after so many changes, and tells if it was.
func leadFor(committer Committer, changes int) (Committer, *atomic.Bool) {
	var asked atomic.Int64
	var stopped atomic.Bool
	return committer.Fenced(func(context.Context) error {
		if asked.Add(1) <= int64(changes) {
			return nil
		}
		stopped.Store(true)
		return errors.New("deposed")
	}), &stopped
}

// checkCrashes stops a JobTracker before each change in turn, and lets another finish.
func checkCrashes(s onS3, overwrites bool) {
	stride := 1
	if testing.Short() {
		stride = 5
	}
	for changes := 0; ; changes += stride {
		var before map[string]string
		if overwrites {
			before = earlierOutput
		}
		s.putOutput(before)
		committer := s.prepare(int64(changes+1), overwrites)
		winners := stageWholeOutput(s.T, committer)
		if got := s.output(); !maps.Equal(got, before) {
			s.Fatalf("before publishing, the output holds %q", got)
		}
		first, stopped := leadFor(committer, changes)
		err := first.Publish(s.Context(), winners)
		if err == nil {
			stride = 9 // Cleaning up does the same for each of many files.
			err = first.CleanUp(s.Context())
		}
		if stopped.Load() != errors.Is(err, storage.ErrUnavailable) {
			s.Fatalf("after %d changes: got %v", changes, err)
		}
		s.checkWholeOrRefused(before)

		must(s.T, committer.Publish(s.Context(), winners))
		if err := committer.Check(s.Context()); !errors.Is(err, ErrStagingGone) {
			s.Fatalf("after publishing, Check gives %v", err)
		}
		must(s.T, committer.CleanUp(s.Context()))
		s.checkOnly(wholeOutput)
		if !stopped.Load() {
			return
		}
		s.empty()
	}
}

// checkWholeOrRefused checks that no job could read a part of an output.
func (s onS3) checkWholeOrRefused(before map[string]string) {
	s.Helper()
	got := s.output()
	if maps.Equal(got, before) || maps.Equal(got, wholeOutput) {
		return
	}
	if _, marked := got[successMarker]; marked {
		s.Fatalf("an output is marked as whole, and holds %q", got)
	}
	for _, pattern := range []string{"out", "out/part-*"} {
		files, _, err := input.New(s.store, config.Settings{}, nil).List(s.Context(), []string{s.Path(pattern)})
		if err == nil {
			s.Fatalf("of an incomplete output, %s gives the input %v", pattern, files)
		}
	}
}

func checkDeposed(s onS3) {
	s.putOutput(earlierOutput)
	committer := s.prepare(1, true)
	winners := stageWholeOutput(s.T, committer)
	deposed, _ := leadFor(committer, 0)
	s.SetRule(func(_ int, request *http.Request) s3test.Fault {
		if request.Method != http.MethodGet && request.Method != http.MethodHead {
			s.Errorf("a deposed leader sent %s %s", request.Method, request.URL)
		}
		return s3test.None
	})
	ctx := s.Context()
	_, createErr := deposed.Create(ctx, "dropped", 0, "_skipped/report.jsonl")
	for i, err := range []error{
		deposed.Prepare(ctx), deposed.Publish(ctx, winners), deposed.CleanUp(ctx),
		deposed.Discard(ctx, "r0", nil), createErr,
	} {
		if !errors.Is(err, storage.ErrUnavailable) {
			s.Errorf("call %d gives %v, want it held up", i, err)
		}
	}
}

// checkRivals lets a second job publish before each change of the first, and then both at once.
func checkRivals(s onS3) {
	rivalOutput := map[string]string{"_SUCCESS": "", "part-00000": "the rival's", "part-00009": "more"}
	const atOnce = 8
	for changes := 0; changes <= atOnce; changes++ {
		jobs := []Committer{s.prepare(int64(2*changes+1), false), s.prepare(int64(2*changes+2), false)}
		winners := [][]*pb.Attempt{
			stageWholeOutput(s.T, jobs[0]),
			{stage(s.T, jobs[1], "r0", "part-00000", "the rival's", "part-00009", "more")},
		}
		var failures [2]error
		finish := func(i int) {
			failures[i] = jobs[i].Publish(s.Context(), winners[i])
			if err := jobs[i].CleanUp(s.Context()); err != nil {
				s.Error(err)
			}
		}
		if changes == atOnce {
			var both sync.WaitGroup
			both.Go(func() { finish(0) })
			both.Go(func() { finish(1) })
			both.Wait()
		} else {
			interrupted, _ := leadFor(jobs[0], changes)
			_ = interrupted.Publish(s.Context(), winners[0])
			finish(1)
			finish(0)
		}
		switch {
		case (failures[0] == nil) == (failures[1] == nil):
			s.Fatalf("after %d changes: got %v, want one winner", changes, failures)
		case failures[0] == nil:
			s.checkOnly(wholeOutput)
		default:
			s.checkOnly(rivalOutput)
		}
		s.empty()
	}
}

func checkARivalEnds(s onS3) {
	job, killed := s.prepare(1, false), s.prepare(2, false)
	winners := stageWholeOutput(s.T, job)
	s.SetRule(func(_ int, request *http.Request) s3test.Fault {
		if request.URL.Query().Has("uploads") {
			return s3test.Repeat // which leaves a stray
		}
		return s3test.None
	})
	stageWholeOutput(s.T, killed)
	s.SetRule(nil)
	must(s.T, killed.CleanUp(s.Context()))
	must(s.T, job.Publish(s.Context(), winners))
	must(s.T, job.CleanUp(s.Context()))
	s.checkOnly(wholeOutput)
}

func checkLostUpload(s onS3) {
	for i, before := range []map[string]string{nil, earlierOutput} {
		s.putOutput(before)
		committer := s.prepare(int64(i+1), before != nil)
		winners := stageWholeOutput(s.T, committer)
		s.AbortUploads("out/part-00001")
		s.failsWith(committer.Publish(s.Context(), winners), "part-00001 was aborted")
		must(s.T, committer.CleanUp(s.Context()))
		s.checkOnly(before)
	}
}

// The old part has the new one's size, so only its label shows that it is not the new one.
func checkFailedReplacement(s onS3) {
	s.putOutput(earlierOutput)
	committer := s.prepare(1, true)
	winners := stageWholeOutput(s.T, committer)
	interrupted, _ := leadFor(committer, 3)
	_ = interrupted.Publish(s.Context(), winners)
	s.AbortUploads("out/part-00000")
	s.failsWith(committer.Publish(s.Context(), winners), "partly replaced")
	must(s.T, committer.CleanUp(s.Context()))
	s.checkWholeOrRefused(nil)

	must(s.T, CheckReplaceable(s.Context(), s.store, s.Path("out"), nil))
	again := s.prepare(2, true)
	must(s.T, again.Publish(s.Context(), stageWholeOutput(s.T, again)))
	must(s.T, again.CleanUp(s.Context()))
	s.checkOnly(wholeOutput)
	manifest, err := ReadManifest(s.Context(), s.store, s.Path("out"))
	must(s.T, err)
	for _, published := range manifest.Files {
		file, err := s.store.Stat(s.Context(), s.Path("out/"+string(published.Name)))
		if err != nil || !published.Describes(file) {
			s.Errorf("the manifest has %+v for %+v, %v", published, file, err)
		}
	}
}

func checkOtherWinners(s onS3) {
	committer := s.prepare(1, false)
	interrupted, _ := leadFor(committer, 4)
	_ = interrupted.Publish(s.Context(), stageWholeOutput(s.T, committer))
	others := []*pb.Attempt{stage(s.T, committer, "r0b", "part-00000", "other")}
	s.failsWith(committer.Publish(s.Context(), others), "backup")
	must(s.T, committer.CleanUp(s.Context()))
	s.checkOnly(nil)
}

func checkForeignObject(s onS3) {
	foreign := map[string]string{"part-00000": "someone's only copy"}
	for i, refusal := range []string{"created by something else", "is not a job's output"} {
		committer := s.prepare(int64(i+1), i == 1)
		winners := stageWholeOutput(s.T, committer)
		s.putOutput(foreign)
		s.failsWith(committer.Publish(s.Context(), winners), refusal)
		must(s.T, committer.CleanUp(s.Context()))
		s.checkOnly(foreign)
	}
}

// checkLateAttempt ends the job before each request of an attempt's Create.
func checkLateAttempt(s onS3) {
	const requests = 5
	for nth := 1; nth <= requests; nth++ {
		committer := s.prepare(int64(nth), false)
		s.SetRule(func(n int, _ *http.Request) s3test.Fault {
			if n == nth {
				if err := committer.CleanUp(s.Context()); err != nil {
					s.Error(err)
				}
			}
			return s3test.None
		})
		if _, err := committer.Create(s.Context(), "late", 0, "part-00000"); !errors.Is(err, ErrNotShared) {
			s.Fatalf("request %d: got %v, want ErrNotShared", nth, err)
		}
		s.SetRule(nil)
		s.checkOnly(nil)
	}
}

// changesOutput reports whether a request makes or removes an object of the output.
func changesOutput(request *http.Request) bool {
	isOfUpload := request.URL.Query().Has("uploadId")
	changes := map[string]bool{http.MethodPut: !isOfUpload, http.MethodDelete: !isOfUpload, http.MethodPost: isOfUpload}
	return changes[request.Method] && strings.Contains(request.URL.Path, "/out/")
}

// freeze runs work as a leader whose nth change to the output is on its way when it is
// deposed, and arrives at wake. If work makes too few changes, wake is nil.
func (s onS3) freeze(nth int64, committer Committer, work func(Committer)) (wake func()) {
	var changes atomic.Int64
	frozen, woken, ended := make(chan struct{}), make(chan struct{}), make(chan struct{})
	s.SetRule(func(n int, request *http.Request) s3test.Fault {
		if changesOutput(request) && changes.Add(1) == nth {
			close(frozen)
			select {
			case <-woken:
			case <-s.Context().Done():
			}
		}
		return s.AsOnAWS(n, request)
	})
	go func() {
		defer close(ended)
		work(committer.Fenced(func(context.Context) error {
			if changes.Load() >= nth {
				return errors.New("deposed")
			}
			return nil
		}))
	}()
	select {
	case <-ended:
		s.SetRule(nil)
		return nil
	case <-frozen:
		return func() {
			close(woken)
			<-ended
			s.SetRule(nil)
		}
	}
}

func leading(committer Committer) Committer {
	return committer.Fenced(func(context.Context) error { return nil })
}

// runJob publishes the files, given as names and contents.
func (s onS3) runJob(committer Committer, files ...string) {
	s.Helper()
	must(s.T, committer.Publish(s.Context(), []*pb.Attempt{stage(s.T, committer, "r0", files...)}))
	must(s.T, committer.CleanUp(s.Context()))
}

// The later job writes the very bytes that the frozen leader saw.
func checkLateRequestOfOverwrite(s onS3) {
	for nth := int64(1); ; nth++ {
		s.putOutput(earlierOutput)
		job := s.prepare(3*nth, true)
		winners := []*pb.Attempt{stage(s.T, job, "r0", "part-00000", "", "part-00001", "new")}
		wake := s.freeze(nth, job, func(old Committer) {
			if old.Publish(s.Context(), winners) == nil {
				_ = old.CleanUp(s.Context())
			}
		})
		if wake == nil {
			s.checkOnly(map[string]string{successMarker: "", "part-00000": "", "part-00001": "new"})
			return
		}
		must(s.T, leading(job).Publish(s.Context(), winners))
		must(s.T, leading(job).CleanUp(s.Context()))
		s.runJob(leading(s.prepare(3*nth+1, true)), "part-00000", "old  part!", "stale/part-00007", "old")
		manifest := s.Get("out/" + manifestFile)
		wake()
		if got := s.output(); !maps.Equal(got, earlierOutput) || s.Get("out/"+manifestFile) != manifest {
			s.Fatalf("late change %d: the later job's output is now %q, or has another manifest", nth, got)
		}
		s.runJob(s.prepare(3*nth+2, true)) // A late claim does not keep it out.
		s.empty()
	}
}

// The first job has lost an upload, and takes back the file that it has published.
func checkLateRequestOfTakingBack(s onS3) {
	files := []string{"part-00000", "same", "part-00001", "lost"}
	for nth := int64(1); ; nth++ {
		job := s.prepare(2*nth, false)
		winners := []*pb.Attempt{stage(s.T, job, "r0", files...)}
		s.AbortUploads("out/part-00001")
		s.failsWith(leading(job).Publish(s.Context(), winners), "was aborted")
		wake := s.freeze(nth, job, func(old Committer) { _ = old.CleanUp(s.Context()) })
		if wake == nil {
			s.checkOnly(nil)
			return
		}
		must(s.T, leading(job).CleanUp(s.Context()))
		s.runJob(s.prepare(2*nth+1, false), files...)
		wake()
		s.checkOnly(map[string]string{successMarker: "", "part-00000": "same", "part-00001": "lost"})
		s.empty()
	}
}

func checkUnconditionalStore(s onS3) {
	fake := gofakes3.New(s3mem.New(), gofakes3.WithAutoBucket(true)).Server()
	for _, lack := range []string{"ignored", "not implemented"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if lack != "ignored" && request.Header.Get("If-None-Match")+request.Header.Get("If-Match") != "" {
				s3test.WriteError(w, http.StatusNotImplemented, "NotImplemented", "")
				return
			}
			request.Header.Del("If-None-Match")
			fake.ServeHTTP(w, request)
		}))
		s.Cleanup(server.Close)
		s3test.Setenv(s.T, server.URL)
		for _, sole := range []string{"false", "true"} {
			s.store = storage.New(nil, config.Settings{config.S3SoleWriter.Name: sole, config.S3Wait.Name: "1s"})
			if sole == "true" {
				s.runJob(s.prepare(int64(len(lack)), true), "part-00000", lack)
			} else {
				s.failsWith(s.committer(1, true).Prepare(s.Context()), "ignores If-None-Match")
			}
			must(s.T, s.store.Close())
		}
	}
}

func checkUncleanName(s onS3) {
	committer := s.prepare(1, false)
	_, err := committer.Create(s.Context(), "r0", 0, "../other/part-00000")
	s.failsWith(err, "stores differ")
}

func checkManyParts(s onS3) {
	committer := s.prepare(1, false)
	unfinished, err := committer.Create(s.Context(), "r0", 0, "of-an-earlier-pass")
	must(s.T, err)
	_, err = io.WriteString(unfinished[0], "never finished")
	must(s.T, err)
	must(s.T, committer.Discard(s.Context(), "r0", nil))
	if uploads := s.Uploads(); len(uploads) > 0 {
		s.Errorf("after Discard there are uploads to %q", uploads)
	}

	large := strings.Repeat("0123456789abc", 6<<20/13)
	winner := stage(s.T, committer, "r0", "part-00000", large, "empty", "", "k=a b%2F+é/part-00000", "odd")
	if parts := len(winner.Result.Files[0].PartTags); parts != 2 {
		s.Errorf("6 MiB went in %d parts", parts)
	}
	must(s.T, committer.Publish(s.Context(), []*pb.Attempt{winner}))
	must(s.T, committer.CleanUp(s.Context()))
	s.checkOnly(map[string]string{"_SUCCESS": "", "part-00000": large, "empty": "", "k=a b%2F+é/part-00000": "odd"})
}

// checkRequestsPerFile compares a job of many files with a job of one.
func checkRequestsPerFile(s onS3) {
	requestsFor := func(count int) int {
		want, winner := map[string]string{successMarker: ""}, &pb.Attempt{Id: "m0", Result: &pb.Result{}}
		var names []string
		for i := range count {
			names = append(names, strconv.Itoa(i))
		}
		committer := s.prepare(int64(count), false)
		s.SetRule(nil)
		files, err := committer.Create(s.Context(), winner.Id, 0, names...)
		must(s.T, err)
		for i, file := range files {
			want[names[i]] = "file " + names[i]
			_, err := io.WriteString(file, want[names[i]])
			staged, finishErr := file.Finish()
			must(s.T, errors.Join(err, finishErr))
			winner.Result.Files = append(winner.Result.Files, staged)
		}
		must(s.T, committer.Publish(s.Context(), []*pb.Attempt{winner}))
		must(s.T, committer.CleanUp(s.Context()))
		s.checkOnly(want)
		s.empty()
		return len(s.Requests())
	}
	each := 4
	if testing.Short() { // The fake lists an object with another ETag than its completion gave, which takes a second look.
		each = 6
	}
	if one, eleven := requestsFor(1), requestsFor(11); eleven-one != 10*each {
		s.Errorf("one file takes %d requests, and eleven take %d", one, eleven)
	}
}
