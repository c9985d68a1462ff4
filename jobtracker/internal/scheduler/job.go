package scheduler

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

type job struct {
	id          id.Job
	plan        *pb.Plan
	settings    config.Settings
	events      int64
	work        Step // in progress, if any
	staged      bool // its staging directory exists
	recovered   bool // from the journal
	verdict     *pb.Verdict
	storageWait storageWait // of its step
	// firstNumber is the least for an attempt of this run of the JobTracker.
	firstNumber int
	// killAsked is set when a user waits for the job to end.
	killAsked bool
	// final is set once it has ended, if it is resumable.
	final *pb.JobStatus

	phases [len(kinds)]phase
	// unstartedOn lists, for each host, the maps whose input it stores. Maps
	// that have started are dropped as they are met.
	unstartedOn map[string][]*task
	// remakes and dormant hold the maps whose output is in doubt: those that a
	// reducer lacks, and those that none is known to lack.
	remakes, dormant orderedSet[*task]
	pausing          orderedSet[*task] // until their retryAt; not journalled
	// digest is what a reducer reports if every version that it read is current.
	digest         uint64
	versionChanges int

	visited     *orderedSet[*tracker] // may hold its files
	failures    map[*tracker]int
	barred      orderedSet[*tracker] // failed it too often
	unreachable orderedSet[*tracker] // did not serve its map output

	counters counters
	files    *pb.FileCounts // nil unless it is a job of "mrmini each"; of its winners
	// writers counts the winners that have a file of each name, but for the joined ones.
	writers map[string]int
	warned  orderedSet[string] // the topics of its warnings
	// pastBudget is what each attempt that passed a budget had found to skip, by name.
	pastBudget map[string][]*pb.BadRecord
	unchecked  orderedSet[*task] // whose winner awaits a second host

	priority int
	limit    int // on its running attempts; 0 is none

	slowstart       int // finished maps at which reducers start
	trackerFailures int
	nextTimeoutScan time.Duration // in uptime
}

// A phase is a job's maps or its reduces.
type phase struct {
	tasks       []task
	started     int                  // tasks that have had an attempt
	cursor      int                  // every task before it has started
	done        int                  // tasks that have a winner or are dropped
	dropped     []*task              // in index order
	skipping    []*task              // those whose winner lists what it skipped, in index order
	retries     orderedSet[*task]    // started, and in need of another attempt or a check
	running     orderedSet[*attempt] // oldest first
	pace        pace
	storageWait storageWait   // of its launches
	estimateAt  time.Duration // in uptime; 0 until it searches for bad records

	// launched holds the attempts that may have a process, if the job has a limit.
	launched   orderedSet[*attempt]
	passedOver int // slots that went to higher jobs since it last got one

	limit       int // on its running attempts; 0 is none
	maxAttempts int
	tolerated   int // tasks that may be dropped
	speculative bool
	skips       bool // bad records
}

func newJob(jobID id.Job, plan *pb.Plan) (*job, error) {
	settings, err := config.Check(plan.Job.GetSpec().GetSettings())
	if err != nil {
		return nil, err
	}
	maps, reduces := len(plan.Splits), int(plan.Job.GetReduces())
	j := &job{
		id:       jobID,
		plan:     plan,
		settings: settings,
		phases: [...]phase{
			id.Map: {
				tasks:       make([]task, maps),
				limit:       config.RunningMapLimit.Get(settings),
				maxAttempts: cmp.Or(config.Tries.Get(settings), config.MapAttempts.Get(settings)),
				tolerated:   config.MapFailuresPercent.Get(settings) * maps / 100,
				speculative: config.MapSpeculation.Get(settings),
				skips:       config.SkipMapRecords.Get(settings) > 0 || config.SkipFiles.Get(settings) > 0,
			},
			id.Reduce: {
				tasks:       make([]task, reduces),
				limit:       config.RunningReduceLimit.Get(settings),
				maxAttempts: cmp.Or(config.Tries.Get(settings), config.ReduceAttempts.Get(settings)),
				tolerated:   config.ReduceFailuresPercent.Get(settings) * reduces / 100,
				speculative: config.ReduceSpeculation.Get(settings),
				skips:       config.SkipReduceGroups.Get(settings) > 0,
			},
		},
		visited:         &orderedSet[*tracker]{},
		unstartedOn:     map[string][]*task{},
		pastBudget:      map[string][]*pb.BadRecord{},
		failures:        map[*tracker]int{},
		writers:         map[string]int{},
		counters:        counters{user: map[counterName]userTotal{}, job: map[string]int64{}},
		priority:        config.Priority.Get(settings),
		limit:           config.RunningLimit.Get(settings),
		slowstart:       int(math.Ceil(config.Slowstart.Get(settings) * float64(maps))),
		trackerFailures: config.TrackerFailures.Get(settings),
	}
	for _, kind := range kinds {
		j.counters.addAttempt(kind, &pb.Attempt{}, 0) // so that its counters are listed
		for i := range j.phases[kind].tasks {
			j.phases[kind].tasks[i] = task{job: j, kind: kind, index: i}
		}
	}
	for i, split := range plan.Splits {
		for _, host := range split.Hosts {
			j.unstartedOn[host] = append(j.unstartedOn[host], &j.maps().tasks[i])
		}
	}
	j.counters.addResult(plan.KeptCounters, +1)
	j.counters.addSkips(plan.KeptCounters, +1)
	if config.IsEach(settings) {
		j.files = plan.FileCounts()
	}
	return j, nil
}

