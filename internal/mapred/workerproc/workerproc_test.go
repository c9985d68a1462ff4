package workerproc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// As a worker, the test binary runs the job's name as a shell command, and
// reports what that prints.
func TestMain(m *testing.M) {
	link, request, err := Accept()
	if errors.Is(err, ErrNoParent) {
		os.Exit(m.Run())
	}
	fmt.Print("to stdout")
	fmt.Fprint(os.Stderr, "to stderr")
	output, _ := exec.Command("sh", "-c", request.GetDescribe().GetName()).Output()
	if link.Send(&pb.Report{Kind: &pb.Report_Description{Description: &pb.Description{Name: string(output)}}}) != nil {
		os.Exit(1)
	}
}

func request(script string) *pb.Request {
	return &pb.Request{Kind: &pb.Request_Describe{Describe: &pb.JobSpec{Name: script}}}
}

func startShell(ctx context.Context, script string) (*Process, error) {
	return Start(ctx, Command{Argv: []string{"sh", "-c", script}}, request(""))
}

func TestConversation(t *testing.T) {
	var log, stdout strings.Builder
	t.Setenv("GIVEN", "given")
	script := `echo "$GIVEN" "${` + linkVariable + `-no variable}"; true 2>&- >&3 || echo no descriptor`
	padding := " #" + strings.Repeat("x", 100_000)
	worker, err := Start(t.Context(), Command{Argv: os.Args[:1], Log: &log, Stdout: &stdout}, request(script+padding))
	if err != nil {
		t.Fatal(err)
	}
	report, err := worker.Next()
	if got, want := report.GetDescription().GetName(), "given no variable\nno descriptor\n"; got != want {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
	if _, err := worker.Next(); !errors.Is(err, io.EOF) {
		t.Errorf("after the last report got %v, want EOF", err)
	}
	if exit := worker.Wait(); exit.Code != 0 || log.String() != "to stderr" || stdout.String() != "to stdout" {
		t.Errorf("the worker %v with log %q and stdout %q", exit, &log, &stdout)
	}
}

func TestProgramsThatAreNoWorkers(t *testing.T) {
	_, err := startShell(t.Context(), "sleep 600 & exit 3")
	if early, ok := errors.AsType[*HandshakeError](err); !ok || early.Exit.Code != 3 {
		t.Errorf("with no greeting got %v", err)
	}
	for line, version := range map[string]int{"mrmini worker protocol 999": 999, "hello": 0} {
		_, err = startShell(t.Context(), "echo "+line+" >&3; sleep 600")
		if !errors.Is(err, ErrMustRebuild) || !strings.Contains(err.Error(), fmt.Sprintf("protocol %d,", version)) || !strings.Contains(err.Error(), "rebuild") {
			t.Errorf("with greeting %q got %v", line, err)
		}
	}
	junk := filepath.Join(t.TempDir(), "junk")
	if err := os.WriteFile(junk, []byte("not a program"), 0o755); err != nil {
		t.Fatal(err)
	}
	_, err = Start(t.Context(), Command{Argv: []string{junk}}, request(""))
	if !errors.Is(err, ErrMustRebuild) || !strings.Contains(err.Error(), "cannot be executed") {
		t.Errorf("with a file of junk got %v", err)
	}
}

func TestOnlyAProgramThatIsThereIsBlamedForAMissingFile(t *testing.T) {
	dir := t.TempDir()
	foreign, gone := filepath.Join(dir, "foreign"), filepath.Join(dir, "gone")
	if err := os.WriteFile(foreign, []byte("#!"+gone+"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	for i, command := range []Command{{Argv: []string{foreign}}, {Argv: []string{gone}}, {Argv: os.Args[:1], Dir: gone}} {
		_, err := Start(t.Context(), command, request(""))
		if blamed := errors.Is(err, ErrMustRebuild); err == nil || blamed != (i == 0) {
			t.Errorf("%s in %q gave %v", command.Argv, command.Dir, err)
		}
	}
}

func TestContextBoundsTheHandshake(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := startShell(ctx, "sleep 600"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestTerminateEndsWithSIGKILL(t *testing.T) {
	worker, err := startShell(t.Context(), fmt.Sprintf("trap '' TERM; echo mrmini worker protocol %d >&3; sleep 600", rpc.Protocol))
	if err != nil {
		t.Fatal(err)
	}
	worker.Terminate(10 * time.Millisecond)
	if exit := worker.Wait(); exit.Signal != syscall.SIGKILL {
		t.Errorf("the worker %v, want SIGKILL", exit)
	}
}

func TestWorkerEndsWhenTheLinkCloses(t *testing.T) {
	worker, err := Start(t.Context(), Command{Argv: os.Args[:1]}, request("sleep 600"))
	if err != nil {
		t.Fatal(err)
	}
	worker.socket.Close()
	if exit := worker.Wait(); exit.Signal != syscall.SIGKILL {
		t.Errorf("the worker %v, want SIGKILL", exit)
	}
}
