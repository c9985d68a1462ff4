package journal

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// What one transaction may delete.
const keysPerDelete, bytesPerDelete = 10_000, 64 << 20

// Expire deletes the jobs that ended before a time, and all but the last most
// to have ended, unless they are resumable. bbolt reuses their pages, so the file stays bounded. It
// returns the hashes of the shipped files that the remaining jobs use.
func (j *Journal) Expire(ctx context.Context, before time.Time, most int) (shipped map[string]bool, err error) {
	shipped = map[string]bool{}
	ended, err := view(j, func(r *reader) (ended []endedJob) {
		for job, bucket := range r.jobs() {
			if final := r.final(bucket); isSettled(final) {
				ended = append(ended, endedJob{job, r.plan(bucket), final.EndedMs})
			} else {
				addShipped(shipped, r.plan(bucket))
			}
		}
		return ended
	})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(ended, func(a, b endedJob) int { return cmp.Compare(a.endedMs, b.endedMs) })
	for i, e := range ended {
		if len(ended)-i <= most && e.endedMs >= before.UnixMilli() {
			addShipped(shipped, e.plan)
		} else if err := j.Remove(e.job); err != nil && !errors.Is(err, ErrNotFound) { // A user may have been quicker.
			return nil, err
		}
	}
	return shipped, j.deleteUnused(ctx)
}

type endedJob struct {
	job     id.Job
	plan    *pb.Plan
	endedMs int64
}

func addShipped(hashes map[string]bool, plan *pb.Plan) {
	for _, file := range plan.Job.GetSpec().ShippedFiles() {
		hashes[file.Sha256] = true
	}
}

// Remove takes a job that has ended out of the history in one step, however large it is.
// Expire frees its space.
func (j *Journal) Remove(job id.Job) error {
	return j.db.Update(func(tx *boltfile.Tx) error {
		r := &reader{tx: tx}
		bucket := r.job(job)
		token := r.plan(bucket).Token
		if r.err != nil {
			return r.err
		}
		return errors.Join(tx.Bucket(tokensBucket).Delete([]byte(token)), boltfile.Put(bucket, expiredKey, jobRecord(job)))
	})
}

func isExpired(job *boltfile.Bucket) bool { return job.Get(expiredKey) != nil }

// A bucketPath names a bucket within one of the file's root.
type bucketPath struct{ parent, name []byte }

// deleteUnused deletes expired jobs and unused split sets, those that a crash
// has left among them.
func (j *Journal) deleteUnused(ctx context.Context) error {
	unused, err := j.unusedBuckets()
	for err == nil && len(unused) > 0 && ctx.Err() == nil {
		err = j.db.Update(func(tx *boltfile.Tx) error {
			gone, err := shrink(tx.Bucket(unused[0].parent), unused[0].name)
			if gone {
				unused = unused[1:]
			}
			return err
		})
	}
	return err
}

// unusedBuckets leaves the split sets for a later round while any waits for its plan.
func (j *Journal) unusedBuckets() ([]bucketPath, error) {
	noneWaits := j.storing.TryLock()
	if noneWaits {
		defer j.storing.Unlock()
	}
	return view(j, func(r *reader) (unused []bucketPath) {
		used := map[string]bool{}
		for _, bucket := range r.jobs() {
			used[get[pb.Plan](r, bucket, splitSetKey).GetSplitSet()] = true
		}
		collect := func(parent []byte, isUnused func(name []byte) bool) {
			r.fail(r.tx.Bucket(parent).ForEachBucket(func(name []byte) error {
				if isUnused(name) {
					unused = append(unused, bucketPath{parent, slices.Clone(name)})
				}
				return nil
			}))
		}
		collect(jobsBucket, func(key []byte) bool { return isExpired(r.tx.Bucket(jobsBucket).Bucket(key)) })
		collect(splitsBucket, func(set []byte) bool { return noneWaits && !used[string(set)] })
		return unused
	})
}

// shrink deletes a bucket if it is small, and otherwise its first records.
func shrink(parent *boltfile.Bucket, name []byte) (gone bool, err error) {
	bucket := parent.Bucket(name)
	cursor := bucket.Cursor()
	var first [][]byte
	key, value := cursor.First()
	for size := 0; key != nil && len(first) < keysPerDelete && size < bytesPerDelete; key, value = cursor.Next() {
		first = append(first, key)
		size += len(value)
	}
	if key == nil {
		return true, parent.DeleteBucket(name)
	}
	for _, key := range first {
		if err := bucket.Delete(key); err != nil {
			return false, err
		}
	}
	return false, nil
}
