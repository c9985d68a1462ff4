package jobspec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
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
	if errors.Is(err, workerproc.ErrNoReport) && s.chooseReducers() > 1 {
		// With one reducer nothing is sampled, and the output is in order anyway.
		unsampled := err
		s.setReducers(1)
		if description, err = s.askProgram(ctx, access); err == nil {
			problem := fmt.Sprintf("cannot sample the keys of %s to cut them into ordered parts", s.job.programName())
			if config.Reducers.IsSet(s.Settings) {
				return errkind.Errorf(client.ErrInvalid, "%s (--reducers 1 needs no sample): %w", problem, unsampled)
			}
			s.Warnings = append(s.Warnings, fmt.Sprintf("%s, so it gets one reducer: %v", problem, unsampled))
		}
	}
	if err != nil {
		return errkind.Errorf(client.ErrInvalid, "cannot run %s: %w", s.job.programName(), err)
	}
	s.Name, s.Spec.TotalOrder = cmp.Or(s.Name, description.Name, s.job.programName()), description.TotalOrder
	s.Spec.IndependentOfCuts = description.IndependentOfCuts && s.chooseReducers() > 0
	s.Spec.Combines = description.Combines
	s.Spec.MapHasState = description.MapHasState && s.job.Builtin == ""
	return nil
}

// askProgram fails with workerproc.ErrNoReport if the program did greet as a job.
func (s *Submission) askProgram(ctx context.Context, access *pb.Access) (*pb.Description, error) {
	root, err := os.MkdirTemp("", "mrmini-describe-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(root)
	// The program itself runs where it is, since temporary directories are often mounted noexec.
	isProgram := func(parcel *jobfiles.Parcel) bool { return parcel.File == s.Spec.Program.GetBinary() }
	workspace, err := jobfiles.LayParcels(ctx, slices.DeleteFunc(slices.Clone(s.Parcels), isProgram), File{Path: root}.absolute())
	if err != nil {
		return nil, fmt.Errorf("lay out its files for its run at submit ($TMPDIR chooses where): %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	var log head
	command := workerproc.Command{
		Argv: workerproc.Argv(s.Spec.Program, workerproc.Launcher(), File{Path: s.job.Binary}.absolute()),
		Dir:  workspace.Dir, TempDir: workspace.Temp, Log: &log,
	}
	report, err := workerproc.Run(ctx, command, &pb.Request{Access: access, Kind: &pb.Request_Describe{Describe: s.Spec}})
	_, isNoJob := errors.AsType[*workerproc.HandshakeError](err)
	switch greeted := err == nil || errors.Is(err, workerproc.ErrNoReport); {
	case report.GetDescription() != nil:
		return report.GetDescription(), nil
	case ctx.Err() != nil && greeted:
		return nil, errkind.Errorf(workerproc.ErrNoReport, "it took over %v", describeTimeout)
	case ctx.Err() != nil:
		return nil, fmt.Errorf("it did not call worker.Main within %v%s", describeTimeout, &log)
	case isNoJob:
		return nil, fmt.Errorf("%w%s%s", err, &log, whatAJobIs)
	case err != nil:
		return nil, fmt.Errorf("%w%s", err, &log)
	}
	return nil, errkind.Errorf(workerproc.ErrNoReport, "%s", report.GetResult().GetFailure().GetMessage())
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
