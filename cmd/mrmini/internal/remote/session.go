package remote

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mrmini/mrmini/internal/base/shell"
	"github.com/mrmini/mrmini/internal/mapred/workerproc"
)

const (
	// Patience is how long a host may be silent, or take nothing in, before it is given up.
	Patience = 30 * time.Second
	// exitGrace is how long a session may take to end once its input has. An agent goes on
	// tidying up without it.
	exitGrace = 5 * time.Second
)

//go:embed bootstrap.sh
var bootstrap string

// describeSelf returns the variables with which the script finds and checks this binary.
var describeSelf = sync.OnceValues(func() (string, error) {
	self, err := os.Open(workerproc.Self())
	if err != nil {
		return "", err
	}
	defer self.Close()
	var system unix.Utsname
	hash := sha256.New()
	size, err := io.Copy(hash, self)
	if err := cmp.Or(err, unix.Uname(&system)); err != nil {
		return "", err
	}
	return fmt.Sprintf("name=mrmini-%.10x size=%d system='%s %s'", hash.Sum(nil), size,
		unix.ByteSliceToString(system.Sysname[:]), unix.ByteSliceToString(system.Machine[:])), nil
})

// A Session is the launcher's end of a conversation with an agent. Its errors are *Failure.
// One goroutine may send while another receives.
type Session struct {
	host          Host
	cmd           *exec.Cmd
	stdin, stdout *os.File
	conn          *Conn
	stderr        tail
	exited        chan struct{}
}

// Dial starts `mrmini agent MODE DIR` on a host. An empty dir is the default one. ctx bounds only that.
func Dial(ctx context.Context, host Host, mode, dir string) (*Session, error) {
	s := &Session{host: host, exited: make(chan struct{})}
	if err := s.start(); err != nil {
		return nil, &Failure{Host: host.Name, Cause: err.Error(), Lasting: true}
	}
	defer context.AfterFunc(ctx, s.Abandon)()
	if err := s.becomeAgent(mode, dir); err != nil {
		failure := s.explain(err)
		return nil, cmp.Or(context.Cause(ctx), failure)
	}
	return s, nil
}

func (s *Session) start() error {
	if s.host.Name == "" {
		return fmt.Errorf("%q is no host", s.host.login)
	}
	input, stdin, inputErr := os.Pipe()
	stdout, output, outputErr := os.Pipe()
	defer input.Close()
	defer output.Close()
	s.stdin, s.stdout, s.conn = stdin, stdout, NewConn(stdout, patientWriter{stdin})
	s.cmd = exec.Command(s.host.command[0], s.host.command[1:]...)
	s.cmd.Stdin, s.cmd.Stdout, s.cmd.Stderr, s.cmd.WaitDelay = input, output, &s.stderr, time.Second
	// With no terminal and no dialog, nothing can ask for a password, not even for a jump host.
	// Nor does Ctrl-C reach it, so the launcher can still take its leave.
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	s.cmd.Env = append(os.Environ(), "SSH_ASKPASS_REQUIRE=never")
	err := cmp.Or(inputErr, outputErr)
	if err == nil {
		err = s.cmd.Start()
	}
	if err != nil {
		return errors.Join(err, stdin.Close(), stdout.Close())
	}
	go func() {
		defer close(s.exited)
		_ = s.cmd.Wait() // ProcessState says how it ended.
	}()
	return nil
}

func (s *Session) becomeAgent(mode, dir string) error {
	self, err := describeSelf()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(s.conn.out, "%s root=%s mode=%s marker=%s\n%s", self, shell.Quote(dir), mode, shell.Quote(marker), bootstrap)
	for word := ""; err == nil && word != greeting; {
		if err = s.receive(&word); err == nil && word != greeting {
			err = s.sendBinary()
		}
	}
	return err
}

func (s *Session) sendBinary() error {
	self, err := os.Open(workerproc.Self())
	if err != nil {
		return err
	}
	defer self.Close()
	_, err = io.Copy(s.conn.out, self)
	return err
}

// A patientWriter gives each write its own deadline, so a slow link only has to keep moving.
type patientWriter struct{ pipe *os.File }

func (w patientWriter) Write(p []byte) (int, error) {
	_ = w.pipe.SetWriteDeadline(time.Now().Add(Patience)) // If it is closed, Write says so.
	return w.pipe.Write(p)
}

// Send sends a message. If it cannot, the next Receive tells why.
func (s *Session) Send(message any) {
	if s.conn.Send(message) != nil {
		s.stdin.Close()
	}
}

// Receive waits for the next message for at most Patience.
func (s *Session) Receive(message any) error {
	return s.explain(s.receive(message))
}

func (s *Session) receive(message any) error {
	_ = s.stdout.SetReadDeadline(time.Now().Add(Patience)) // If it is closed, the read says so.
	return s.conn.Receive(message)
}

// Close ends the agent's input, which ends the agent, and waits for that.
func (s *Session) Close() {
	s.stdin.Close()
	select {
	case <-s.exited:
	case <-time.After(exitGrace):
	}
	s.Abandon()
}

// Abandon ends the connection at once.
func (s *Session) Abandon() {
	select {
	case <-s.exited:
	default:
		_ = syscall.Kill(-s.cmd.Process.Pid, syscall.SIGKILL) // with a ProxyCommand; it may just have ended
		<-s.exited
	}
	s.stdin.Close()
	s.stdout.Close()
}
