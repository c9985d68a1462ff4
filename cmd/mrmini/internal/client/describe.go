package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/jobfiles"
	"github.com/mrmini/mrmini/internal/mapred/workerproc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// describeTimeout bounds a Go program's start and its sampling of keys.
const describeTimeout = 30 * time.Second

// describe runs a Go program here, which checks that it is a job of this version
// of mrmini and accepts its settings, and takes its name and any boundaries for
// total order.
func (s *Submission) describe(ctx context.Context, access *pb.Access) error {
	description, err := s.askProgram(ctx, access)
	if errors.Is(err, errNoAnswer) && s.chooseReducers() > 1 {
		// With one reducer nothing is sampled, and the output is in order anyway.
		unsampled := err
		s.setReducers(1)
		if description, err = s.askProgram(ctx, access); err == nil {
			problem := fmt.Sprintf("cannot sample the keys of %s to cut them into ordered parts", s.job.programName())
			if config.Reducers.IsSet(s.Settings) {
				return errkind.Errorf(ErrInvalid, "%s (--reducers 1 needs no sample): %w", problem, unsampled)
			}
			s.Warnings = append(s.Warnings, fmt.Sprintf("%s, so it gets one reducer: %v", problem, unsampled))
		}
	}
	if err != nil {
		return errkind.Errorf(ErrInvalid, "cannot run %s: %w", s.job.programName(), err)
	}
	s.Spec.Name, s.Spec.TotalOrder = description.Name, description.TotalOrder
	s.Spec.IndependentOfCuts = description.IndependentOfCuts && s.chooseReducers() > 0
	return nil
}

// errNoAnswer is the class of failures of a program that did greet as a job.
var errNoAnswer = errors.New("the job did not describe itself")

func (s *Submission) askProgram(ctx context.Context, access *pb.Access) (*pb.Description, error) {
	root, err := os.MkdirTemp("", "mrmini-describe-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(root)
	workspace, err := s.layFiles(ctx, root)
	if err != nil {
		return nil, fmt.Errorf("lay out its files for its run at submit ($TMPDIR chooses where): %w", err)
	}
	binary, err := filepath.Abs(s.job.Binary)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	var log head
	command := workerproc.Command{
		Argv: workerproc.Argv(s.Spec.Program, workerproc.Launcher(), binary),
		Dir:  workspace.Dir, TempDir: workspace.Temp, Log: &log,
	}
	worker, err := workerproc.Start(ctx, command, &pb.Request{Access: access, Kind: &pb.Request_Describe{Describe: s.Spec}})
	if err != nil {
		if ctx.Err() != nil {
			err = fmt.Errorf("it did not call worker.Main within %v", describeTimeout)
		}
		if _, silent := errors.AsType[*workerproc.HandshakeError](err); silent {
			return nil, fmt.Errorf("%w%s%s", err, &log, whatAJobIs)
		}
		return nil, fmt.Errorf("%w%s", err, &log)
	}
	switch report, err := finalReport(worker); {
	case report.GetDescription() != nil:
		return report.GetDescription(), nil
	case ctx.Err() != nil:
		return nil, errkind.Errorf(errNoAnswer, "it took over %v", describeTimeout)
	case err != nil:
		return nil, errkind.Errorf(errNoAnswer, "%w%s", err, &log)
	default:
		return nil, errkind.Errorf(errNoAnswer, "%s", report.GetResult().GetFailure().GetMessage())
	}
}

// finalReport waits for a worker to end, and returns its result or description.
func finalReport(worker *workerproc.Process) (*pb.Report, error) {
	for {
		report, err := worker.Next()
		if err == nil && report.GetProgress() != nil {
			continue
		}
		exit := worker.Wait()
		if err != nil {
			return nil, fmt.Errorf("the program %v", exit)
		}
		return report, nil
	}
}

// layFiles gives the program a task's directory. The program itself runs where it is,
// since temporary directories are often mounted noexec.
func (s *Submission) layFiles(ctx context.Context, root string) (*jobfiles.Workspace, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	isProgram := func(parcel *jobfiles.Parcel) bool { return parcel.File == s.Spec.Program.GetBinary() }
	return jobfiles.LayParcels(ctx, slices.DeleteFunc(slices.Clone(s.parcels), isProgram), root)
}

// head keeps the start of what a program prints, to go after an error.
type head struct{ text []byte }

func (h *head) Write(data []byte) (int, error) {
	const limit = 1 << 10
	h.text = append(h.text, data[:min(len(data), limit-len(h.text))]...)
	return len(data), nil
}

func (h *head) String() string {
	const mostLines = 8
	text := strings.TrimSpace(string(h.text))
	if text == "" {
		return ""
	}
	lines := strings.Split(text, "\n")
	return "\nIt printed:\n  | " + strings.Join(lines[:min(len(lines), mostLines)], "\n  | ")
}