func (j *job) maps() *phase     { return &j.phases[id.Map] }
func (j *job) reduces() *phase  { return &j.phases[id.Reduce] }
func (j *job) output() string   { return string(j.plan.Job.GetSpec().GetOutput()) }
func (j *job) hasShuffle() bool { return j.plan.Job.GetReduces() > 0 }

// winners returns the winning attempts in task order, maps first.
func (j *job) winners() (winners []*attempt) {
	for _, kind := range kinds {
		for i := range j.phases[kind].tasks {
			if winner := j.phases[kind].tasks[i].winner; winner != nil {
				winners = append(winners, winner)
			}
		}
	}
	return winners
}

func (j *job) doneSoFar() string {
	return fmt.Sprintf("%d of %s and %d of %s done", j.maps().done, printable.Count(len(j.maps().tasks), "map"),
		j.reduces().done, printable.Count(len(j.reduces().tasks), "reduce"))
}

// mayStart reports whether attempts of a kind may be launched.
func (j *job) mayStart(kind id.Kind) bool {
	if !j.staged || j.verdict != nil || j.phases[kind].storageWait.paused {
		return false
	}
	return kind == id.Map || j.maps().done >= j.slowstart
}

// queued counts the tasks of a kind that want a slot.
func (j *job) queued(kind id.Kind) int {
	if kind == id.Map {
		return j.maps().queued() + j.remakes.len()
	}
	return j.reduces().queued()
}

func (p *phase) complete() bool { return p.done == len(p.tasks) }

// queued counts the unfinished tasks that have no attempt to count on.
func (p *phase) queued() int { return len(p.tasks) - p.started + p.retries.len() }

// firstUnstarted returns the lowest task that has had no attempt, or nil.
func (p *phase) firstUnstarted() *task {
	for ; p.cursor < len(p.tasks); p.cursor++ {
		if t := &p.tasks[p.cursor]; !t.started() {
			return t
		}
	}
	return nil
}

// unstartedMapOn returns a map that has had no attempt and whose input a host
// stores, or nil.
func (j *job) unstartedMapOn(host string) *task {
	for local := j.unstartedOn[host]; len(local) > 0; local = local[1:] {
		if !local[0].started() {
			j.unstartedOn[host] = local
			return local[0]
		}
	}
	delete(j.unstartedOn, host)
	return nil
}

// job returns a job that has not ended, or nil.
func (s *Scheduler) job(jobID id.Job) *job { return find(s.jobs, jobID) }

func find(jobs []*job, jobID id.Job) *job {
	if at := slices.IndexFunc(jobs, func(j *job) bool { return j.id == jobID }); at >= 0 {
		return jobs[at]
	}
	return nil
}

// activeJob returns a job that still runs tasks, or nil.
func (s *Scheduler) activeJob(jobID id.Job) *job {
	if j := s.job(jobID); j != nil && j.verdict == nil {
		return j
	}
	return nil
}
