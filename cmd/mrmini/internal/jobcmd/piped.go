package jobcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/pipes"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/render"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// tidyPatience bounds each step of tidying up after a piped job.
const tidyPatience = 30 * time.Second

// A lifetime says what becomes of a job when the command that runs it is interrupted.
type lifetime int

const (
	// lasting jobs go on or, if embedded, can be resumed.
	lasting lifetime = iota
	// boundToInput jobs are killed, since the copy of their input goes.
	boundToInput
	// boundToOutput jobs are killed too, and their output's path is never used again.
	boundToOutput
)

// UsesPipes reports whether a job needs RunPiped.
func UsesPipes(job client.Job) bool {
	return job.Output == pipes.Standard || slices.ContainsFunc(job.Inputs, pipes.IsPipe)
}

// RunPiped is Run for a job that reads pipes, or prints its output. The job cannot
// outlast the call: if that is interrupted, the job is killed.
func (t *Target) RunPiped(ctx context.Context, job client.Job, stdin io.Reader, stdout io.Writer) (*render.Job, error) {
	access, defaults := &pb.Access{}, config.Settings{}
	if t.Cluster != nil {
		access, defaults = t.Cluster.Access(), t.Cluster.Settings
	}
	store := storage.New(access, job.Settings.Over(defaults))
	defer store.Close()
	spool, err := t.newSpool(ctx, store, job.Output)
	if err != nil {
		return nil, err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyPatience)
		defer cancel()
		if err := spool.Remove(ctx); err != nil {
			t.warn("cannot remove the piped data: " + err.Error())
		}
	}()

	bound := *t
	bound.lifetime = boundToInput
	if job.Output == pipes.Standard {
		bound.lifetime, job.Output = boundToOutput, spool.OutputDir()
	}
	if err := t.copyPipes(ctx, spool, &job, stdin, access, defaults); err != nil {
		return nil, interruptedOr(ctx, err)
	}
	ended, err := bound.Run(ctx, job, nil)
	if err != nil || bound.lifetime != boundToOutput {
		return ended, err
	}
	guarded, log := render.Guard(stdout), render.Guard(t.Log)
	if err := spool.Print(ctx, guarded, log, t.warn); err != nil {
		return ended, interruptedOr(ctx, err)
	}
	return ended, errors.Join(guarded.Close(), log.Close())
}

func interruptedOr(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return errkind.Errorf(client.ErrInterrupted, "interrupted")
	}
	return err
}

// newSpool chooses a place that every tracker sees.
func (t *Target) newSpool(ctx context.Context, store *storage.Store, output string) (spool *pipes.Spool, err error) {
	var parent string
	switch {
	case t.Cluster == nil || t.Cluster.Local != nil:
		parent = filepath.Join(cluster.StateDir(), "pipes")
		err = os.MkdirAll(parent, 0o700)
	case t.Cluster.NameNode != "":
		parent = "hdfs:///"
		err = store.Probe(ctx, []string{parent})
	default:
		// The hosts must share the output's directory anyway. For "-" this is the
		// working directory, and a host that lacks it says so.
		output, err = storage.Resolve(output)
		parent, _ = storage.Split(output)
	}
	if err != nil {
		return nil, err
	}
	files, canHold := store.FSOf(parent).(storage.RenameFS)
	if !canHold {
		return nil, errors.New("on several hosts, a pipe needs hdfsmini, or an output on a file system that they share")
	}
	return pipes.NewSpool(ctx, files, parent)
}

// copyPipes puts copies in the place of a job's pipes.
func (t *Target) copyPipes(ctx context.Context, spool *pipes.Spool, job *client.Job, stdin io.Reader,
	access *pb.Access, defaults config.Settings,
) error {
	var piped, others []string
	for _, path := range job.Inputs {
		if pipes.IsPipe(path) {
			piped = append(piped, path)
		} else {
			others = append(others, path)
		}
	}
	if len(piped) == 0 {
		return nil
	}
	// What is read from a pipe is gone, so first find what else is wrong with the job.
	job.Inputs = append(slices.Clip(others), spool.InputDir())
	trial, err := client.Prepare(ctx, *job, access, defaults)
	if err != nil {
		return err
	}
	trial.Close()

	job.Inputs = others
	file, isFile := stdin.(*os.File)
	if isFile && render.IsTerminal(file) && slices.ContainsFunc(piped, pipes.IsStdin) {
		t.note("Reading the input from the terminal; Ctrl-D ends it")
	}
	for _, pipe := range piped {
		copied, err := spool.Copy(ctx, pipe, stdin)
		if err != nil {
			return err
		}
		job.AddCopy(copied)
	}
	return nil
}

// killAbandoned ends a job that cannot outlast its command, whose wait has ended in err.
func killAbandoned(ctx context.Context, c *client.Client, job string, err error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyPatience)
	defer cancel()
	var status *pb.JobStatus
	killErr := c.AcrossFailover(ctx, func() (err error) {
		status, err = c.Kill(ctx, job)
		return err
	})
	if killErr != nil {
		return fmt.Errorf("%w, and %s could not be killed: %w", err, job, killErr)
	}
	return fmt.Errorf("%w; a job with a pipe cannot be continued, so %s has ended: %v", err, job, status.State)
}
