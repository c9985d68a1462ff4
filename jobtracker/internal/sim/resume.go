package sim

import (
	"errors"
	"maps"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const mostResumes = 3

// gone reports whether a job has ended, and keeps no work.
func (a *account) gone() bool { return a.final != nil && a.final.ResumableUntilMs == 0 }

// resumeJobs has users ask to resume jobs, perhaps with another budget. It does not look at
// the storage first, since that may change just after any look.
func (m *master) resumeJobs() {
	for _, j := range m.w.jobs {
		if !j.accepted || j.final == nil || j.gone() || j.resumes == mostResumes || !m.w.oneIn(20) {
			continue
		}
		past, err := m.disk().JobHistory(j.id)
		must(err)
		spec, settings := proto.CloneOf(past.Plan.Job.Spec), maps.Clone(j.settings)
		if j.badEvery > 0 {
			settings[config.SkipBudget.Name] = pick(m.w, "1", "4", "1000")
		}
		spec.Settings = settings.Bytes()
		if err := m.scheduler.Resume(past, past.Plan.Token+"+", spec); errors.Is(err, scheduler.ErrNotResumable) {
			m.w.reached.add(resumeRefused)
		} else {
			must(err)
			delete(m.mapOutputs, j.id)
		}
	}
}

func freeWork(w *world, _ *tracker) (cure func()) {
	if j := pick(w, w.jobs...); j.final != nil {
		j.killed = true
		w.master.requests = append(w.master.requests, func() { w.master.scheduler.Free(j.id, "a user asked") })
	}
	return nil
}

func (j *job) checkResumption(plan *pb.Plan) {
	require(j.final.GetResumableUntilMs() > 1, "%s is resumed, although it keeps no work", j.id)
	j.final, j.resumes, j.verdict = nil, j.resumes+1, pb.State_RUNNING
	j.budget, _ = strconv.Atoi(string(plan.Job.Spec.Settings[config.SkipBudget.Name])) // 0 without skipping
	for i := range j.attempts {
		j.attempts[i].forgiven = true
	}
}

// checkFinal sees a job end, and sees each later change to the work that it keeps.
func (j *job) checkFinal(final *pb.JobStatus) {
	require(!j.gone() && final.State == j.verdict, "%s ends against its verdict, or twice", j.id)
	if j.final == nil && !j.overtaken {
		keeps := j.resumable && final.State != pb.State_SUCCEEDED && final.Maps.Done > 0
		require(keeps == (final.ResumableUntilMs != 0), "%s is resumable until %d", j.id, final.ResumableUntilMs)
	}
	j.final = proto.CloneOf(final)
}

// checkNotRedone sees each new attempt that is no check. Of the tasks that won before a
// resume, only a map may run again, and only if a tracker's fault may have cost its output.
func (c *checker) checkNotRedone(j *job, task id.Task) {
	hasWon := j.countOf(task, func(e entry) bool { return e.forgiven && e.won() }) > 0
	mayBeLost := task.Kind == id.Map && j.reduces > 0 && !c.w.weather.sparesTrackers()
	require(!hasWon || mayBeLost, "%s runs again, although it won before its job was resumed", task)
}
