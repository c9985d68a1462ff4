package procgroup

import (
	"bufio"
	"io"
	"os"
	"os/exec"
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
		mustStart(t, Command{Argv: shell("trap '' TERM HUP IO PIPE; sleep 600 & echo $!; wait"), Stdout: input})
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
	_, _ = parent.Process.Kill(), parent.Wait()
	waitDead(t, parseInt(t, line))
}
