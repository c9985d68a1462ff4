package sim

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const shuffleStall = 3 * time.Second

// An attempt is a worker process. A map's output is just a version, and a part
// file lists the versions that went into it.
type attempt struct {
	tracker *tracker
	job     *job
	launch  *pb.Launch
	id      id.Attempt

	steps, stepsDone int
	fails, hangs     bool
	bad              []int64 // the records that fail on its host
	dying            int     // steps until a killed attempt is gone

	sources     []source // a reducer's, one for each map
	shuffling   bool
	reachedPeer time.Time
}

// A source is what a reducer knows and has of one map.
type source struct {
	output       *pb.MapOutput
	fetched      bool
	problem      *pb.FetchProblem
	failingSince time.Time
}

func newAttempt(t *tracker, launch *pb.Launch) *attempt {
	w := t.w
	attemptID, err := id.ParseAttempt(launch.Attempt)
	must(err)
	j := w.jobNamed(launch.Job.Spec.Name)
	a := &attempt{tracker: t, job: j, launch: launch, id: attemptID, steps: j.taskSteps + w.between(0, 2)}
	if !w.calm {
		a.fails = t.failing > 0 || j.failEvery > 0 && w.oneIn(j.failEvery)
		a.hangs = j.hangEvery > 0 && w.oneIn(j.hangEvery)
	}
	a.bad = j.badRecords(attemptID.Task, t)
	if attemptID.Task.Kind == id.Reduce {
		a.sources, a.shuffling = make([]source, j.maps), true
	} else if attemptID.Task.Index == j.poisonMap && j.resumes < 2 {
		a.fails = true
	}
	return a
}

// step returns the attempt's result once it has ended.
func (a *attempt) step() *pb.Result {
	if a.dying > 0 {
		if a.dying--; a.dying == 0 {
			return &pb.Result{State: pb.State_KILLED}
		}
	}
	switch {
	case a.shuffling:
		a.shuffle()
	case a.hangs:
	case a.tracker.slow > 0 && !a.tracker.w.oneIn(8):
	case a.stepsDone < a.steps:
		a.stepsDone++
	case a.fails:
		return &pb.Result{State: pb.State_FAILED, Failure: &pb.Failure{Message: "exit status 1"}}
	case a.launch.CheckOnly && containsAll(a.bad, a.launch.Suspects.Items) && a.tracker.w.oneIn(2):
		return &pb.Result{State: pb.State_SUCCEEDED, CheckedOnly: true, Suspects: a.launch.Suspects}
	case len(a.bad) > a.job.budget:
		failure := &pb.Failure{Message: "over the budget", Scope: pb.Failure_JOB}
		return &pb.Result{State: pb.State_FAILED, Failure: failure, Suspects: &pb.Suspects{Items: a.bad}}
	case a.stages() && a.tracker.w.outages > 0:
	case a.stages() && !a.tracker.w.calm && a.tracker.w.weather.has(outputDiskFull) && a.tracker.w.oneIn(2):
		return &pb.Result{State: pb.State_LOST, Failure: &pb.Failure{Message: "no room", Kind: pb.Failure_DISK_FULL}}
	default:
		return a.succeed()
	}
	return nil
}

// stages reports whether the attempt writes a part of the output.
func (a *attempt) stages() bool { return a.id.Task.Kind == id.Reduce || a.job.reduces == 0 }

