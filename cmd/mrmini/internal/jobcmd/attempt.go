package jobcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/embedded"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/render"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// CopyLog writes an attempt's log, as it is now, to w.
func (t *Target) CopyLog(ctx context.Context, w io.Writer, attempt id.Attempt) error {
	if saved := embedded.SavedLog(attempt); saved != nil {
		defer saved.Close()
		return copyGuarded(w, saved)
	}
	// The log waits in a file, so that a pager at w holds up no embedded run.
	log, err := os.CreateTemp("", "mrmini-log-")
	if err != nil {
		return err
	}
	defer log.Close()
	if err := os.Remove(log.Name()); err != nil {
		return err
	}
	err = t.withJob(ctx, attempt.Task.Job.String(), func(c connection) error {
		return errors.Join(log.Truncate(0), c.Client.CopyLog(ctx, io.NewOffsetWriter(log, 0), attempt.String()))
	})
	if err != nil {
		return err
	}
	return copyGuarded(w, log)
}

func copyGuarded(w io.Writer, log io.Reader) error {
	guarded := render.Guard(w)
	_, err := io.Copy(guarded, log)
	return errors.Join(err, guarded.Close())
}

// Replay runs a map attempt here, with its records going to stdout, and
// explains a failure.
func (t *Target) Replay(ctx context.Context, attempt id.Attempt, stdout io.Writer) error {
	var replay *client.Replay
	err := t.withJob(ctx, attempt.Task.Job.String(), func(c connection) (err error) {
		replay, err = c.FetchReplay(ctx, attempt.String())
		return err
	})
	if replay != nil {
		defer replay.Close()
	}
	if err != nil {
		return err
	}
	t.note("Replaying %s on %s", attempt, render.Split(replay.Launch.Split))
	records, log := render.Guard(stdout), render.Guard(t.Log)
	result, err := replay.Run(ctx, records, log)
	if err := errors.Join(err, records.Close(), log.Close()); err != nil {
		return err
	}
	fmt.Fprint(t.Log, render.Replayed(result))
	if result.GetState() == pb.State_SUCCEEDED {
		return nil
	}
	return fmt.Errorf("the replay of %s failed", attempt)
}
