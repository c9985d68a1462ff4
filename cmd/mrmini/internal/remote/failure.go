package remote

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/diskspace"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
)

// A Failure is why a host cannot be used.
type Failure struct {
	Host, Cause, Cure string
	// Lasting says that trying again is of no use. Refused logins would only get this host banned.
	Lasting bool
}

func (f *Failure) Error() string {
	text := f.Host + ": " + strings.TrimSuffix(f.Cause, ".")
	if f.Cure != "" {
		text += "; " + f.Cure
	}
	return printable.Line(text)
}

// cureForDisk is the advice for a host whose directory is full, or allows no programs.
var cureForDisk = "name a place there that has room and allows programs, with -D " + config.HostsDir.Name + "=DIR"

// WithCure adds the advice for a full disk to an agent's error, if that is its cause.
func WithCure(err error) error {
	if diskspace.IsFull(err) {
		return fmt.Errorf("%w; %s", err, cureForDisk)
	}
	return err
}

// The exit codes of ssh, of a shell, and of bootstrap.sh.
const (
	exitSSHFailed    = 255
	exitCannotRun    = 126
	exitNotFound     = 127
	exitOtherSystem  = 90
	exitCannotStore  = 91
	exitCannotExecAt = 92
)

// sshCures go by ssh's words, since it has one exit code for all its troubles. HOST stands for the login.
var sshCures = []struct {
	words, cure string
	lasting     bool
}{
	{"HOST IDENTIFICATION HAS CHANGED", "if its key was meant to change, drop the old one with `ssh-keygen -R`, and run `ssh HOST` once", true},
	{"Host key verification failed", "its host key is unknown: run `ssh HOST` once, check the key and accept it", true},
	{"Permission denied", "no password is asked for, so set up a key with `ssh-copy-id HOST`, or unlock yours with `ssh-add`", true},
	{"Too many authentication failures", "name the right key, with IdentityFile in ~/.ssh/config or --ssh 'ssh -i KEY'", true},
	{"Could not resolve hostname", "check the name, or give it a HostName in ~/.ssh/config", false},
	{"connect to host", "check that it is up, and that `ssh HOST` works", false},
}

// explain ends a session that has met an error, and says why it has.
func (s *Session) explain(err error) error {
	if err == nil {
		return nil
	}
	f := &Failure{Host: s.host.Name}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		s.Abandon()
		f.Cause, f.Cure = "it does not answer", "check that it is up, and that nothing at login waits for input"
		return f
	}
	s.Close()
	lines := strings.FieldsFunc(string(s.stderr), func(char rune) bool { return char == '\r' || char == '\n' })
	if len(lines) > 0 {
		f.Cause = lines[len(lines)-1]
	}
	if at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "mrmini: ") }); at >= 0 {
		f.Cause = strings.TrimPrefix(lines[at], "mrmini: ") // The agent's own words.
		return f
	}
	switch s.cmd.ProcessState.ExitCode() {
	case exitOtherSystem:
		f.Cure, f.Lasting = "leave it out, or start a tasktracker there by hand from a build for it", true
	case exitCannotStore:
		f.Cause, f.Cure, f.Lasting = "mrmini cannot be stored: "+cmp.Or(f.Cause, "its copy was cut short"), cureForDisk, f.Cause != ""
	case exitCannotExecAt, exitCannotRun:
		f.Cure, f.Lasting = cureForDisk, true
	case exitNotFound:
		f.Cure, f.Lasting = "install it: this machine needs ssh, and each host needs bash", true
	case exitSSHFailed:
		for _, known := range sshCures {
			if at := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, known.words) }); at >= 0 {
				f.Cause, f.Cure = strings.Trim(lines[at], "@ "), strings.ReplaceAll(known.cure, "HOST", s.host.login)
				f.Lasting = known.lasting
				return f
			}
		}
		fallthrough
	default:
		f.Cause = strings.TrimSuffix("its agent or its connection has ended ("+s.cmd.ProcessState.String()+"): "+f.Cause, ": ")
	}
	return f
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 16 << 10
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(p), nil
}
