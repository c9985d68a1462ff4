package journal

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Long lists are read a page at a time: an open read transaction keeps the file
// from growing, and so would hold up commits.

// History returns what a scheduler needs to carry on.
func (j *Journal) History() (history scheduler.History, err error) {
	err = j.db.View(func(tx *boltfile.Tx) error {
		if history.NextJob, err = getJobID(tx.Bucket(metaBucket), nextKey); err != nil {
			return err
		}
		history.NextJob.Stamp = j.stamp
		draining, err := get[pb.DrainingHosts](tx.Bucket(metaBucket), drainingKey)
		if err != nil {
			return err
		}
		history.Draining = draining.GetHosts()
		err = tx.Bucket(trackersBucket).ForEach(func(key, value []byte) error {
			record := &pb.TrackerRecord{}
			history.Trackers = append(history.Trackers, record)
			return boltfile.Decode(key, value, record)
		})
		if err != nil {
			return err
		}
		return j.eachJob(tx, func(job id.Job, bucket *boltfile.Bucket) error {
			final, err := get[pb.JobStatus](bucket, statusKey)
			if err != nil || isSettled(final) {
				return err
			}
			past, err := readJob(job, bucket, final == nil)
			past.Final = final
			history.Jobs = append(history.Jobs, past)
			return err
		})
	})
	return history, err
}

// isSettled reports whether a job with this final status, if any, has ended and kept no work.
func isSettled(final *pb.JobStatus) bool { return final != nil && final.ResumableUntilMs == 0 }

// JobHistory returns what a scheduler needs to resume a job.
func (j *Journal) JobHistory(job id.Job) (past scheduler.JobHistory, err error) {
	err = j.viewJob(job, func(bucket *boltfile.Bucket) error {
		past, err = readJob(job, bucket, true)
		return err
	})
	return past, err
}

// LastJob returns the latest job for an output with its plan, or a nil plan.
func (j *Journal) LastJob(output []byte) (last id.Job, plan *pb.Plan, err error) {
	err = j.db.View(func(tx *boltfile.Tx) error {
		return j.eachJob(tx, func(job id.Job, bucket *boltfile.Bucket) error {
			other, err := readPlan(bucket)
			if bytes.Equal(other.GetJob().GetSpec().GetOutput(), output) {
				last, plan = job, other
			}
			return err
		})
	})
	return last, plan, err
}

func readJob(job id.Job, bucket *boltfile.Bucket, withTasks bool) (past scheduler.JobHistory, err error) {
	past.ID = job
	// The id's key follows those of the events.
	cursor := bucket.Cursor()
	cursor.Seek(idKey)
	if last, _ := cursor.Prev(); len(last) > 0 && last[0] == eventPrefix {
		past.Events = int64(binary.BigEndian.Uint64(last[1:])) + 1
	}
	if past.Plan, err = readPlan(bucket); err != nil || !withTasks {
		return past, err
	}
	if past.Verdict, err = get[pb.Verdict](bucket, verdictKey); err != nil {
		return past, err
	}
	splits, err := splitsOf(bucket)
	if err != nil {
		return past, err
	}
	if past.Plan.Splits, _, err = scan[pb.Split](splits, []byte{splitPrefix}, math.MaxInt); err != nil {
		return past, err
	}
	if len(past.Plan.Splits) != int(past.Plan.Job.GetMaps()) {
		return past, fmt.Errorf("%w: %s has lost some of its splits", boltfile.ErrDamaged, job)
	}
	if past.Plan.Kept, _, err = scan[pb.Kept](splits, []byte{keptPrefix}, math.MaxInt); err != nil {
		return past, err
	}
	past.Attempts, _, err = scan[pb.Attempt](bucket, []byte{attemptPrefix}, math.MaxInt)
	return past, err
}

// readPlan returns a job's plan without its splits and what it keeps.
func readPlan(bucket *boltfile.Bucket) (*pb.Plan, error) {
	plan := &pb.Plan{}
	return plan, boltfile.Decode(planKey, bucket.Get(planKey), plan)
}

// JobWithToken returns the job that was submitted with a token, if there is one.
func (j *Journal) JobWithToken(token string) (job id.Job, found bool, err error) {
	err = j.db.View(func(tx *boltfile.Tx) error {
		if found = tx.Bucket(tokensBucket).Get([]byte(token)) != nil; found {
			job, err = getJobID(tx.Bucket(tokensBucket), []byte(token))
		}
		return err
	})
	return job, found, err
}

