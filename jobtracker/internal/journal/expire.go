package journal

import (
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
	type entry struct {
		job     id.Job
		plan    *pb.Plan
		endedMs int64
	}
	var running, ended []entry
	err = j.db.View(func(tx *boltfile.Tx) error {
		return j.eachJob(tx, func(job id.Job, bucket *boltfile.Bucket) error {
			plan, planErr := readPlan(bucket)
			status, statusErr := get[pb.JobStatus](bucket, statusKey)
			if !isSettled(status) {
				running = append(running, entry{job, plan, 0})
			} else {
				ended = append(ended, entry{job, plan, status.EndedMs})
			}
			return errors.Join(planErr, statusErr)
		})
	})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(ended, func(a, b entry) int { return int(a.endedMs - b.endedMs) })
	for len(ended) > 0 && (len(ended) > most || ended[0].endedMs < before.UnixMilli()) {
		if err := j.markExpired(ended[0].job, ended[0].plan.Token); err != nil {
			return nil, err
		}
		ended = ended[1:]
	}
	if err := j.deleteUnused(ctx); err != nil {
		return nil, err
	}
	shipped = map[string]bool{}
	for _, kept := range slices.Concat(running, ended) {
		for _, file := range kept.plan.Job.GetSpec().ShippedFiles() {
			shipped[file.Sha256] = true
		}
	}
	return shipped, nil
}

// Remove takes a job that has ended out of the history. Expire frees its space.
func (j *Journal) Remove(job id.Job) error {
	var plan *pb.Plan
	err := j.viewJob(job, func(bucket *boltfile.Bucket) (err error) {
		plan, err = readPlan(bucket)
		return err
	})
	if err != nil {
		return err
	}
	return j.markExpired(job, plan.Token)
}

// markExpired takes a job out of the history in one step, however large it is.
func (j *Journal) markExpired(job id.Job, token string) error {
	return j.db.Update(func(tx *boltfile.Tx) error {
		bucket := tx.Bucket(jobsBucket).Bucket(jobKey(job))
		if bucket == nil {
			return nil // Remove and Expire may both have chosen it.
		}
		return errors.Join(
			tx.Bucket(tokensBucket).Delete([]byte(token)),
			boltfile.Put(bucket, expiredKey, jobRecord(job)),
		)
	})
}

func isExpired(job *boltfile.Bucket) bool { return job.Get(expiredKey) != nil }

// deleteUnused deletes expired jobs and unused split sets, those that a crash
// has left among them.
func (j *Journal) deleteUnused(ctx context.Context) error {
	var expired [][]byte
	err := j.db.View(func(tx *boltfile.Tx) error {
		jobs := tx.Bucket(jobsBucket)
		return jobs.ForEachBucket(func(key []byte) error {
			if isExpired(jobs.Bucket(key)) {
				expired = append(expired, slices.Clone(key))
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	sets, err := j.unusedSplitSets()
	if err != nil {
		return err
	}
	return errors.Join(j.deleteBuckets(ctx, jobsBucket, expired), j.deleteBuckets(ctx, splitsBucket, sets))
}

func (j *Journal) deleteBuckets(ctx context.Context, parent []byte, names [][]byte) error {
	for len(names) > 0 && ctx.Err() == nil {
		var gone bool
		err := j.db.Update(func(tx *boltfile.Tx) (err error) {
			gone, err = shrink(tx.Bucket(parent), names[0])
			return err
		})
		if err != nil {
			return err
		}
		if gone {
			names = names[1:]
		}
	}
	return nil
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
