package journal

import (
	"cmp"
	"fmt"
	"iter"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A reader reads in one transaction, and keeps its first error. From then on it finds
// nothing, so a function can read all that it needs and leave the error to view.
type reader struct {
	tx  *boltfile.Tx
	err error
}

func view[T any](j *Journal, read func(*reader) T) (result T, err error) {
	err = j.db.View(func(tx *boltfile.Tx) error {
		r := &reader{tx: tx}
		result = read(r)
		return r.err
	})
	return result, err
}

func (r *reader) fail(err error) { r.err = cmp.Or(r.err, err) }

// job returns a job's bucket.
func (r *reader) job(job id.Job) *boltfile.Bucket {
	bucket := r.tx.Bucket(jobsBucket).Bucket(jobKey(job)) // which has only its number
	if bucket == nil || isExpired(bucket) || r.jobID(bucket, idKey) != job {
		r.fail(fmt.Errorf("%s %w", job, ErrNotFound))
	}
	return bucket
}

// jobsAfter walks the jobs in the history with higher numbers than one, oldest first.
func (r *reader) jobsAfter(number int) iter.Seq2[id.Job, *boltfile.Bucket] {
	return func(yield func(id.Job, *boltfile.Bucket) bool) {
		jobs := r.tx.Bucket(jobsBucket)
		cursor := jobs.Cursor()
		for key, _ := cursor.Seek(jobKey(id.Job{Number: number + 1})); key != nil && r.err == nil; key, _ = cursor.Next() {
			if bucket := jobs.Bucket(key); bucket != nil && !isExpired(bucket) && !yield(r.jobID(bucket, idKey), bucket) {
				return
			}
		}
	}
}

func (r *reader) jobs() iter.Seq2[id.Job, *boltfile.Bucket] { return r.jobsAfter(0) }

func (r *reader) jobID(bucket *boltfile.Bucket, key []byte) id.Job {
	job, err := id.ParseJob(need[pb.JobRequest](r, bucket, key).Job)
	r.fail(err)
	return job
}

// plan returns a job's plan without its splits and what it keeps.
func (r *reader) plan(job *boltfile.Bucket) *pb.Plan { return need[pb.Plan](r, job, planKey) }

// final returns nil for a job that has not ended.
func (r *reader) final(job *boltfile.Bucket) *pb.JobStatus {
	return get[pb.JobStatus](r, job, statusKey)
}

// message is a pointer to the protobuf message T.
type message[T any] interface {
	*T
	proto.Message
}

// need returns a record without which the file is damaged. It is never nil.
func need[T any, M message[T]](r *reader, bucket *boltfile.Bucket, key []byte) *T {
	record := new(T)
	if r.err == nil {
		r.err = boltfile.Decode(key, bucket.Get(key), M(record))
	}
	return record
}

// get returns nil if there is no record under key.
func get[T any, M message[T]](r *reader, bucket *boltfile.Bucket, key []byte) *T {
	if r.err != nil || bucket.Get(key) == nil {
		return nil
	}
	return need[T, M](r, bucket, key)
}

// scan returns the records whose keys are not before from, and begin with the
// same byte. It stops once it has size bytes, and reports whether there are more.
func scan[T any, M message[T]](r *reader, bucket *boltfile.Bucket, from []byte, size int) (records []*T, more bool) {
	if r.err != nil {
		return nil, false
	}
	cursor := bucket.Cursor()
	for key, value := cursor.Seek(from); len(key) > 0 && key[0] == from[0]; key, value = cursor.Next() {
		if size <= 0 {
			return records, true
		}
		record := new(T)
		r.fail(boltfile.Decode(key, value, M(record)))
		records, size = append(records, record), size-len(value)
	}
	return records, false
}