// Jobs returns every job, oldest first.
func (j *Journal) Jobs() (jobs []id.Job, err error) {
	err = j.db.View(func(tx *boltfile.Tx) error {
		return j.eachJob(tx, func(job id.Job, _ *boltfile.Bucket) error {
			jobs = append(jobs, job)
			return nil
		})
	})
	return jobs, err
}

// FinalStatus returns the status of a job that has ended, and nil for one that
// has not.
func (j *Journal) FinalStatus(job id.Job) (status *pb.JobStatus, err error) {
	err = j.viewJob(job, func(bucket *boltfile.Bucket) error {
		status, err = get[pb.JobStatus](bucket, statusKey)
		return err
	})
	return status, err
}

// Events returns about size bytes of a job's events, from a sequence number on,
// and whether there are more.
func (j *Journal) Events(job id.Job, from int64, size int) (events []*pb.Event, more bool, err error) {
	err = j.viewJob(job, func(bucket *boltfile.Bucket) error {
		events, more, err = scan[pb.Event](bucket, numberedKey(eventPrefix, max(0, from)), size)
		return err
	})
	return events, more, err
}

// Attempts returns about size bytes of a job's attempts in id order, from one on.
func (j *Journal) Attempts(from id.Attempt, size int) (attempts []*pb.Attempt, err error) {
	err = j.viewJob(from.Task.Job, func(bucket *boltfile.Bucket) error {
		attempts, _, err = scan[pb.Attempt](bucket, attemptKey(from), size)
		return err
	})
	return attempts, err
}

// Attempt returns an attempt with its job and input.
func (j *Journal) Attempt(attempt id.Attempt) (*pb.AttemptDetail, error) {
	detail := &pb.AttemptDetail{Launch: &pb.Launch{Attempt: attempt.String()}}
	return detail, j.viewJob(attempt.Task.Job, func(bucket *boltfile.Bucket) (err error) {
		if detail.Attempt, err = get[pb.Attempt](bucket, attemptKey(attempt)); err != nil {
			return err
		} else if detail.Attempt == nil {
			return fmt.Errorf("%s %w", attempt, ErrNotFound)
		}
		plan, err := readPlan(bucket)
		detail.Launch.Job = plan.Job
		if err == nil {
			detail.Launch.Split, err = readSplit(bucket, attempt.Task)
		}
		return err
	})
}

func (j *Journal) viewJob(job id.Job, read func(*boltfile.Bucket) error) error {
	return j.db.View(func(tx *boltfile.Tx) error {
		bucket := tx.Bucket(jobsBucket).Bucket(jobKey(job))
		if bucket == nil || isExpired(bucket) {
			return fmt.Errorf("%s %w", job, ErrNotFound)
		}
		stored, err := getJobID(bucket, idKey)
		if err != nil {
			return err
		}
		if stored != job { // which has only its number
			return fmt.Errorf("%s %w", job, ErrNotFound)
		}
		return read(bucket)
	})
}

func (j *Journal) eachJob(tx *boltfile.Tx, visit func(id.Job, *boltfile.Bucket) error) error {
	jobs := tx.Bucket(jobsBucket)
	return jobs.ForEachBucket(func(key []byte) error {
		bucket := jobs.Bucket(key)
		if isExpired(bucket) {
			return nil
		}
		job, err := getJobID(bucket, idKey)
		if err != nil {
			return err
		}
		return visit(job, bucket)
	})
}

// message is a pointer to the protobuf message T.
type message[T any] interface {
	*T
	proto.Message
}

// get returns nil if there is no record under key.
func get[T any, M message[T]](bucket *boltfile.Bucket, key []byte) (*T, error) {
	value := bucket.Get(key)
	if value == nil {
		return nil, nil
	}
	record := new(T)
	return record, boltfile.Decode(key, value, M(record))
}

// scan returns the records whose keys are not before from, and begin with the
// same byte. It stops once it has size bytes, and reports whether there are more.
func scan[T any, M message[T]](bucket *boltfile.Bucket, from []byte, size int) (records []*T, more bool, err error) {
	cursor := bucket.Cursor()
	for key, value := cursor.Seek(from); len(key) > 0 && key[0] == from[0]; key, value = cursor.Next() {
		if size <= 0 {
			return records, true, nil
		}
		record := new(T)
		if err := boltfile.Decode(key, value, M(record)); err != nil {
			return nil, false, err
		}
		records = append(records, record)
		size -= len(value)
	}
	return records, false, nil
}
