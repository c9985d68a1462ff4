package tasktracker_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/mrmini/mrmini/internal/mapred/shuffle"
	"github.com/mrmini/mrmini/internal/mapred/workerproc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// The test binary is also the worker.
func TestMain(m *testing.M) {
	link, request, err := workerproc.Accept()
	if errors.Is(err, workerproc.ErrNoParent) {
		os.Setenv("GORACE", "atexit_sleep_ms=0")
		goleak.VerifyTestMain(m)
	}
	result := &pb.Result{State: pb.State_SUCCEEDED}
	if err := work(link, request.GetAssignment()); err != nil {
		result = &pb.Result{State: pb.State_FAILED, Failure: &pb.Failure{Message: err.Error()}}
	}
	if assignment := request.GetAssignment(); assignment.Launch.CheckOnly {
		result.CheckedOnly, result.Suspects = true, assignment.Launch.Suspects
	}
	// A worker that offers to stay exits all the same, as if it were killed while idle.
	stays := strings.HasSuffix(request.GetAssignment().Launch.Job.Spec.Name, "# stays")
	if link.Send(&pb.Report{Kind: &pb.Report_Result{Result: result}, Stays: stays}) != nil {
		os.Exit(1)
	}
}

// work writes a map's output, and then runs the job's name as a shell script,
// for which it says once that it waits.
func work(link *workerproc.Link, assignment *pb.Assignment) error {
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	if len(assignment.OutputFile) > 0 && !assignment.Launch.CheckOnly {
		sorter := shuffle.NewSorter(shuffle.SorterConfig{Partitions: 1, Memory: 1 << 20})
		if err := sorter.Add(0, []byte("key"), []byte(assignment.Launch.Attempt)); err != nil {
			return err
		}
		if _, err := sorter.Finish(string(assignment.OutputFile)); err != nil {
			return err
		}
	}
	script := exec.Command("sh", "-c", assignment.Launch.Job.Spec.Name)
	script.Stdout, script.Stderr = os.Stdout, os.Stderr
	script.Env = append(os.Environ(), "SCRATCH="+string(assignment.ScratchDirs[len(assignment.ScratchDirs)-1]))
	if err := script.Start(); err != nil {
		return err
	}
	if err := link.Send(&pb.Report{Kind: &pb.Report_Progress{Progress: &pb.Progress{Phase: pb.Progress_MAP, Waiting: true}}}); err != nil {
		return err
	}
	err := script.Wait()
	if script.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGTERM {
		fmt.Println("the worker was", <-terminated)
	}
	return err
}
