package journal

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// StoreSplits writes a large plan's splits and what it keeps ahead of it, a page in each
// transaction, and sets its SplitSet. It leaves a small plan as it is.
//
// The caller calls release, after an error too, once the plan is journalled or
// never will be. Expire then deletes the splits unless a job has them.
func (j *Journal) StoreSplits(ctx context.Context, plan *pb.Plan) (release func(), err error) {
	if len(rpc.FirstPage(plan.Splits)) == len(plan.Splits) && len(rpc.FirstPage(plan.Kept)) == len(plan.Kept) {
		return func() {}, nil
	}
	plan.SplitSet = rand.Text()
	release = j.hold(plan.SplitSet)
	if err := storePages(ctx, j, plan.SplitSet, keptPrefix, plan.Kept); err != nil {
		return release, err
	}
	return release, storePages(ctx, j, plan.SplitSet, splitPrefix, plan.Splits)
}

func (j *Journal) hold(set string) (release func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.held[set] = true
	return func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		delete(j.held, set)
	}
}

func storePages[M proto.Message](ctx context.Context, j *Journal, set string, prefix byte, records []M) error {
	first := 0
	for page := range rpc.Pages(records) {
		err := j.db.Update(func(tx *boltfile.Tx) error {
			bucket, err := tx.Bucket(splitsBucket).CreateBucketIfNotExists([]byte(set))
			if err != nil {
				return err
			}
			bucket.FillPages() // Nothing is ever put between these keys.
			for i := 0; err == nil && i < len(page); i++ {
				err = boltfile.Put(bucket, numberedKey(prefix, int64(first+i)), page[i])
			}
			return err
		})
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		first += len(page)
	}
	return nil
}

// Split returns the input of a map, and nil for a reduce.
func (j *Journal) Split(task id.Task) (split *pb.Split, err error) {
	err = j.viewJob(task.Job, func(bucket *boltfile.Bucket) error {
		split, err = readSplit(bucket, task)
		return err
	})
	return split, err
}

func readSplit(job *boltfile.Bucket, task id.Task) (*pb.Split, error) {
	splits, err := splitsOf(job)
	if err != nil || task.Kind != id.Map {
		return nil, err
	}
	return get[pb.Split](splits, numberedKey(splitPrefix, int64(task.Index)))
}

// splitsOf returns the bucket that has a job's splits.
func splitsOf(job *boltfile.Bucket) (*boltfile.Bucket, error) {
	pointer, err := get[pb.Plan](job, splitSetKey)
	if err != nil || pointer == nil {
		return job, err
	}
	set := job.Tx().Bucket(splitsBucket).Bucket([]byte(pointer.SplitSet))
	if set == nil {
		return nil, fmt.Errorf("%w: split set %s is missing", boltfile.ErrDamaged, pointer.SplitSet)
	}
	return set, nil
}

// unusedSplitSets returns the names of the sets that no job has or is to have.
func (j *Journal) unusedSplitSets() (unused [][]byte, err error) {
	j.mu.Lock() // so that no set passes from its holder to its job unseen
	defer j.mu.Unlock()
	err = j.db.View(func(tx *boltfile.Tx) error {
		used := map[string]bool{}
		err := j.eachJob(tx, func(_ id.Job, bucket *boltfile.Bucket) error {
			pointer, err := get[pb.Plan](bucket, splitSetKey)
			used[pointer.GetSplitSet()] = true
			return err
		})
		if err != nil {
			return err
		}
		return tx.Bucket(splitsBucket).ForEachBucket(func(name []byte) error {
			if !used[string(name)] && !j.held[string(name)] {
				unused = append(unused, slices.Clone(name))
			}
			return nil
		})
	})
	return unused, err
}
