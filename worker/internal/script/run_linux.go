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

	"golang.org/x/sys/unix"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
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
	stderr := newStderrFilter(t.engine, t.engine.Log, t.reporterPrefix)
	stderr.copied, stderr.original = []byte(cmd.copied), []byte(cmd.file)
	r := &runningCommand{task: t, command: cmd, stderrFilter: stderr}
	defer r.close()
	if err := r.start(); err != nil {
		return err
	}
	if t.commandTimeout > 0 {
		defer t.engine.Allow(t.commandTimeout, func() { abort(r.timeoutError()) })()
	}

	stdin := &lineWriter{options: t.options, Writer: t.input}
	stdin.Reset(r.stdin.ours)
	tracker := &feedTracker{cursor: cmd.cursor, stdin: r.stdin}
	if cmd.cursor != nil && cmd.cursor.Searched {
		tracker.before = cmd.cursor.Position()
		stdin.Reset(tracker)
		stdin.onItem = func() error { return tracker.beginItem(stdin) }
	}
	stdout := &lineSplitter{options: t.options, take: take}
	var output io.Writer = stdout
	if cmd.stdout != nil {
		output = cmd.stdout
	} else if t.engine.SaveStdout != nil {
		output = io.MultiWriter(stdout, t.engine.SaveStdout)
	}
	var copying sync.WaitGroup
	for _, work := range []func() error{
		func() error { return r.writeInput(feed, stdin) },
		func() error { return r.drain(r.stdout.ours, output) },
		func() error { return cmp.Or(r.drain(r.stderr.ours, stderr), stderr.finish()) },
	} {
		copying.Go(func() {
			if err := work(); err != nil {
				abort(err)
			}
		})
	}
	status, left, err := r.wait(ctx)
	failures, stopped, logErr := r.backgroundFailures() // before our own signals cause any
	killErr := r.tree.kill()
	if err := cmp.Or(killErr, err, logErr); err != nil {
		abort(err)
	}
	// Nobody is left to read. The output pipes end once they are empty, unless
	// they were passed to a process outside the tree. The task's timeout bounds that.
	_ = r.stdin.ours.SetDeadline(time.Now())
	stop := context.AfterFunc(ctx, func() {
		_ = r.stdout.ours.SetDeadline(time.Now())
		_ = r.stderr.ours.SetDeadline(time.Now())
	})
	copying.Wait()
	stop()
	if stdin.onItem != nil {
		tracker.report()
	}

	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !r.accept(status) {
		return r.exitError(status)
	}
	if err := r.judgeBackground(failures, stopped, left); err != nil {
		return err
	}
	t.noteStderr(cmd, stderr)
	if unread, _ := r.stdin.theirs.Read(make([]byte, 1)); unread > 0 || r.inputCut {
		t.engine.Add(pb.StandardCounter_COMMANDS_WITH_UNREAD_INPUT, 1)
		t.engine.Warn(fmt.Sprintf("%v exited without reading all of its input", cmd))
	}
	if stdout.looksBinary() {
		t.engine.WarnOnce("binary-output", fmt.Sprintf("%v prints binary data, but its output is taken as lines, "+
			"which may be sorted and get a last line end; 'mrmini each' keeps a command's output byte for byte", cmd))
	}
	if cmd.stdout != nil {
		return nil
	}
	return cmp.Or(stdout.finish(), t.takeSideFiles(cmd))
}

// A runningCommand is a command that has been started.
type runningCommand struct {
	*task
	command command
	tree    *processTree
	jobLog  *os.File // see jobFunctions

	// We keep the command's end of stdin open too, to see what it leaves unread.
	stdin, stdout, stderr pipe
	stderrFilter          *stderrFilter

	inputCut bool // the command ended while writeInput had more for it
}

type pipe struct{ ours, theirs *os.File }

func (r *runningCommand) start() (err error) {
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
	if err := r.sizePipes(); err != nil {
		return err
	}
	// The log needs no room on a disk. The shell opens it by name, so that it takes none
	// of the command's descriptors.
	log, err := unix.MemfdCreate("mrmini", unix.MFD_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("memfd_create", err)
	}
	r.jobLog = os.NewFile(uintptr(log), fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), log))
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("adopt a command's orphans: %w", err)
	}
	pid, err := r.command.start(r.env, r.jobLog.Name(), stdio{r.stdin.theirs, r.stdout.theirs, r.stderr.theirs})
	if err == nil {
		r.tree = newProcessTree(pid, r.outputHolders)
	}
	return err
}

// sizePipes gives a paced run the stdin of one buffer that it needs.
func (r *runningCommand) sizePipes() error {
	enlarge(r.stdout.theirs)
	if cursor := r.command.cursor; cursor != nil {
		if _, last, paced := cursor.Paced(); paced && cursor.Position() < last {
			_, err := unix.FcntlInt(r.stdin.theirs.Fd(), unix.F_SETPIPE_SZ, os.Getpagesize())
			return err
		}
	}
	enlarge(r.stdin.theirs)
	return nil
}

// enlarge lets the command and the worker each do several batches in a turn. A pipe takes
// memory only as it fills, and works if the kernel refuses.
func enlarge(pipe *os.File) { _, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, 4*batchSize) }

func (r *runningCommand) close() {
	for _, end := range []*os.File{r.stdin.ours, r.stdin.theirs, r.stdout.ours, r.stderr.ours, r.jobLog} {
		end.Close()
	}
}

// writeInput leaves stdin open after an error, so that the command is killed
// before it can act on half of its input.
func (r *runningCommand) writeInput(feed func(*lineWriter) error, w *lineWriter) error {
	err := feed(w)
	if err == nil {
		err = w.Flush()
	}
	r.inputCut = errors.Is(err, os.ErrDeadlineExceeded)
	if err != nil && !r.inputCut {
		return err
	}
	return r.stdin.ours.Close()
}

// drain reads a pipe to its end, into a buffer that grows while it is filled.
func (r *runningCommand) drain(pipe *os.File, to io.Writer) error {
	buffer := make([]byte, 4<<10)
	for {
		n, err := pipe.Read(buffer)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if r.engine.Progress(); pipe == r.stdout.ours {
			r.printed = true
		}
		if _, err := to.Write(buffer[:n]); err != nil {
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
		if r.succeeded(status) {
			processesLeft, err = r.waitForBackground(ctx)
		}
		return status, processesLeft, err
	}
}

// hasWriter reports whether any process holds the other end of a pipe that we read.
func hasWriter(pipe *os.File) bool {
	events := []unix.PollFd{{}}
	if raw, err := pipe.SyscallConn(); err == nil {
		// After an error, such as EINTR, the caller asks again.
		_ = raw.Control(func(fd uintptr) {
			events[0].Fd = int32(fd)
			_, _ = unix.Poll(events, 0)
		})
	}
	return events[0].Revents&unix.POLLHUP == 0
}
