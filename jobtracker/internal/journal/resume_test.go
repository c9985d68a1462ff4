package journal

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func openNew(t *testing.T) *Journal {
	j := must(Open(filepath.Join(t.TempDir(), "journal.db"), time.UnixMicro(1)))
	t.Cleanup(func() { check(t, j.Close()) })
	return j
}

// record writes one turn, and returns its size.
func (j *Journal) record(t *testing.T, job id.Job, messages ...proto.Message) int {
	t.Helper()
	var effects scheduler.Effects
	for _, message := range messages {
		effects.Records = append(effects.Records, scheduler.Record{Job: job, Message: message})
	}
	batch := must(Encode(effects))
	check(t, j.Write(batch))
	return batch.Size()
}

func keepingPlan(token string, kept int) *pb.Plan {
	plan := &pb.Plan{
		Token: token, ResumeKey: []byte("key"), SeenOutput: []byte("seen"), KeptCounters: &pb.Counters{Standard: []int64{7}},
		Job: &pb.Job{Maps: 1, Spec: &pb.JobSpec{Name: token}}, Splits: []*pb.Split{{Hosts: []string{"host"}}},
	}
	for i := range kept {
		plan.Kept = append(plan.Kept, &pb.Kept{Files: []*pb.KeptFile{{Name: fmt.Appendf(nil, "%01000d", i)}}})
	}
	return plan
}

func TestResumptionTakesBackTheEndAndKeepsTheWork(t *testing.T) {
	for _, kept := range []int{2, 2500} { // The second takes three pages.
		j, job := openNew(t), id.Job{Stamp: 1, Number: 1}
		plan := keepingPlan("first", kept)
		release := must(j.StoreSplits(t.Context(), plan))
		winner := &pb.Attempt{Id: id.Attempt{Task: id.Task{Job: job}}.String(), State: pb.State_SUCCEEDED}
		size := j.record(t, job, plan, winner, &pb.Event{}, &pb.Verdict{State: pb.State_FAILED},
			&pb.JobStatus{State: pb.State_FAILED, ResumableUntilMs: 5})
		release()
		if ended := must(j.History()).Jobs[0]; ended.Final.GetResumableUntilMs() != 5 || ended.Events != 1 || ended.Plan.Kept != nil {
			t.Errorf("the job comes back as %v with %d events and %d kept parts", ended.Final, ended.Events, len(ended.Plan.Kept))
		}

		resumed := must(j.JobHistory(job)).Plan
		resumed.Token, resumed.Job.Spec.Name, resumed.ResumedFrom = "second", "second", 1
		if size += j.record(t, job, &pb.Resumption{Plan: resumed, OldToken: "first"}); size > 5000 {
			t.Errorf("with %d kept parts the turns write %d bytes", kept, size)
		}
		must(j.Expire(t.Context(), time.Now(), 0))

		got, want := must(j.History()).Jobs[0], keepingPlan("second", kept)
		want.ResumedFrom = 1
		if !proto.Equal(got.Plan, want) {
			t.Errorf("the plan is %.300v, want %.300v", got.Plan, want)
		}
		if got.Final != nil || got.Verdict != nil || len(got.Attempts) != 1 {
			t.Errorf("got the status %v, the verdict %v and the attempts %v, want only the winner", got.Final, got.Verdict, got.Attempts)
		}
		for token, want := range map[string]bool{"first": false, "second": true} {
			if _, found, err := j.JobWithToken(token); found != want || err != nil {
				t.Errorf("the token %s is found: %v, %v", token, found, err)
			}
		}
	}
}

func TestExpirySparesAJobUntilItsWorkIsGone(t *testing.T) {
	j, job := openNew(t), id.Job{Stamp: 1, Number: 1}
	j.record(t, job, keepingPlan("token", 0))
	for _, until := range []int64{5, 1} { // kept, and being removed
		j.record(t, job, &pb.JobStatus{ResumableUntilMs: until})
		must(j.Expire(t.Context(), time.Now(), 0))
		if jobs := must(j.Jobs()); !slices.Equal(jobs, []id.Job{job}) {
			t.Fatalf("the jobs are %v, although one is resumable until %d", jobs, until)
		}
	}
	j.record(t, job, &pb.JobStatus{})
	must(j.Expire(t.Context(), time.Now(), 0))
	if _, err := j.JobHistory(job); !errors.Is(err, ErrNotFound) {
		t.Errorf("a job whose work is gone gives %v, want ErrNotFound", err)
	}
}
