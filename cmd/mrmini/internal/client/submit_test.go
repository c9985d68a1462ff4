package client

import (
	"context"
	"errors"
	"testing"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func (j *shakyJobTracker) AbandonSubmit(_ context.Context, request *pb.AbandonRequest) (*pb.AbandonResponse, error) {
	j.tokens <- "abandon " + request.Token
	return &pb.AbandonResponse{}, nil
}

func TestAnInterruptedSubmitIsAbandoned(t *testing.T) {
	c, jobTracker := dialShaky(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	if _, err := c.Submit(ctx, &Submission{}, func(string) { interrupt() }); !errors.Is(err, ErrInterrupted) {
		t.Fatalf("got %v, want ErrInterrupted", err)
	}
	if first, second := <-jobTracker.tokens, <-jobTracker.tokens; second != "abandon "+first {
		t.Errorf("the JobTracker got %q and then %q", first, second)
	}
}
