package sim

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	taskTimeout = 4 * time.Second
	// keptName is a file that every other job's output has.
	keptName = "kept"
)

// A job is a user's program, and the client that submits it.
type job struct {
	token, output string
	submitAt      time.Time
	maps, reduces int
	hosts         [][]string // of each split
	settings      config.Settings

	maxAttempts, trackerFailures int
	taskSteps                    int  // how long a task takes
	randomKeys                   bool // each run of a map gives different output
	// One attempt in failEvery fails, and one in hangEvery hangs; 0 is none.
	failEvery, hangEvery int
	poisonMap            int // fails every time until the second resume; -1 is none
	overwrites           bool
	keeps                bool // keptName, of the output that it replaces
	resumable            bool
	// With skipping, record 0 of one task in badEvery is bad; 0 is no skipping.
	badEvery int

	// Limits on running attempts, of which 0 is none: on all, and on each kind.
	limit      int
	kindLimits [2]int
	priority   int

	account
	killed   bool // the JobTracker has been asked to, or restarted without recovery
	troubled bool // something has gone wrong that it was told of

	// What a restored journal may have forgotten: that its end was decided or its output
	// taken, so that it may fail; and that it has published.
	overtaken, published bool
	// standing is what is at its output's path until it publishes, or nil.
	standing *standingOutput
}

// A standingOutput is an older job's, a newer job's, or one that the job itself has
// published, and that a restored journal has forgotten.
type standingOutput struct{ files map[string]string }

func newJob(w *world, index int) *job {
	j := &job{
		token: fmt.Sprint("token-", index), output: fmt.Sprint("/data/out-", index),
		submitAt: epoch.Add(w.duration(stormLength / 3)),
		maps:     pick(w, 0, 1, 2, 4, 6, 9, 14), reduces: pick(w, 0, 1, 1, 2, 3, 5),
		maxAttempts: pick(w, 1, 2, 4, 4, 4), taskSteps: pick(w, 2, 8, 20), trackerFailures: pick(w, 1, 2, 4),
		randomKeys: w.oneIn(3), failEvery: pick(w, 0, 0, 0, 6), hangEvery: pick(w, 0, 0, 0, 10), poisonMap: -1,
	}
	if j.maps > 0 && w.oneIn(8) {
		j.poisonMap = w.random.IntN(j.maps)
	}
	for range j.maps {
		j.hosts = append(j.hosts, []string{pick(w, w.trackers...).host})
	}
	tolerated := pick(w, "0", "0", "50")
	speculative := pick(w, "true", "true", "false")
	j.settings = config.Settings{
		config.MapAttempts.Name: strconv.Itoa(j.maxAttempts), config.ReduceAttempts.Name: strconv.Itoa(j.maxAttempts),
		config.MapFailuresPercent.Name: tolerated, config.ReduceFailuresPercent.Name: tolerated,
		config.MapSpeculation.Name: speculative, config.ReduceSpeculation.Name: speculative,
		config.Slowstart.Name:       pick(w, "0", "0.05", "0.5", "1"),
		config.TrackerFailures.Name: strconv.Itoa(j.trackerFailures),
		config.TaskTimeout.Name:     taskTimeout.String(),
	}
	if w.oneIn(3) {
		j.badEvery, j.budget = pick(w, 1, 3, 100), pick(w, 1, 4, 1000, 1000)
		j.settings[config.SkipBudget.Name], j.settings[config.SkipMapRecords.Name] = strconv.Itoa(j.budget), "1"
	}
	j.settings[config.RetryDelay.Name] = pick(w, "0", "0", "500ms")
	j.priority = pick(w, 2, 3, 3, 4)
	j.settings[config.Priority.Name] = strconv.Itoa(j.priority)
	if w.oneIn(4) {
		j.limit = pick(w, 1, 2, 3)
		j.settings[config.RunningLimit.Name] = strconv.Itoa(j.limit)
	}
	if w.oneIn(6) {
		j.kindLimits = [...]int{id.Map: pick(w, 0, 1, 2), id.Reduce: pick(w, 0, 1, 2)}
		j.settings[config.RunningMapLimit.Name] = strconv.Itoa(j.kindLimits[id.Map])
		j.settings[config.RunningReduceLimit.Name] = strconv.Itoa(j.kindLimits[id.Reduce])
	}
	if j.overwrites = w.oneIn(3); j.overwrites {
		j.settings[config.Overwrite.Name] = "true"
		if !w.oneIn(4) {
			j.writeAsAnotherJob(w, "an older job's")
		}
		j.keeps = w.oneIn(2)
		j.settings[config.OverwritePartitions.Name] = strconv.FormatBool(j.keeps && w.oneIn(2))
	}
	j.resumable = !w.oneIn(3)
	j.settings[config.ResumeRetention.Name] = pick(w, "1s", "5s")
	return j
}

func (j *job) writeAsAnotherJob(w *world, content string) {
	must(w.files.RemoveAll(context.Background(), j.output))
	j.standing = &standingOutput{files: map[string]string{"_SUCCESS": "", partName(0): content, keptName: content}}
	for _, name := range slices.Sorted(maps.Keys(j.standing.files)) {
		w.files.WriteFile(storage.Join(j.output, name), []byte(j.standing.files[name]))
	}
}

func (j *job) plan(w *world) *pb.Plan {
	plan := &pb.Plan{Token: j.token, Job: &pb.Job{
		Spec:    &pb.JobSpec{Name: j.token, Output: []byte(j.output), Settings: j.settings.Bytes()},
		Reduces: int32(j.reduces),
	}}
	for _, hosts := range j.hosts {
		ranges := []*pb.FileRange{{Path: []byte("/data/in"), Length: 1}}
		plan.Splits = append(plan.Splits, &pb.Split{Hosts: hosts, Ranges: ranges})
	}
	if j.overwrites {
		old, err := commit.Sight(context.Background(), w.files, j.output)
		must(err)
		plan.SeenOutput, j.seen = old.Digest, j.standing
		if file, exists := old.Files[keptName]; exists && j.keeps {
			kept := &pb.KeptFile{Name: []byte(keptName), Size: file.Size, ModifiedNs: file.Modified.UnixNano()}
			plan.Kept = []*pb.Kept{{Files: []*pb.KeptFile{kept}}}
		}
	}
	if j.resumable {
		plan.ResumeKey = []byte("key")
	}
	return plan
}

// tasks returns the job's maps, and then its reduces.
func (j *job) tasks() (tasks []id.Task) {
	for kind, count := range [...]int{id.Map: j.maps, id.Reduce: j.reduces} {
		for i := range count {
			tasks = append(tasks, id.Task{Job: j.id, Kind: id.Kind(kind), Index: i})
		}
	}
	return tasks
}
