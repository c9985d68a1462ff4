package scheduler

import (
	"cmp"
	"slices"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// counters are a job's totals. Everything that is added can be taken out again,
// since a winner may be replaced.
type counters struct {
	standard pb.Counters
	user     map[counterName]userTotal
	job      map[string]int64 // those of pb.JobGroup
	// What counts against the budgets: the skips of winners that need no check.
	skipped, badFiles int64
}

type counterName struct{ group, name string }

type userTotal struct{ value, results int64 }

func (c *counters) addResult(result *pb.Counters, sign int64) {
	for i, value := range result.GetStandard() {
		if i < len(pb.StandardCounter_name) {
			c.standard.Add(pb.StandardCounter(i), sign*value)
		}
	}
	for _, counter := range result.GetUser() {
		name := counterName{counter.Group, counter.Name}
		total := userTotal{c.user[name].value + sign*counter.Value, c.user[name].results + sign}
		if c.user[name] = total; total.results == 0 {
			delete(c.user, name)
		}
	}
}

func (c *counters) addSkips(result *pb.Counters, sign int64) {
	c.skipped += sign * result.Get(pb.StandardCounter_MAP_SKIPPED_RECORDS)
	c.skipped += sign * result.Get(pb.StandardCounter_REDUCE_SKIPPED_GROUPS)
	c.badFiles += sign * result.Get(pb.StandardCounter_MAP_SKIPPED_FILES)
}

func (c *counters) addAttempt(kind id.Kind, record *pb.Attempt, sign int64) {
	addIf := func(holds bool, name string, n int64) {
		if !holds {
			n = 0
		}
		c.job[name] += sign * n
	}
	tasks, state := [...]string{id.Map: "MAPS", id.Reduce: "REDUCES"}[kind], record.State
	addIf(true, "TOTAL_LAUNCHED_"+tasks, 1)
	addIf(record.Backup, "SPECULATIVE_"+tasks, 1)
	addIf(state == pb.State_FAILED, "NUM_FAILED_"+tasks, 1)
	addIf(state == pb.State_KILLED && !record.Checks, "NUM_KILLED_"+tasks, 1)
	addIf(state == pb.State_LOST, "NUM_LOST_"+tasks, 1)
	addIf(state != pb.State_RUNNING, "SLOTS_MILLIS_"+tasks, record.EndedMs-record.StartedMs)
	addIf(record.DataLocal, "DATA_LOCAL_MAPS", 1)
	addIf(kind == id.Map && state == pb.State_LOST && record.Result.GetState() == pb.State_SUCCEEDED, "REMADE_MAPS", 1)
}

// list returns every counter in name order. Those of the runtime are there even
// at zero, so that scripts can rely on them.
func (c *counters) list() []*pb.Counter {
	var all []*pb.Counter
	add := func(group, name string, value int64) {
		all = append(all, &pb.Counter{Group: group, Name: name, Value: value})
	}
	for i := range pb.StandardCounter(len(pb.StandardCounter_name)) {
		add(i.Group(), i.String(), c.standard.Get(i))
	}
	for name, value := range c.job {
		add(pb.JobGroup, name, value)
	}
	for name, total := range c.user {
		add(name.group, name.name, total.value)
	}
	slices.SortStableFunc(all, func(a, b *pb.Counter) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Name, b.Name))
	})
	return all
}

// enforceLimits fails a job whose newest winner takes its totals past a limit, or a file's name
// that another has.
func (s *Scheduler) enforceLimits(winner *attempt) {
	j := winner.task.job
	files := winner.record.Result.GetFiles()
	clash := slices.IndexFunc(files, func(file *pb.StagedFile) bool { return j.writers[string(file.Name)] > 1 })
	skipBudget, badFileBudget := int64(config.RecordBudget(j.settings)), int64(config.SkipFiles.Get(j.settings))
	switch skipped, badFiles := j.counters.skipped, j.counters.badFiles; {
	case clash >= 0:
		s.failJobForGood(winner, "%s wrote a file named %s, and so did another task; put the task's id in the name or, "+
			"for one output from each input file, use 'mrmini each'", winner.task.id(), printable.Line(files[clash].Name))
	case skipped > skipBudget:
		s.failJob(winner, "the job found %d bad records so far, past its budget of %d; "+
			"fix the program or the data, or raise --skip-bad-records (%s)",
			skipped, skipBudget, config.SkipBudget.Name)
	case badFiles > badFileBudget:
		s.failJob(winner, "the job found %d bad files so far, past its budget of %d; "+
			"mend the files, or raise --skip-bad-files (%s)", badFiles, badFileBudget, config.SkipFiles.Name)
	case len(j.counters.user) > config.MaxCounters:
		s.failJobForGood(winner, "with %s the job has %d counters, past the limit of %d; do not name counters after data",
			winner.task.id(), len(j.counters.user), config.MaxCounters)
	}
}
