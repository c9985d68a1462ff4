package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// run runs a command to its end. One goroutine calls feed to write its input,
// and another calls take with each line of its output. When run returns, no
// process that the command started is left.
func (t *task) run(cmd command, feed func(*lineWriter) error, take func(line []byte) error) error {
	ctx, abort := context.WithCancelCause(t.engine.Context())
	defer abort(nil)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	stderr := newStderrFilter(t.engine, t.engine.Log, config.ReporterPrefix.Get(t.engine.Settings))
	r := &runningCommand{command: cmd, task: t.engine, sideDir: t.sideDir, stderrFilter: stderr}
	defer r.close()
	if err := r.start(t.env); err != nil {
		return err
	}

	stdin := t.rules.newLineWriter(r.stdin.ours)
	if cmd.cursor != nil && cmd.cursor.Searched() {
		stdin.tracker = &feedTracker{cursor: cmd.cursor, stdin: r.stdin}
		stdin.out = stdin.tracker
	}
	stdout := t.rules.newLineSplitter(take)
	var copying sync.WaitGroup
	for _, work := range []func() error{
		func() error { return r.writeInput(feed, stdin) },
		func() error { return r.readOutput(stdout) },
		r.readStderr,
	} {
		copying.Go(func() {
			if err := work(); err != nil {
				abort(err)
			}
		})
	}
	status, left, err := r.wait(ctx)
	background, logErr := r.backgroundReport() // before our own signals are in it
	killErr := r.tree.kill()
	if err := cmp.Or(killErr, err, logErr); err != nil {
		abort(err)
	}
	// Nobody is left to read. The output pipes end once they are empty, unless
	// they were passed to a process outside the tree. The task's timeout bounds that.
	_ = r.stdin.ours.SetDeadline(time.Now())
	stop := context.AfterFunc(ctx, r.interruptReads)
	copying.Wait()
	stop()
	if stdin.tracker != nil {
		stdin.tracker.report()
	}

	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !succeeded(status, t.engine.Settings) {
		return cmd.exitError(status, stderr.lastLines(1))
	}
	r.warnOfAcceptedCode(status)
	if err := t.judgeBackground(r, background, left); err != nil {
		return err
	}
	t.noteStderr(cmd, stderr)
	if r.leftInputUnread() {
		t.engine.Add(pb.StandardCounter_COMMANDS_WITH_UNREAD_INPUT, 1)
		t.engine.Warn(fmt.Sprintf("%v exited without reading all of its input", cmd))
	}
	return stdout.finish()
}

// A runningCommand is a command that has been started.
type runningCommand struct {
	command command
	task    *engine.Task
	sideDir string
	tree    *processTree
	jobLog  *os.File // see jobFunctions

	// We keep the command's end of stdin open too, to see what it leaves unread.
	stdin, stdout, stderr pipe
	stderrFilter          *stderrFilter

	inputCut bool // the command ended while writeInput had more for it
}

type pipe struct{ ours, theirs *os.File }

func (r *runningCommand) start(env []string) (err error) {
	r.stdin.theirs, r.stdin.ours, err = os.Pipe()
	if err != nil {
		return err
	}
	for _, p := range []*pipe{&r.stdout, &r.stderr} {
		p.ours, p.theirs, err = os.Pipe()
		if err != nil {
			return err
		}
		defer p.theirs.Close()
	}
	if !r.command.isPaced() {
		enlargePipe(r.stdin.theirs)
	} else if err := shrinkPipe(r.stdin.theirs); err != nil {
		return err
	}
	enlargePipe(r.stdout.theirs)
	if r.jobLog, err = newMemoryFile(); err != nil {
		return err
	}
	// The shell opens it by name, so that it takes none of the command's descriptors.
	jobLog := fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), r.jobLog.Fd())
	r.tree, err = startProcessTree(r.outputHolders, func() (int, error) {
		return r.command.start(env, jobLog, r.stdin.theirs, r.stdout.theirs, r.stderr.theirs)
	})
	return err
}

func (r *runningCommand) close() {
	for _, end := range []*os.File{r.stdin.ours, r.stdin.theirs, r.stdout.ours, r.stderr.ours, r.jobLog} {
		end.Close()
	}
}

func (r *runningCommand) interruptReads() {
	_ = r.stdout.ours.SetDeadline(time.Now())
	_ = r.stderr.ours.SetDeadline(time.Now())
}

// writeInput leaves stdin open after an error, so that the command is killed
// before it can act on half of its input.
func (r *runningCommand) writeInput(feed func(*lineWriter) error, w *lineWriter) error {
	err := feed(w)
	r.inputCut = errors.Is(err, os.ErrDeadlineExceeded)
	if err != nil && !r.inputCut {
		return err
	}
	return r.stdin.ours.Close()
}

func (r *runningCommand) leftInputUnread() bool {
	n, _ := r.stdin.theirs.Read(make([]byte, 1))
	return n > 0 || r.inputCut
}

func (r *runningCommand) readOutput(lines *lineSplitter) error {
	return r.drain(r.stdout.ours, func(batch []byte) error {
		_, err := lines.Write(batch)
		return err
	})
}

func (r *runningCommand) readStderr() error {
	err := r.drain(r.stderr.ours, func(batch []byte) error {
		_, err := r.stderrFilter.Write(batch)
		return err
	})
	if err != nil {
		return err
	}
	return r.stderrFilter.finish()
}

// drain reads a pipe to its end, into a buffer that grows while it is filled.
func (r *runningCommand) drain(pipe *os.File, take func(batch []byte) error) error {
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

// wait waits for the command to exit and, if it succeeds, for its output to be closed.
// The task's timeout bounds the first wait.
func (r *runningCommand) wait(ctx context.Context) (status syscall.WaitStatus, processesLeft bool, err error) {
	select {
	case <-ctx.Done():
		return 0, false, context.Cause(ctx)
	case status = <-r.tree.status:
		if succeeded(status, r.task.Settings) {
			processesLeft, err = r.waitForBackground(ctx)
		}
		return status, processesLeft, err
	}
}
