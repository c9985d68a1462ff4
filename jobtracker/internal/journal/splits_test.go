package journal

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const manySplits = 25_000

var largeJob = id.Job{Stamp: 1, Number: 1}

func largePlan() *pb.Plan {
	plan := &pb.Plan{Token: "large", Job: &pb.Job{Maps: manySplits}}
	for i := range int64(manySplits) {
		plan.Splits = append(plan.Splits, &pb.Split{Ranges: []*pb.FileRange{{Path: make([]byte, 100), Offset: i}}})
	}
	return plan
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// count returns how many buckets there are in a bucket, and the last transaction's number.
func (j *Journal) count(t *testing.T, name []byte) (buckets, transaction int) {
	check(t, j.db.DB.View(func(tx *bolt.Tx) error {
		transaction = tx.ID()
		return tx.Bucket(name).ForEachBucket(func([]byte) error {
			buckets++
			return nil
		})
	}))
	return buckets, transaction
}

func TestALargePlanIsStoredAheadOfItsTurn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal.db")
	j := must(Open(path, time.UnixMicro(1)))
	plan := largePlan()
	release := must(j.StoreSplits(t.Context(), plan))
	must(j.Expire(t.Context(), time.Now(), 0)) // It must spare splits that wait for their plan,
	batch := must(Encode(scheduler.Effects{Records: []scheduler.Record{{Job: largeJob, Message: plan}}}))
	if batch.Size() > 1000 {
		t.Errorf("the turn writes %d bytes", batch.Size())
	}
	check(t, j.Write(batch))
	release()
	must(j.Expire(t.Context(), time.Now(), 0)) // and those that have it.
	must(j.StoreSplits(t.Context(), largePlan()))
	check(t, j.Close())

	j = must(Open(path, time.Now()))
	defer j.Close()
	must(j.Expire(t.Context(), time.Now(), 0))
	if sets, _ := j.count(t, splitsBucket); sets != 1 {
		t.Errorf("there are %d split sets, want none for the plan that never came", sets)
	}
	splits := must(j.History()).Jobs[0].Plan.Splits
	for i := range manySplits {
		if got := splits[i].Ranges[0].Offset; got != int64(i) {
			t.Fatalf("split %d has offset %d", i, got)
		}
	}
	if got := must(j.Split(id.Task{Job: largeJob, Index: 24_999})); got.Ranges[0].Offset != 24_999 {
		t.Errorf("the last split is %v", got)
	}
}

func TestALargeJobExpiresAtOnceAndIsDeletedBitByBit(t *testing.T) {
	j := must(Open(filepath.Join(t.TempDir(), "journal.db"), time.UnixMicro(1)))
	defer j.Close()
	check(t, j.Write(must(Encode(scheduler.Effects{Records: []scheduler.Record{
		{Job: largeJob, Message: largePlan()}, {Job: largeJob, Message: &pb.JobStatus{}},
	}}))))
	stopped, stop := context.WithCancel(t.Context())
	stop()
	must(j.Expire(stopped, time.Now(), 0))
	_, err := j.FinalStatus(largeJob)
	if !errors.Is(err, ErrNotFound) || len(must(j.Jobs())) > 0 || len(must(j.History()).Jobs) > 0 {
		t.Errorf("a job that is yet to be deleted is still in the history (%v)", err)
	}

	_, before := j.count(t, jobsBucket)
	must(j.Expire(t.Context(), time.Now(), 0))
	if jobs, after := j.count(t, jobsBucket); jobs != 0 || after-before != 3 {
		t.Errorf("%d transactions left %d jobs, want 3 and none", after-before, jobs)
	}
}
