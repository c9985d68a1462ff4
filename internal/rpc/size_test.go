package rpc

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func TestPagesAreCutByBytes(t *testing.T) {
	var items []*pb.Chunk
	for _, kibibytes := range []int{400, 400, 400, 3000, 1, 1, 1} {
		items = append(items, &pb.Chunk{Data: make([]byte, kibibytes<<10)})
	}
	var lengths []int
	for page := range Pages(items) {
		lengths = append(lengths, len(page))
	}
	if want := []int{2, 1, 1, 3}; !slices.Equal(lengths, want) {
		t.Errorf("got pages of %v, want %v", lengths, want)
	}
}

// KillJob refuses with the text that it is given.
func (panicking) KillJob(_ context.Context, request *pb.JobRequest) (*pb.JobStatus, error) {
	return nil, status.Error(codes.NotFound, request.Job)
}

func TestLongErrorsArriveUnderTheLowerHeaderLimit(t *testing.T) {
	// gRPC reads this only when the process starts.
	const lowerLimit = "GRPC_GO_EXPERIMENTAL_ENABLE_8KB_DEFAULT_HEADER_LIST_SIZE"
	if os.Getenv(lowerLimit) == "" {
		again := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		again.Env = append(os.Environ(), lowerLimit+"=true")
		if output, err := again.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return
	}
	key := newKey(t)
	conn, err := key.Dial(serve(t, key))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for sent, want := range map[string]string{
		strings.Repeat("é", 10_000):  strings.Repeat("é", 10_000),
		strings.Repeat("é", 900_000): strings.Repeat("é", 128<<10) + "...",
	} {
		_, err := pb.NewJobTrackerClient(conn).KillJob(t.Context(), &pb.JobRequest{Job: sent})
		if status.Code(err) != codes.NotFound || Message(err) != want {
			t.Errorf("an error of %d bytes came as %d: %.200v", len(sent), len(Message(err)), err)
		}
	}
}
