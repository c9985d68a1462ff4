package journal

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Long lists are read a page at a time: an open read transaction keeps the file
// from growing, and so would hold up commits.

// History returns what a scheduler needs to carry on.
func (j *Journal) History() (scheduler.History, error) {
	return view(j, func(r *reader) (history scheduler.History) {
		meta, trackers := r.tx.Bucket(metaBucket), r.tx.Bucket(trackersBucket)
		history.NextJob = id.Job{Stamp: j.stamp, Number: r.jobID(meta, nextKey).Number}
		history.Draining = get[pb.DrainingHosts](r, meta, drainingKey).GetHosts()
		r.fail(trackers.ForEach(func(name, _ []byte) error {
			history.Trackers = append(history.Trackers, need[pb.TrackerRecord](r, trackers, name))
			return nil
		}))
		for job, bucket := range r.jobs() {
			if final := r.final(bucket); !isSettled(final) {
				past := r.past(job, bucket, final == nil)
				past.Final = final
				history.Jobs = append(history.Jobs, past)
			}
		}
		return history
	})
}

// isSettled reports whether a job with this final status, if any, has ended and kept no work.
func isSettled(final *pb.JobStatus) bool { return final != nil && final.ResumableUntilMs == 0 }

// JobHistory returns what a scheduler needs to resume a job.
func (j *Journal) JobHistory(job id.Job) (scheduler.JobHistory, error) {
	return view(j, func(r *reader) scheduler.JobHistory { return r.past(job, r.job(job), true) })
}

func (r *reader) past(job id.Job, bucket *boltfile.Bucket, withTasks bool) scheduler.JobHistory {
	past := scheduler.JobHistory{ID: job, Plan: r.plan(bucket)}
	if r.err != nil {
		return past
	}
	// The id's key follows those of the events.
	cursor := bucket.Cursor()
	cursor.Seek(idKey)
	if last, _ := cursor.Prev(); len(last) > 0 && last[0] == eventPrefix {
		past.Events = int64(binary.BigEndian.Uint64(last[1:])) + 1
	}
	if withTasks {
		splits := r.splitsOf(bucket)
		past.Plan.Splits, _ = scan[pb.Split](r, splits, []byte{splitPrefix}, math.MaxInt)
		past.Plan.Kept, _ = scan[pb.Kept](r, splits, []byte{keptPrefix}, math.MaxInt)
		past.Attempts, _ = scan[pb.Attempt](r, bucket, []byte{attemptPrefix}, math.MaxInt)
		past.Verdict = get[pb.Verdict](r, bucket, verdictKey)
		if len(past.Plan.Splits) != int(past.Plan.Job.GetMaps()) {
			r.fail(fmt.Errorf("%w: %s has lost some of its splits", boltfile.ErrDamaged, job))
		}
	}
	return past
}

// LastJob returns the id and plan of the latest job for an output. The plan is nil if there is none.
func (j *Journal) LastJob(output []byte) (scheduler.JobHistory, error) {
	return view(j, func(r *reader) (last scheduler.JobHistory) {
		for job, bucket := range r.jobs() {
			if plan := r.plan(bucket); bytes.Equal(plan.Job.GetSpec().GetOutput(), output) {
				last = scheduler.JobHistory{ID: job, Plan: plan}
			}
		}
		return last
	})
}

// Successor names the first job after one that has published to an output, if there is one.
func (j *Journal) Successor(job id.Job, output []byte) (string, error) {
	return view(j, func(r *reader) string {
		for _, bucket := range r.jobsAfter(job.Number) {
			if final := r.final(bucket); final.GetState() == pb.State_SUCCEEDED && bytes.Equal(final.Output, output) {
				return final.Id
			}
		}
		return ""
	})
}

// JobWithToken returns the job that was submitted with a token, if there is one.
func (j *Journal) JobWithToken(token string) (job id.Job, found bool, err error) {
	found, err = view(j, func(r *reader) bool {
		tokens := r.tx.Bucket(tokensBucket)
		if tokens.Get([]byte(token)) != nil {
			job = r.jobID(tokens, []byte(token))
		}
		return job != id.Job{}
	})
	return job, found, err
}

// Jobs returns every job, oldest first.
func (j *Journal) Jobs() ([]id.Job, error) {
	return view(j, func(r *reader) (jobs []id.Job) {
		for job := range r.jobs() {
			jobs = append(jobs, job)
		}
		return jobs
	})
}

// FinalStatus returns the status of a job that has ended, and nil for one that
// has not.
func (j *Journal) FinalStatus(job id.Job) (*pb.JobStatus, error) {
	return view(j, func(r *reader) *pb.JobStatus { return r.final(r.job(job)) })
}

// FinalStatuses returns the FinalStatus of every job.
func (j *Journal) FinalStatuses() (map[id.Job]*pb.JobStatus, error) {
	return view(j, func(r *reader) map[id.Job]*pb.JobStatus {
		statuses := map[id.Job]*pb.JobStatus{}
		for job, bucket := range r.jobs() {
			statuses[job] = r.final(bucket)
		}
		return statuses
	})
}

// Events returns about size bytes of a job's events, from a sequence number on,
// and whether there are more.
func (j *Journal) Events(job id.Job, from int64, size int) (events []*pb.Event, more bool, err error) {
	events, err = view(j, func(r *reader) (page []*pb.Event) {
		page, more = scan[pb.Event](r, r.job(job), numberedKey(eventPrefix, max(0, from)), size)
		return page
	})
	return events, more, err
}

// Attempts returns about size bytes of a job's attempts in id order, from one on.
func (j *Journal) Attempts(from id.Attempt, size int) ([]*pb.Attempt, error) {
	return view(j, func(r *reader) []*pb.Attempt {
		page, _ := scan[pb.Attempt](r, r.job(from.Task.Job), attemptKey(from), size)
		return page
	})
}

// Attempt returns an attempt with its job and input.
func (j *Journal) Attempt(attempt id.Attempt) (*pb.AttemptDetail, error) {
	return view(j, func(r *reader) *pb.AttemptDetail {
		bucket := r.job(attempt.Task.Job)
		record := get[pb.Attempt](r, bucket, attemptKey(attempt))
		if record == nil {
			r.fail(fmt.Errorf("%s %w", attempt, ErrNotFound))
		}
		launch := &pb.Launch{Attempt: attempt.String(), Job: r.plan(bucket).Job, Split: r.split(bucket, attempt.Task)}
		return &pb.AttemptDetail{Attempt: record, Launch: launch}
	})
}
