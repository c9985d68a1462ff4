package jobcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobspec"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/pipes"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/render"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// tidyTimeout bounds each step of tidying up after a piped job.
const tidyTimeout = 30 * time.Second

// RunPiped is Run for a job that reads pipes, or prints its output. The job cannot
// outlast the call: if that is interrupted, the job is killed.
func (t *Target) RunPiped(ctx context.Context, job jobspec.Job, stdin io.Reader, stdout io.Writer) (*render.Job, error) {
	// The spool must go however this ends, so a closed reader or terminal may not end the
	// process. A write to the reader then fails with EPIPE.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		hangUp, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
		ctx = hangUp
	}
	store := storage.New(t.access(), job.Settings.Over(t.Defaults()))
	defer store.Close()
	spool, err := t.newSpool(ctx, store, job.Output)
	if err != nil {
		return nil, err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
		defer cancel()
		if err := spool.Remove(ctx); err != nil {
			t.warn("cannot remove the piped data: " + err.Error())
		}
	}()

	t.piped, t.printed = true, job.Output == pipes.Standard
	if t.printed {
		job.Output, job.Settings[config.HeaderApart.Name] = spool.OutputDir(), "true"
	}
	if err := t.copyPipes(ctx, spool, &job, stdin); err != nil {
		return nil, interruptedOr(ctx, err)
	}
	ended, err := t.Run(ctx, job)
	if err != nil || !t.printed {
		return ended, err
	}
	guarded, log := render.Guard(stdout), render.Guard(t.Log)
	if err := spool.Print(ctx, guarded, log, t.warn); err != nil {
		return ended, interruptedOr(ctx, err)
	}
	return ended, errors.Join(guarded.Close(), log.Close())
}

// newSpool chooses a place that every tracker sees.
func (t *Target) newSpool(ctx context.Context, store *storage.Store, output string) (spool *pipes.Spool, err error) {
	var parent string
	switch {
	case t.Cluster == nil || t.Cluster.IsOnThisMachine():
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
func (t *Target) copyPipes(ctx context.Context, spool *pipes.Spool, job *jobspec.Job, stdin io.Reader) error {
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
	checked, err := jobspec.Prepare(ctx, *job, t.access(), t.Defaults())
	if err != nil {
		return err
	}
	checked.Close()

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
func (c connection) killAbandoned(ctx context.Context, err error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	var status *pb.JobStatus
	killErr := c.AcrossFailover(ctx, func() (err error) {
		status, err = c.Client.Kill(ctx, c.job)
		return err
	})
	if killErr != nil {
		return fmt.Errorf("%w, and %s could not be killed: %w", err, c.job, killErr)
	}
	return fmt.Errorf("%w; a job with a pipe cannot be continued, so %s has ended: %v", err, c.job, status.State)
}
