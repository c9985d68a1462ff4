package jobcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/embedded"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/render"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/jobfiles"
	"github.com/mrmini/mrmini/internal/mapred/workerproc"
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

// Replay runs a map attempt here, with its records going to stdout, and explains a
// failure. It publishes nothing, and has no timeout.
func (t *Target) Replay(ctx context.Context, attempt id.Attempt, stdout io.Writer) error {
	root, err := os.MkdirTemp("", "mrmini-replay-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	if root, err = filepath.Abs(root); err != nil {
		return err
	}
	assignment := &pb.Assignment{ScratchDirs: [][]byte{[]byte(root)}, Replay: true}
	request := &pb.Request{Kind: &pb.Request_Assignment{Assignment: assignment}}
	var workspace *jobfiles.Workspace
	err = t.withJob(ctx, attempt.Task.Job.String(), func(c connection) error {
		detail, err := c.Attempt(ctx, attempt.String())
		files := filepath.Join(root, "files")
		if err := cmp.Or(err, os.RemoveAll(files)); err != nil { // An earlier try may have laid a part.
			return err
		}
		assignment.Launch, request.Access = detail.Launch, c.Access
		workspace, err = c.Lay(ctx, detail.Launch.Job.Spec, files)
		return err
	})
	if err != nil {
		return err
	}
	t.note("Replaying %s on %s", attempt, render.Split(assignment.Launch.Split))
	records, log := render.Guard(stdout), render.Guard(t.Log)
	report, err := workerproc.Run(ctx, workerproc.Command{
		Argv: workerproc.Argv(assignment.Launch.Job.Spec.Program, workerproc.Launcher(), workspace.Binary),
		Dir:  workspace.Dir, TempDir: workspace.Temp, Stdout: records, Log: log,
	}, request)
	if err := errors.Join(err, ctx.Err(), records.Close(), log.Close()); err != nil {
		return interruptedOr(ctx, err)
	}
	fmt.Fprint(t.Log, render.Replayed(report.GetResult()))
	if report.GetResult().GetState() != pb.State_SUCCEEDED {
		return fmt.Errorf("the replay of %s failed", attempt)
	}
	return nil
}