func (a *attempt) succeed() *pb.Result {
	counters := &pb.Counters{User: []*pb.Counter{{Group: "sim", Name: "tasks", Value: 1}}}
	result := &pb.Result{State: pb.State_SUCCEEDED, Counters: counters}
	if a.bad != nil {
		result.Suspects = &pb.Suspects{Items: a.bad}
		counters.Add(pb.StandardCounter_MAP_SKIPPED_RECORDS, int64(len(a.bad)))
	}
	var versions []uint64
	if a.id.Task.Kind == id.Map {
		result.Digest = uint64(a.id.Task.Index) + 1
		for _, record := range a.bad {
			result.Digest += 100 << record
		}
		if a.job.randomKeys {
			result.Digest = 1 + a.tracker.w.random.Uint64N(1e6)
		}
		if a.job.reduces > 0 {
			if a.tracker.jobs[a.launch.Job.Id] { // or else it has been purged
				a.tracker.outputs[a.launch.Attempt] = &mapOutput{job: a.launch.Job.Id, version: result.Digest}
			}
			return result
		}
		versions = []uint64{result.Digest}
	}
	for i, s := range a.sources {
		result.Digest += pb.VersionTerm(i, s.output.Version)
		versions = append(versions, s.output.Version)
	}
	content := fmt.Append(nil, versions)
	result.Files = []*pb.StagedFile{{Name: []byte(partName(a.id.Task.Index)), Size: int64(len(content))}}
	if err := a.stage(content); err != nil {
		a.tracker.w.reached.add(zombieKeptOut)
		return &pb.Result{State: pb.State_LOST, Failure: &pb.Failure{Message: err.Error()}}
	}
	return result
}

func partName(index int) string { return fmt.Sprintf("part-%05d", index) }

func (a *attempt) stage(content []byte) error {
	staged := storage.Join(string(a.launch.Job.Staging), a.launch.Attempt+".0")
	file, err := a.tracker.w.files.Create(context.Background(), staged)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// shuffle hears of map output when it can, and fetches some of what it lacks.
func (a *attempt) shuffle() {
	w := a.tracker.w
	if w.master.answers() && a.tracker.partitioned == 0 && w.oneIn(2) {
		for index, output := range w.master.mapOutputs[a.id.Task.Job] {
			if s := &a.sources[index]; s.output != output {
				*s = source{output: output, fetched: output.Dropped || s.fetched && s.output.Version == output.Version}
			}
		}
	}
	a.shuffling = false
	for i := range a.sources {
		if s := &a.sources[i]; !s.fetched && s.output != nil && w.oneIn(3) {
			a.fetch(s)
		}
		a.shuffling = a.shuffling || !a.sources[i].fetched
	}
}

func (a *attempt) fetch(s *source) {
	w, own := a.tracker.w, a.tracker
	from := w.trackerNamed(s.output.Tracker)
	report := func(kind pb.FetchProblem_Kind) {
		s.problem = &pb.FetchProblem{MapAttempt: s.output.Attempt, Kind: kind}
	}
	switch stored := from.outputs[s.output.Attempt]; {
	case from != own && (own.isolated+own.partitioned > 0 || !from.serves(s.output.Address)):
		if s.failingSince.IsZero() {
			s.failingSince = w.now
		}
		if w.now.Sub(s.failingSince) > shuffleStall {
			report(pb.FetchProblem_UNREACHABLE)
		} else if s.output.Doubtful {
			report(pb.FetchProblem_DOUBTFUL)
		}
	case stored == nil:
		report(pb.FetchProblem_MISSING)
	case stored.corrupt:
		report(pb.FetchProblem_CORRUPT)
	default:
		require(stored.version == s.output.Version, "%s was announced with the wrong version", s.output.Attempt)
		s.fetched, s.problem = true, nil
		if from != own {
			a.reachedPeer = w.now
		}
	}
}

func (a *attempt) progress() *pb.Progress {
	p := &pb.Progress{Fraction: float32(a.stepsDone) / float32(a.steps), Waiting: a.shuffling}
	if !a.hangs {
		p.Activity = uint64(a.tracker.w.now.UnixNano())
	}
	for _, s := range a.sources {
		if s.problem != nil {
			p.FetchProblems = append(p.FetchProblems, s.problem)
			p.ReachedPeer = p.ReachedPeer ||
				s.problem.Kind == pb.FetchProblem_UNREACHABLE && a.reachedPeer.After(s.failingSince)
		}
	}
	return p
}
