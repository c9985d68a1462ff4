package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mrmini/mrmini/internal/attempt"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// run runs a command to its end. One goroutine calls feed to write its input,
// and another calls take with each line of its output. When run returns, no
// process that the command started is left.
func (c *call) run(cmd command, feed func(*lineWriter) error, take func(line []byte) error) error {
	ctx, abort := context.WithCancelCause(c.task.Context())
	defer abort(nil)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	r := &running{command: cmd, task: c.task}
	defer r.close()
	if err := r.start(c.env); err != nil {
		return err
	}

	stdout := c.newLineSplitter(take)
	stderr := newStderrFilter(c.task, c.task.Log, config.ReporterPrefix.Get(c.task.Settings))
	var copying sync.WaitGroup
	for _, work := range []func() error{
		func() error { return r.writeInput(feed, c.newLineWriter(r.stdin.ours)) },
		func() error { return r.readOutput(stdout) },
		func() error { return r.readStderr(stderr) },
	} {
		copying.Go(func() {
			if err := work(); err != nil {
				abort(err)
			}
		})
	}
	status, err := r.wait(ctx)
	if err := cmp.Or(r.family.kill(), err); err != nil {
		abort(err)
	}
	// Nobody is left to read. The output pipes end once they are empty, unless
	// they were passed to a stranger, for whom we wait until the task times out.
	_ = r.stdin.ours.SetDeadline(time.Now())
	stop := context.AfterFunc(ctx, r.interruptReads)
	copying.Wait()
	stop()

	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !succeeded(status, c.task.Settings):
		return cmd.exitError(status, stderr.lastLine())
	case r.leftInputUnread():
		c.task.Add(pb.StandardCounter_COMMANDS_WITH_UNREAD_INPUT, 1)
		c.task.Warn(fmt.Sprintf("%v exited without reading all of its input", cmd))
	}
	return stdout.finish()
}

// running is a command that has been started.
type running struct {
	command
	task   *attempt.Task
	family *family

	// We keep the command's end of stdin open too, to see what it leaves unread.
	stdin, stdout, stderr pipe

	inputCut bool // set by writeInput
	// outputSteps is odd while a batch of output is being taken, which may hold
	// the writer up.
	outputSteps atomic.Uint64
}

type pipe struct{ ours, theirs *os.File }

func (r *running) start(env []string) (err error) {
	if r.stdin.theirs, r.stdin.ours, err = os.Pipe(); err != nil {
		return err
	}
	for _, p := range []*pipe{&r.stdout, &r.stderr} {
		if p.ours, p.theirs, err = os.Pipe(); err != nil {
			return err
		}
		defer p.theirs.Close()
	}
	enlargePipe(r.stdin.theirs)
	enlargePipe(r.stdout.theirs)
	r.family, err = startFamily(func() (int, error) {
		return r.command.start(env, r.stdin.theirs, r.stdout.theirs, r.stderr.theirs)
	})
	return err
}

func (r *running) close() {
	for _, end := range []*os.File{r.stdin.ours, r.stdin.theirs, r.stdout.ours, r.stderr.ours} {
		end.Close()
	}
}

func (r *running) interruptReads() {
	_ = r.stdout.ours.SetDeadline(time.Now())
	_ = r.stderr.ours.SetDeadline(time.Now())
}

// writeInput leaves stdin open after an error, so that the command is killed
// before it can act on half of its input.
func (r *running) writeInput(feed func(*lineWriter) error, w *lineWriter) error {
	err := feed(w)
	if r.inputCut = errors.Is(err, os.ErrDeadlineExceeded); err != nil && !r.inputCut {
		return err
	}
	return r.stdin.ours.Close()
}

func (r *running) leftInputUnread() bool {
	n, _ := r.stdin.theirs.Read(make([]byte, 1))
	return n > 0 || r.inputCut
}

func (r *running) readOutput(lines *lineSplitter) error {
	return r.drain(r.stdout.ours, func(batch []byte) error {
		r.outputSteps.Add(1)
		defer r.outputSteps.Add(1)
		_, err := lines.Write(batch)
		return err
	})
}

func (r *running) readStderr(filter *stderrFilter) error {
	err := r.drain(r.stderr.ours, func(batch []byte) error {
		_, err := filter.Write(batch)
		return err
	})
	if err != nil {
		return err
	}
	return filter.finish()
}

// drain reads a pipe to its end, into a buffer that grows while it is filled.
func (r *running) drain(pipe *os.File, take func(batch []byte) error) error {
	buffer := make([]byte, 4<<10)
	for {
		n, err := pipe.Read(buffer)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		r.task.Progress()
		if err := take(buffer[:n]); err != nil {
			return err
		}
		if n == len(buffer) && n < batchSize {
			buffer = make([]byte, 2*n)
		}
	}
}

// wait waits for the command, and if it succeeds, for the work that it has left
// in the background. The task's timeout bounds the wait for the command.
func (r *running) wait(ctx context.Context) (syscall.WaitStatus, error) {
	select {
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	case status := <-r.family.status:
		if !succeeded(status, r.task.Settings) {
			return status, nil
		}
		return status, r.waitForBackground(ctx)
	}
}
