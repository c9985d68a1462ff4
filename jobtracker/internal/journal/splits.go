package journal

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"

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
	j.storing.RLock()
	if err := storePages(ctx, j, plan.SplitSet, keptPrefix, plan.Kept); err != nil {
		return j.storing.RUnlock, err
	}
	return j.storing.RUnlock, storePages(ctx, j, plan.SplitSet, splitPrefix, plan.Splits)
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
func (j *Journal) Split(task id.Task) (*pb.Split, error) {
	return view(j, func(r *reader) *pb.Split { return r.split(r.job(task.Job), task) })
}

func (r *reader) split(job *boltfile.Bucket, task id.Task) *pb.Split {
	if task.Kind != id.Map {
		return nil
	}
	return get[pb.Split](r, r.splitsOf(job), numberedKey(splitPrefix, int64(task.Index)))
}

// splitsOf returns the bucket that has a job's splits.
func (r *reader) splitsOf(job *boltfile.Bucket) *boltfile.Bucket {
	pointer := get[pb.Plan](r, job, splitSetKey)
	if pointer == nil {
		return job
	}
	set := r.tx.Bucket(splitsBucket).Bucket([]byte(pointer.SplitSet))
	if set == nil {
		r.fail(fmt.Errorf("%w: split set %s is missing", boltfile.ErrDamaged, pointer.SplitSet))
	}
	return set
}
