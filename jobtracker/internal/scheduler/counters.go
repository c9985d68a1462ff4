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
	attempts [len(kinds)]attemptTotals
	// What counts against the budgets: the skips of winners that need no check.
	skipped, badFiles int64
}

type counterName struct{ group, name string }

type userTotal struct{ value, results int64 }

type attemptTotals struct {
	launched, backups, dataLocal int64
	failed, killed, lost, remade int64
	millis                       int64
}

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
	countIf := func(total *int64, holds bool) {
		if holds {
			*total += sign
		}
	}
	t := &c.attempts[kind]
	countIf(&t.launched, true)
	countIf(&t.backups, record.Backup)
	countIf(&t.dataLocal, record.DataLocal)
	countIf(&t.failed, record.State == pb.State_FAILED)
	countIf(&t.killed, record.State == pb.State_KILLED && !record.Checks)
	countIf(&t.lost, record.State == pb.State_LOST)
	countIf(&t.remade, record.State == pb.State_LOST && record.Result.GetState() == pb.State_SUCCEEDED)
	if record.State != pb.State_RUNNING {
		t.millis += sign * (record.EndedMs - record.StartedMs)
	}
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
	for kind, tasks := range [...]string{id.Map: "MAPS", id.Reduce: "REDUCES"} {
		t := c.attempts[kind]
		add(pb.JobGroup, "TOTAL_LAUNCHED_"+tasks, t.launched)
		add(pb.JobGroup, "SPECULATIVE_"+tasks, t.backups)
		add(pb.JobGroup, "NUM_FAILED_"+tasks, t.failed)
		add(pb.JobGroup, "NUM_KILLED_"+tasks, t.killed)
		add(pb.JobGroup, "NUM_LOST_"+tasks, t.lost)
		add(pb.JobGroup, "SLOTS_MILLIS_"+tasks, t.millis)
	}
	add(pb.JobGroup, "DATA_LOCAL_MAPS", c.attempts[id.Map].dataLocal)
	add(pb.JobGroup, "REMADE_MAPS", c.attempts[id.Map].remade)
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
	switch skipped, badFiles := j.counters.skipped, j.counters.badFiles; {
	case clash >= 0:
		s.failJobForGood(winner, "%s wrote a file named %s, and so did another task; put the task's id in the name or, "+
			"for one output from each input file, use 'mrmini each'", winner.task.id(), printable.Line(files[clash].Name))
	case skipped > j.skipBudget:
		s.failJob(winner, "the job found %d bad records so far, past its budget of %d; "+
			"fix the program or the data, or raise --skip-bad-records (%s)",
			skipped, j.skipBudget, config.SkipBudget.Name)
	case badFiles > j.badFileBudget:
		s.failJob(winner, "the job found %d bad files so far, past its budget of %d; "+
			"mend the files, or raise --skip-bad-files (%s)", badFiles, j.badFileBudget, config.SkipFiles.Name)
	case len(j.counters.user) > config.MaxCounters:
		s.failJobForGood(winner, "with %s the job has %d counters, past the limit of %d; do not name counters after data",
			winner.task.id(), len(j.counters.user), config.MaxCounters)
	}
}
