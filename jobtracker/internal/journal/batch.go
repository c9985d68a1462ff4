package journal

import (
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Batch is encoded records, in order. It shares no memory with the scheduler.
type Batch []write

type write struct {
	bucket []byte
	job    []byte // the key of the job's own bucket, within jobsBucket
	key    []byte
	value  []byte // nil deletes the key
}

// Size returns the bytes of the batch's keys and values.
func (b Batch) Size() (size int) {
	for _, w := range b {
		size += len(w.key) + len(w.value)
	}
	return size
}

// Encode returns the writes that store a turn's records.
func Encode(effects scheduler.Effects) (Batch, error) {
	var e encoder
	for _, record := range effects.Records {
		e.record(record)
	}
	for _, name := range effects.Forget {
		e.batch = append(e.batch, write{bucket: trackersBucket, key: []byte(name)})
	}
	return e.batch, e.err
}

type encoder struct {
	batch Batch
	err   error
}

func (e *encoder) put(bucket, job, key []byte, message proto.Message) {
	value, err := boltfile.Encode(key, message)
	e.batch, e.err = append(e.batch, write{bucket, job, key, value}), errors.Join(e.err, err)
}

func (e *encoder) record(record scheduler.Record) {
	job := jobKey(record.Job)
	switch message := record.Message.(type) {
	case *pb.TrackerRecord:
		e.put(trackersBucket, nil, []byte(message.Name), message)
	case *pb.DrainingHosts:
		e.put(metaBucket, nil, drainingKey, message)
	case *pb.Plan:
		e.put(jobsBucket, job, idKey, jobRecord(record.Job))
		e.plan(record.Job, message)
		if message.SplitSet != "" {
			e.put(jobsBucket, job, splitSetKey, &pb.Plan{SplitSet: message.SplitSet})
		} else {
			for i, split := range message.Splits {
				e.put(jobsBucket, job, numberedKey(splitPrefix, int64(i)), split)
			}
			for i, kept := range message.Kept {
				e.put(jobsBucket, job, numberedKey(keptPrefix, int64(i)), kept)
			}
		}
		e.put(metaBucket, nil, nextKey, jobRecord(id.Job{Stamp: record.Job.Stamp, Number: record.Job.Number + 1}))
	case *pb.Resumption:
		e.batch = append(e.batch, write{bucket: tokensBucket, key: []byte(message.OldToken)},
			write{jobsBucket, job, verdictKey, nil}, write{jobsBucket, job, statusKey, nil})
		e.plan(record.Job, message.Plan)
	case *pb.Attempt:
		attempt, err := id.ParseAttempt(message.Id)
		e.err = errors.Join(e.err, err)
		e.put(jobsBucket, job, attemptKey(attempt), message)
	case *pb.Event:
		e.put(jobsBucket, job, numberedKey(eventPrefix, message.Sequence), message)
	case *pb.Verdict:
		e.put(jobsBucket, job, verdictKey, message)
	case *pb.JobStatus:
		e.put(jobsBucket, job, statusKey, message)
	}
}

// plan leaves out what grows with the job, which is stored apart so that the rest can be read without it.
func (e *encoder) plan(job id.Job, plan *pb.Plan) {
	e.put(jobsBucket, jobKey(job), planKey, &pb.Plan{
		Job: plan.Job, Token: plan.Token, SubmittedMs: plan.SubmittedMs, SeenOutput: plan.SeenOutput,
		KeptCounters: plan.KeptCounters, ResumeKey: plan.ResumeKey, ResumedFrom: plan.ResumedFrom,
	})
	e.put(tokensBucket, nil, []byte(plan.Token), jobRecord(job))
}

func (b Batch) apply(tx *boltfile.Tx) (err error) {
	for _, w := range b {
		bucket := tx.Bucket(w.bucket)
		if w.job != nil {
			if bucket, err = bucket.CreateBucketIfNotExists(w.job); err != nil {
				return err
			}
		}
		if w.value == nil {
			err = bucket.Delete(w.key)
		} else {
			err = bucket.Put(w.key, w.value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
