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

// exitGrace is how long a session may take to end once its input has. An agent goes on
// tidying up without it.
const exitGrace = 5 * time.Second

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
	*Conn
	host   Host
	cmd    *exec.Cmd
	stderr tail
	exited chan struct{}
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
	go s.ping()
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
	s.Conn = newConn(stdout, stdin, hostSilence)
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
	_, err = fmt.Fprintf(s, "%s root=%s mode=%s marker=%s\n%s", self, shell.Quote(dir), mode, shell.Quote(marker), bootstrap)
	for word := ""; err == nil && word != greeting; {
		if err = s.Conn.Receive(&word); err == nil && word != greeting {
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
	_, err = io.Copy(s, self)
	return err
}

// Receive waits for the agent's next message, for as long as that is heard from.
func (s *Session) Receive(message any) error { return s.explain(s.Conn.Receive(message)) }

// Close ends the agent's input, which ends the agent, and waits for that.
func (s *Session) Close() {
	s.out.Close()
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
	s.out.Close()
	s.in.Close()
}
