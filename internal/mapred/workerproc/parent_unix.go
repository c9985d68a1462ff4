//go:build unix

package workerproc

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/base/procgroup"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// niceness keeps busy workers from delaying the daemons' heartbeats.
const niceness = 5

// FirstFile is the descriptor of a worker's first Command.Files.
const FirstFile = linkDescriptor + 1

// Command is a worker to start.
type Command struct {
	Argv   []string
	Dir    string
	Log    io.Writer // gets its standard error; nil discards
	Stdout io.Writer // gets its standard output; nil means Log
	// TempDir, if set, is the absolute path of what it gets, by a short path, as $TMPDIR.
	TempDir string
	// Files become its descriptors from FirstFile on.
	Files []*os.File
	// SamePriority is for the child of a worker, whose priority is low already.
	SamePriority bool
}

// Self names the running program. On Linux that holds even once its file has been
// replaced, so that versions cannot mix.
func Self() string {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe"
	}
	self, _ := os.Executable() // Without it, starting a worker fails.
	return self
}

// Launcher returns the command by which mrmini starts itself as a worker.
func Launcher() []string { return []string{Self(), "worker"} }

// Argv returns the command line for a job's program. launcher is the command
// that runs what is compiled into mrmini, and binary is where the job's own
// program lies, if it has one.
func Argv(program *pb.Program, launcher []string, binary string) []string {
	if program.GetBinary() != nil {
		return []string{binary}
	}
	return append(slices.Clone(launcher), cmp.Or(program.GetBuiltin(), "script"))
}

// A Process is a running worker with every process that it has started.
type Process struct {
	group   *procgroup.Group
	socket  *net.UnixConn
	reports *bufio.Reader
}

// Start starts a worker, waits for its greeting and sends it the request. ctx bounds
// only that. After a success the caller must call Wait or Close.
func Start(ctx context.Context, command Command, request *pb.Request) (*Process, error) {
	process, err := spawn(command)
	if err != nil {
		return nil, err
	}
	go process.watch()
	defer context.AfterFunc(ctx, process.Kill)()
	if err := process.handshake(request); err != nil {
		process.Close()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return process, nil
}

// Run serves a parent that is no tracker. It starts a worker for one request, waits for
// it to end, and returns its result or description.
func Run(ctx context.Context, command Command, request *pb.Request) (*pb.Report, error) {
	worker, err := Start(ctx, command, request)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, worker.Kill)()
	report, err := worker.Next()
	for err == nil && report.GetProgress() != nil {
		report, err = worker.Next()
	}
	if exit := worker.Wait(); err != nil {
		return nil, errkind.Errorf(ErrNoReport, "the program %v", exit)
	}
	return report, nil
}

func isInPlace(command Command) bool {
	_, programErr := os.Stat(command.Argv[0])
	_, dirErr := os.Stat(cmp.Or(command.Dir, "."))
	return programErr == nil && dirErr == nil
}

func spawn(command Command) (*Process, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	nice := niceness
	if command.SamePriority {
		nice = 0
	}
	env := []string{linkVariable + "=1"}
	var tempDir, tempLink string
	if command.TempDir != "" {
		tempDir, tempLink = shorten(command.TempDir)
		env = append(env, "TMPDIR="+tempDir)
	}
	group, err := procgroup.Start(procgroup.Command{
		Argv:       command.Argv,
		Dir:        command.Dir,
		Env:        env,
		Stdout:     cmp.Or(command.Stdout, command.Log),
		Stderr:     command.Log,
		Files:      append([]*os.File{theirs}, command.Files...),
		Nice:       nice,
		KillStrays: true,
		TempFile:   tempLink,
	})
	if err != nil {
		ours.Close()
		// ENOENT is for a missing loader, unless the program or its directory has gone.
		if errors.Is(err, syscall.ENOEXEC) || errors.Is(err, syscall.ENOENT) && isInPlace(command) {
			return nil, errkind.Errorf(ErrMustRebuild,
				"the job's program cannot be executed (%w): build it for this system, with CGO_ENABLED=0", err)
		}
		if errors.Is(err, syscall.EACCES) && procgroup.OnNoexecMount(command.Argv[0]) {
			return nil, errkind.Errorf(ErrNoexec,
				"the job's program %s is on a file system that is mounted noexec", command.Argv[0])
		}
		return nil, err
	}
	return &Process{group, ours, bufio.NewReader(ours)}, nil
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	// The lock keeps other children from inheriting the ends before they are marked.
	syscall.ForkLock.RLock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	file, theirs := os.NewFile(uintptr(ends[0]), "worker link"), os.NewFile(uintptr(ends[1]), "worker link")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn.(*net.UnixConn), theirs, nil
}

// watch ends the conversation when the worker ends, even if a process that has
// left its group holds the socket. Reports already sent can still be read.
func (p *Process) watch() {
	p.group.Wait()
	_, _ = p.socket.CloseWrite(), p.socket.CloseRead()
}

func (p *Process) handshake(request *pb.Request) error {
	var version int
	line, err := p.reports.ReadSlice('\n')
	if len(line) == 0 && err != nil {
		return &HandshakeError{p.group.Wait()}
	}
	if _, err := fmt.Sscanf(string(line), greeting, &version); err != nil || version != rpc.Protocol {
		return errkind.Errorf(ErrMustRebuild, "the job's program speaks worker protocol %d, and this mrmini speaks %d: "+
			"rebuild the job against this version", version, rpc.Protocol)
	}
	if err := p.Send(request); !isHangUp(err) {
		return err
	}
	return nil // Next and Wait tell how it ended.
}

// Send gives the worker a further request, once it has answered the last. It fails if
// the worker has ended meanwhile.
func (p *Process) Send(request *pb.Request) error { return send(p.socket, request) }

func isHangUp(err error) bool {
	return errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, io.ErrUnexpectedEOF)
}

// Next returns the worker's next report, or io.EOF when no more can come.
func (p *Process) Next() (*pb.Report, error) {
	report := &pb.Report{}
	switch err := receive(p.reports, report); {
	case err == nil:
		return report, nil
	case errors.Is(err, io.EOF) || isHangUp(err):
		return nil, io.EOF
	default:
		return nil, fmt.Errorf("unreadable report from the worker: %w", err)
	}
}

// LogTo completes the log of a worker that has reported its result and stays. What it
// prints from now on goes to log; nil discards.
func (p *Process) LogTo(log io.Writer) { p.group.Redirect(log) }

// Terminate sends the group SIGTERM, and SIGKILL if the worker is still there
// after grace. It does not wait.
func (p *Process) Terminate(grace time.Duration) {
	p.group.Signal(syscall.SIGTERM)
	time.AfterFunc(grace, p.Kill)
}

// Kill sends the group SIGKILL. It does not wait.
func (p *Process) Kill() { p.group.Signal(syscall.SIGKILL) }

// Wait returns once the worker has ended, all that it started is killed and
// its log is written. Next must not be called afterwards.
func (p *Process) Wait() procgroup.Exit {
	defer p.socket.Close()
	return p.group.Wait()
}

// Close is Kill and Wait. It does nothing to a nil Process.
func (p *Process) Close() {
	if p != nil {
		p.Kill()
		p.Wait()
	}
}
