package client

import (
	"context"
	"errors"
	"testing"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func TestAnInterruptedSubmitIsNotRepeated(t *testing.T) {
	c, jobTracker := dialShaky(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	if _, err := c.Submit(ctx, &pb.SubmitRequest{}, nil, func(string) { interrupt() }); !errors.Is(err, ErrInterrupted) {
		t.Fatalf("got %v, want ErrInterrupted", err)
	}
	if calls := len(jobTracker.tokens); calls != 1 {
		t.Errorf("the JobTracker got %d calls", calls)
	}
}
