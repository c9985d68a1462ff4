package jobtracker

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// submitMaps submits a job with no reducers, whose every map may fail.
func (f *fixture) submitMaps(maps int) *pb.JobRequest {
	f.check(os.WriteFile(filepath.Join(f.dir, "in"), []byte(strings.Repeat("\n", maps)), 0o600))
	request := f.request("out")
	request.Spec.Settings = map[string][]byte{
		"mrmini.split.size": []byte("1"), "mapred.reduce.tasks": []byte("0"),
		"mapred.map.max.attempts": []byte("1"), "mapred.max.map.failures.percent": []byte("100"),
	}
	job, err := f.client.SubmitJob(f.Context(), request)
	f.check(err)
	return &pb.JobRequest{Job: job.Id}
}

// runMaps acts as a tracker that takes all maps at once, and reports their
// results in one heartbeat. It returns once that is journalled.
func (f *fixture) runMaps(maps int, result *pb.Result) {
	stream, err := f.client.Connect(f.Context())
	f.check(err)
	f.check(stream.Send(&pb.Heartbeat{Registration: &pb.Registration{
		Name: "a", Host: "a", Address: f.server.Addr(),
		Incarnation: 1, Stream: 1, MapSlots: int32(maps),
	}}))
	beat := &pb.Heartbeat{}
	for len(beat.Attempts) < maps {
		order, err := stream.Recv()
		f.check(err)
		if launch := order.GetLaunch(); launch != nil {
			beat.Attempts = append(beat.Attempts, &pb.AttemptReport{Attempt: launch.Attempt, Result: result})
		}
	}
	f.check(pb.SendHeartbeat(beat, rpc.MaxMessage, stream.Send))
	for acknowledged := false; !acknowledged; {
		order, err := stream.Recv()
		f.check(err)
		acknowledged = order.GetAcknowledge() != ""
	}
}

func receiveAll[T any](stream grpc.ServerStreamingClient[T], err error) (messages []*T, _ error) {
	for err == nil {
		var message *T
		if message, err = stream.Recv(); err == nil {
			messages = append(messages, message)
		}
	}
	if errors.Is(err, io.EOF) {
		return messages, nil
	}
	return messages, err
}

// patient keeps a tracker that sends no further heartbeats in good standing.
var patient = map[string]string{"mrmini.heartbeat.interval": "1m", "mapred.tasktracker.expiry.interval": "10m"}

func TestResultsThatTogetherPassTheMessageLimit(t *testing.T) {
	const maps, logSize = 20, 7 << 19 // 70 MiB in all
	f := newFixture(t, patient).start()
	job := f.submitMaps(maps)
	f.runMaps(maps, &pb.Result{State: pb.State_FAILED, Failure: &pb.Failure{LogTail: make([]byte, logSize)}})
	pages, err := receiveAll(f.client.ListAttempts(t.Context(), job))
	f.check(err)
	total := 0
	for _, page := range pages {
		for _, attempt := range page.Attempts {
			total += len(attempt.Result.GetFailure().GetLogTail())
		}
	}
	if total != maps*logSize {
		t.Errorf("the attempts hold %d bytes of logs, want %d", total, maps*logSize)
	}
}

func TestManyDroppedTasksAreListedApart(t *testing.T) {
	const maps = 700 // Their reasons fill more than a page, and so do their events.
	why := strings.Repeat("x", 2000)
	f := newFixture(t, patient).start()
	job := f.submitMaps(maps)
	f.runMaps(maps, &pb.Result{State: pb.State_FAILED, Failure: &pb.Failure{Message: why}})

	updates, err := receiveAll(f.client.WatchJob(t.Context(), &pb.WatchRequest{Job: job.Job}))
	f.check(err)
	told := 0
	for _, update := range updates {
		for _, event := range update.Events {
			if event.Kind == "task-dropped" {
				told++
			}
		}
	}
	last := updates[len(updates)-1].Status
	if told != maps || len(last.Dropped) != 100 || last.MoreDropped != maps-100 {
		t.Errorf("events tell of %d; the status lists %d and counts %d more",
			told, len(last.Dropped), last.MoreDropped)
	}

	pages, err := receiveAll(f.client.ListDropped(t.Context(), job))
	f.check(err)
	var listed []*pb.DroppedTask
	for _, page := range pages {
		listed = append(listed, page.Tasks...)
	}
	if len(pages) < 2 || len(pages) > maps/2 || len(listed) != maps {
		t.Fatalf("%d pages list %d", len(pages), len(listed))
	}
	for i, task := range listed {
		if !strings.HasSuffix(task.Id, fmt.Sprintf("_m_%06d", i)) || task.Split.Ranges[0].Offset != int64(i) ||
			task.Reason != "its last attempt ended with: "+why {
			t.Fatalf("dropped task %d is %.200v", i, task)
		}
	}
}

func TestAJobTooLargeToLaunchIsRefused(t *testing.T) {
	f := newFixture(t, nil).start()
	request := f.request("out")
	request.Spec.Env = [][]byte{make([]byte, 49<<20)}
	_, err := f.client.SubmitJob(t.Context(), request)
	if status.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), "limit of 48") {
		t.Errorf("got %v, want a refusal that names the limit", err)
	}
}
