package render

import (
	"fmt"
	"strings"
	"testing"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func TestFailureIsExplained(t *testing.T) {
	culprit := &pb.Attempt{
		Id: "attempt_1_0001_m_000002_3", Tracker: "tracker-3", State: pb.State_FAILED, Reason: "exit 3",
		Result: &pb.Result{Failure: &pb.Failure{
			LogTail: []byte(strings.Repeat("noise\n", 50) + "Traceback:\r\n\n\tbad \x1b[31mvalue\n  ~~^^\n"),
			Kind:    pb.Failure_BAD_RECORD,
			Record:  &pb.BadRecord{File: []byte("/in/a\nb"), Line: 12, Offset: 345, Text: []byte("{\x00\xff")},
		}},
	}
	job := &Job{
		Status: &pb.JobStatus{Id: "job_1_0001", Name: "parse", State: pb.State_FAILED, Error: "a map failed", SubmittedMs: 1000, EndedMs: 2540},
		Attempts: []*pb.Attempt{
			{Id: "attempt_1_0001_m_000001_0", Tracker: "tracker-1", State: pb.State_FAILED, Reason: "another task's"},
			{Id: "attempt_1_0001_m_000002_0", Tracker: "tracker-1", State: pb.State_FAILED, Reason: "signal 9"},
			{Id: "attempt_1_0001_m_000002_1", Tracker: "tracker-2", State: pb.State_KILLED, Reason: "the job ended"},
			{Id: "attempt_1_0001_m_000002_2", Tracker: "tracker-2", State: pb.State_FAILED, Reason: "exit 3"},
			culprit,
		},
		Culprit: &pb.AttemptDetail{Attempt: culprit, Launch: &pb.Launch{Split: &pb.Split{Ranges: []*pb.FileRange{
			{Path: []byte("/in/a\nb"), Offset: 100, Length: 400}, {Path: []byte("/in/c"), Length: 2048},
		}}}},
	}
	want := `job_1_0001 (parse) FAILED after 1.5s
  cause     a map failed
  task      task_1_0001_m_000002
  input     /in/a\nb, bytes 100 to 500, and 2 KiB of 1 more file up to /in/c
  attempts  #0 on tracker-1 FAILED: signal 9
            #2 on tracker-2, #3 on tracker-3 FAILED: exit 3
  record    /in/a\nb, line 12, offset 345:
            {\x00\xff
  log       | noise
` + strings.Repeat("            | noise\n", 7) + `            | Traceback:
            |     bad \x1b[31mvalue
  next      fix the program, or set such records aside with --skip-bad-records N
            the whole log:   mrmini job logs attempt_1_0001_m_000002_3
            run it by hand:  mrmini job replay attempt_1_0001_m_000002_3
`
	if got := job.Summary(); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestAttemptsDoNotRepeatTheCause(t *testing.T) {
	culprit := &pb.Attempt{Id: "attempt_1_0001_r_000000_1", Tracker: "t", State: pb.State_FAILED, Reason: "exit 3"}
	got := (&Job{
		Status:   &pb.JobStatus{Id: "job_1_0001", State: pb.State_FAILED, Error: "a task failed 2 times: exit 3"},
		Attempts: []*pb.Attempt{{Id: "attempt_1_0001_r_000000_0", Tracker: "t", State: pb.State_FAILED, Reason: "signal 9"}, culprit},
		Culprit:  &pb.AttemptDetail{Attempt: culprit},
	}).Summary()
	if want := "#0 on t FAILED: signal 9\n            #1 on t FAILED as above\n"; !strings.Contains(got, want) {
		t.Errorf("got:\n%swant it to hold %q", got, want)
	}
}

func TestAnAttemptWithNoReasonEndsInItsState(t *testing.T) {
	culprit := &pb.Attempt{Id: "attempt_1_0001_m_000000_0", Tracker: "t", State: pb.State_SUCCEEDED}
	status := &pb.JobStatus{Id: "job_1_0001", State: pb.State_FAILED, Error: "past the skip budget"}
	got := (&Job{Status: status, Attempts: []*pb.Attempt{culprit}, Culprit: &pb.AttemptDetail{Attempt: culprit}}).Summary()
	if want := "#0 on t SUCCEEDED\n"; !strings.Contains(got, want) {
		t.Errorf("got:\n%swant it to hold %q", got, want)
	}
}

func TestLogExcerptKeepsTheTopOfAGoStack(t *testing.T) {
	log := strings.Repeat("noise\n", 20) + "panic: boom\n\ngoroutine 1 [running]:\nmain.parse()\n" + strings.Repeat("frame\n", 20)
	if got, want := strings.Join(logExcerpt([]byte(log)), "\n"), "panic: boom\ngoroutine 1 [running]:\nmain.parse()\n"; !strings.HasPrefix(got, want) {
		t.Errorf("got %q, want it to begin %q", got, want)
	}
}

func TestSkewNamesTheHeaviestPartition(t *testing.T) {
	for _, test := range []struct {
		records []int64
		want    string
	}{
		{[]int64{500, 9000, 500}, "partition 1 (part-00001) got 90% of the 10,000 records"},
		{[]int64{9000, 1000}, "partition 0 (part-00000) got 90%"},
		{[]int64{4000, 6000}, ""},
		{[]int64{1, 90, 1}, ""},
		{[]int64{9000}, ""},
	} {
		job := &Job{Status: &pb.JobStatus{State: pb.State_SUCCEEDED}}
		for i, n := range test.records {
			counters := &pb.Counters{}
			counters.Add(pb.StandardCounter_REDUCE_INPUT_RECORDS, n)
			for number, state := range []pb.State{pb.State_LOST, pb.State_SUCCEEDED} {
				name := fmt.Sprintf("attempt_1_0001_r_%06d_%d", i, number)
				job.Attempts = append(job.Attempts, &pb.Attempt{Id: name, State: state, Result: &pb.Result{Counters: counters}})
			}
		}
		if got := job.Summary(); strings.Contains(got, "skew") != (test.want != "") || !strings.Contains(got, test.want) {
			t.Errorf("for %v got:\n%swant the warning %q", test.records, got, test.want)
		}
	}
}
