package jobtracker

import (
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func TestEarlyAndLateReducersLearnTheLatestOfEachMap(t *testing.T) {
	f := newFixture(t, patient).start()
	request := f.request("out")
	request.Spec.Settings[config.SplitSize.Name] = []byte("1000")
	submitted, err := f.client.SubmitJob(t.Context(), request)
	f.check(err)
	job, maps := &pb.JobRequest{Job: submitted.Id}, int(submitted.Maps.Total)
	early, err := f.client.WatchMapOutputs(t.Context(), job)
	f.check(err)
	f.runMaps(maps, &pb.Result{State: pb.State_SUCCEEDED, Digest: 7})
	// hear reads until it has an entry for each map, none of which may be out of date.
	hear := func(stream pb.JobTracker_WatchMapOutputsClient, doubtful bool) {
		for heard := map[int32]bool{}; len(heard) < maps; {
			page, err := stream.Recv()
			f.check(err)
			for _, output := range page.Outputs {
				if heard[output.Map] = true; output.Version != 7 || output.Doubtful != doubtful {
					t.Fatalf("got %v, want version 7, and doubtful to be %v", output, doubtful)
				}
			}
		}
	}
	hear(early, false)

	again, err := f.client.Connect(t.Context()) // The tracker comes back without its output.
	f.check(err)
	f.check(again.Send(&pb.Heartbeat{Registration: &pb.Registration{
		Name: "a", Host: "a", Address: f.server.Addr(), Incarnation: 1, Stream: 2,
	}}))
	hear(early, true)
	late, err := f.client.WatchMapOutputs(t.Context(), job)
	f.check(err)
	hear(late, true)

	_, err = f.client.KillJob(t.Context(), job)
	f.check(err)
	for _, stream := range []pb.JobTracker_WatchMapOutputsClient{early, late} {
		if _, err := receiveAll(stream, nil); status.Code(err) != codes.NotFound {
			t.Errorf("after the job's end got %v, want NotFound", err)
		}
	}
}
