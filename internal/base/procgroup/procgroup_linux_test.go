package procgroup

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mrmini/mrmini/internal/base/proc"
)

func shell(script string) []string { return []string{"sh", "-c", script} }

func mustStart(t *testing.T, command Command) *Group {
	t.Helper()
	group, err := Start(command)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { group.Signal(syscall.SIGKILL) })
	return group
}

func parseInt(t *testing.T, text string) int {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

func waitDead(t *testing.T, pid int) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		info, err := proc.Read(pid)
		if err != nil || info.Exited {
			return
		}
	}
	_ = syscall.Kill(pid, syscall.SIGKILL)
	t.Fatalf("process %d is still alive", pid)
}

func TestExit(t *testing.T) {
	for script, want := range map[string]string{
		"true":       "exited with code 0",
		"exit 7":     "exited with code 7",
		"kill -9 $$": "died of signal 9 (SIGKILL)",
	} {
		if got := mustStart(t, Command{Argv: shell(script)}).Wait().String(); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestGroupEndsWithItsLeader(t *testing.T) {
	var output strings.Builder
	mustStart(t, Command{Argv: shell("sleep 600 & echo $!"), Stdout: &output}).Wait()
	waitDead(t, parseInt(t, output.String()))
}

func TestRunawayWithThePipeIsNotAwaited(t *testing.T) {
	var output strings.Builder
	mustStart(t, Command{
		Argv:   shell(`setsid sh -c 'echo $$ >pid; exec sleep 600' & until [ -s pid ]; do sleep 0.01; done; cat pid`),
		Dir:    t.TempDir(),
		Stdout: &output,
	}).Wait()
	if err := syscall.Kill(parseInt(t, output.String()), syscall.SIGKILL); err != nil {
		t.Errorf("the runaway did not outlive the group: %v", err)
	}
}

// stray starts a process that has another session, no parent and no environment,
// and prints its pid. It waits for a line on descriptor 3, since a leader is marked
// only once it has started.
const stray = `read -r _ <&3; env -i setsid -f sh -c 'echo $$; exec sleep 600'; exec sleep 600`

// startStray returns a group, and the pid of a stray of it.
func startStray(t *testing.T, tempFile string) (*Group, int) {
	t.Helper()
	gate, open, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer gate.Close()
	output, input := io.Pipe()
	group := mustStart(t, Command{
		Argv: shell(stray), Stdout: input, Files: []*os.File{gate}, KillStrays: true, TempFile: tempFile,
	})
	open.Close()
	line, _ := bufio.NewReader(output).ReadString('\n')
	return group, parseInt(t, line)
}

func TestStraysEndWithTheirOwnGroup(t *testing.T) {
	group, pid := startStray(t, "")
	other, otherPid := startStray(t, "")
	group.Signal(syscall.SIGKILL)
	group.Wait()
	waitDead(t, pid)
	if info, err := proc.Read(otherPid); err != nil || info.Exited {
		t.Errorf("another group's stray is %+v (%v), want it alive", info, err)
	}
	other.Signal(syscall.SIGTERM)
	other.Wait()
	waitDead(t, otherPid)
}

func TestStraysAndTempFileGoWithAKilledParent(t *testing.T) {
	const variable = "PROCGROUP_TEST_TEMP_FILE"
	if tempFile := os.Getenv(variable); tempFile != "" {
		_, pid := startStray(t, tempFile)
		fmt.Println(pid)
		_ = syscall.Kill(0, syscall.SIGKILL)
	}
	tempFile := filepath.Join(t.TempDir(), "a $name")
	if err := os.WriteFile(tempFile, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env, parent.SysProcAttr = append(os.Environ(), variable+"="+tempFile), &syscall.SysProcAttr{Setpgid: true}
	line, _ := parent.Output() // It kills its own group.
	waitDead(t, parseInt(t, string(line)))
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if _, err := os.Stat(tempFile); err != nil {
			return
		}
	}
	t.Error("the file is still there")
}

// lateWriter takes nothing until the group has ended.
type lateWriter struct {
	ended chan struct{}
	strings.Builder
}

func (w *lateWriter) Write(p []byte) (int, error) {
	<-w.ended
	return w.Builder.Write(p)
}

func TestSlowWriterGetsEverything(t *testing.T) {
	output := &lateWriter{ended: make(chan struct{})}
	group := mustStart(t, Command{Argv: shell("head -c 60000 /dev/zero; echo end >&2"), Stdout: output, Stderr: output})
	waitDead(t, group.leader.Process.Pid)
	close(output.ended)
	group.Wait()
	if got := output.String(); got != strings.Repeat("\x00", 60000)+"end\n" {
		t.Errorf("got %d bytes, want 60004", len(got))
	}
}

func TestPriorityIsLowered(t *testing.T) {
	own, err := exec.Command("nice").Output()
	if err != nil {
		t.Fatal(err)
	}
	gate, open, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer gate.Close()
	var output strings.Builder
	command := Command{Argv: shell("read -r _ <&3; nice"), Stdout: &output, Files: []*os.File{gate}, Nice: 3}
	group := mustStart(t, command)
	open.Close()
	group.Wait()
	if got, want := parseInt(t, output.String()), min(19, parseInt(t, string(own))+3); got != want {
		t.Errorf("got niceness %d, want %d", got, want)
	}
}

func TestGroupDiesWithAKilledParent(t *testing.T) {
	const role = "PROCGROUP_TEST_PARENT"
	if os.Getenv(role) != "" {
		output, input := io.Pipe()
		script := shell("trap '' TERM HUP IO PIPE; sleep 600 & echo $!; wait")
		mustStart(t, Command{Argv: script, Stdout: input, KillStrays: true})
		_, _ = io.Copy(os.Stdout, output)
		return
	}
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), role+"=1")
	output, err := parent.StdoutPipe()
	if err == nil {
		err = parent.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(output).ReadString('\n')
	sleeper, err := proc.Read(parseInt(t, line))
	if err != nil {
		t.Fatal(err)
	}
	// The group is frozen, and no other child is left to kill it, as where there is no shell.
	_ = syscall.Kill(-sleeper.Parent, syscall.SIGSTOP)
	all, _ := proc.All()
	for _, child := range all {
		if child.Parent == parent.Process.Pid && child.PID != sleeper.Parent {
			_ = syscall.Kill(child.PID, syscall.SIGKILL)
		}
	}
	_, _ = parent.Process.Kill(), parent.Wait()
	waitDead(t, sleeper.PID)
}
