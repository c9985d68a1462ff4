package client

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// shakyJobTracker breaks off after each event of a job that has three, and loses
// its reply to the first submit.
type shakyJobTracker struct {
	pb.UnimplementedJobTrackerServer
	tokens chan string
}

var errRestarting = status.Error(codes.Unavailable, "restarting")

func (*shakyJobTracker) WatchJob(request *pb.WatchRequest, stream grpc.ServerStreamingServer[pb.JobUpdate]) error {
	if request.FromEvent == 3 {
		return stream.Send(&pb.JobUpdate{Status: &pb.JobStatus{State: pb.State_SUCCEEDED}})
	}
	if err := stream.Send(&pb.JobUpdate{Events: []*pb.Event{{Sequence: request.FromEvent}}, Status: &pb.JobStatus{}}); err != nil {
		return err
	}
	return errRestarting
}

func (j *shakyJobTracker) SubmitJob(_ context.Context, request *pb.SubmitRequest) (*pb.JobStatus, error) {
	if j.tokens <- request.Token; len(j.tokens) == 1 {
		return nil, errRestarting
	}
	return &pb.JobStatus{Id: "accepted"}, nil
}

func dialShaky(t *testing.T) (*Client, *shakyJobTracker) {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	keyFile := filepath.Join(t.TempDir(), "key")
	must(rpc.CreateKey(keyFile))
	key, err := rpc.LoadKey(keyFile)
	must(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	server, jobTracker := key.NewServer(hclog.NewNullLogger()), &shakyJobTracker{tokens: make(chan string, 2)}
	pb.RegisterJobTrackerServer(server, jobTracker)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	c, err := Dial(&pb.Access{KeyFile: []byte(keyFile), Jobtracker: listener.Addr().String()})
	must(err)
	t.Cleanup(func() { c.Close() })
	return c, jobTracker
}

func TestWatchSeesEachEventOnceThroughOutages(t *testing.T) {
	c, _ := dialShaky(t)
	var events []int64
	var outages []bool
	watch := &Watch{OnEvent: func(e *pb.Event) { events = append(events, e.Sequence) }}
	if _, err := c.Watch(t.Context(), watch); !errors.Is(err, ErrUnavailable) {
		t.Fatalf("a watch without OnOutage gave %v, want it to give up", err)
	}
	watch.OnOutage = func(line string) { outages = append(outages, strings.Contains(line, "does not answer")) }
	if last, err := c.Watch(t.Context(), watch); last.GetState() != pb.State_SUCCEEDED {
		t.Fatalf("got %v, %v, want success", last, err)
	}
	if want := []int64{0, 1, 2}; !slices.Equal(events, want) {
		t.Errorf("got events %v, want %v", events, want)
	}
	if want := []bool{true, false, true, false}; !slices.Equal(outages, want) {
		t.Errorf("got outages %v, want %v", outages, want)
	}
}

func TestSubmitRepeatsOneToken(t *testing.T) {
	c, jobTracker := dialShaky(t)
	outages := 0
	job, err := c.Submit(t.Context(), &pb.SubmitRequest{}, nil, func(string) { outages++ })
	if job.GetId() != "accepted" || outages != 1 {
		t.Fatalf("got %v, %v after %d outages, want the job after one", job, err, outages)
	}
	if first, second := <-jobTracker.tokens, <-jobTracker.tokens; first == "" || first != second {
		t.Errorf("the tokens were %q and %q, want one token", first, second)
	}
}
