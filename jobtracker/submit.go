package jobtracker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/input/list"
	"github.com/mrmini/mrmini/internal/mapred/planner"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const maxTokenLen, maxNameLen = 256, 256

// SubmitJob plans a job outside the loop, and then hands it to the scheduler.
func (s *service) SubmitJob(ctx context.Context, request *pb.SubmitRequest) (*pb.JobStatus, error) {
	if request.Token == "" || len(request.Token) > maxTokenLen {
		return nil, refuse(codes.InvalidArgument, fmt.Errorf("a submit token has 1 to %d bytes", maxTokenLen))
	}
	// A repeated request is neither planned again nor refused for a full disk.
	job, found, err := s.journal.JobWithToken(request.Token)
	if err != nil {
		return nil, historyError(err)
	}
	var planned planner.Result
	if !found {
		if job, planned, err = s.planAndAccept(ctx, request); err != nil {
			return nil, err
		}
	}
	current := planned.UpToDate
	if current == nil {
		if current, _, err = s.status(job); err != nil {
			return nil, err
		}
	}
	current = proto.CloneOf(current)
	current.PlanNotes = planned.Notes
	return current, nil
}

// planAndAccept does all of a submit that grows with the job. It makes a job only for
// a caller that still waits.
func (s *service) planAndAccept(ctx context.Context, request *pb.SubmitRequest) (job id.Job, planned planner.Result, _ error) {
	var slots int
	// No plan is worth making while no change is taken.
	if err := s.loop.do(func() { slots = s.loop.scheduler.MapSlots() }); err != nil {
		return job, planned, err
	}
	settings, err := s.settle(request.Spec)
	if err != nil {
		return job, planned, planError(err)
	}
	var afresh []string
	if request.Resume != "" {
		job, whyNot, err := s.resume(ctx, request, settings)
		if err != nil || whyNot == "" {
			return job, planned, err
		}
		afresh = []string{"Starting afresh: " + whyNot}
	}
	store := s.files.ForJob(settings)
	defer store.Close()
	planned, refusal := planner.Plan(ctx, store, request.Spec, settings, slots)
	refusal = cmp.Or(checkSameFiles(request.ClientFiles, planned.Inputs, refusal), refusal)
	if planned.Notes = append(afresh, planned.Notes...); refusal == nil {
		refusal = s.checkSpec(request.Spec) // Shipped files may have been swept meanwhile.
	}
	if refusal = planError(refusal); refusal == nil {
		refusal = s.freeOutput(ctx, string(request.Spec.Output))
	}
	if planned.UpToDate != nil {
		return job, planned, refusal
	}
	if refusal == nil {
		planned.Plan.Token, planned.Plan.ResumeKey = request.Token, request.ResumeKey
		release, err := s.journal.StoreSplits(ctx, planned.Plan)
		defer release()
		if err != nil {
			refusal = refuse(codes.ResourceExhausted,
				fmt.Errorf("cannot store the job's %d splits: %w", len(planned.Plan.Splits), err))
		}
	}
	if ctx.Err() != nil {
		return job, planned, status.FromContextError(ctx.Err()).Err()
	}
	job, err = s.accept(request.Token, planned.Plan, refusal)
	return job, planned, err
}

// checkSameFiles refuses a job whose local paths mean other files here than to its client.
func checkSameFiles(client *pb.ClientFiles, inputs []storage.Info, planErr error) error {
	if client == nil || client.View == storage.View() {
		return nil
	}
	var what string
	_, err := os.Lstat(string(client.Witness))
	isListed := planErr == nil || errors.Is(planErr, fs.ErrNotExist)
	switch {
	case len(client.Listing) > 0 && isListed && !bytes.Equal(client.Listing, list.Digest(inputs)):
		what = "input"
	case len(client.Witness) > 0 && err != nil:
		what = "output"
	default:
		return nil
	}
	return fmt.Errorf("the JobTracker's host does not see the same files as this one at the %s's path: use hdfs:/// "+
		"('mrmini fs put' copies files there), run this on that host, or give --hosts, which needs no shared disk", what)
}

// accept makes a job of a plan, unless its token has one or it was refused.
func (s *service) accept(token string, planned *pb.Plan, refusal error) (job id.Job, err error) {
	err = s.loop.do(func() {
		// A repeated request is answered even though its job has made the output
		// exist. Looking here, in the loop, leaves no gap for a second job.
		earlier, found, err := s.journal.JobWithToken(token)
		if found || err != nil {
			job, refusal = earlier, historyError(err)
		} else if refusal == nil {
			job, err = s.loop.scheduler.Submit(planned, commit.StagingDir)
			refusal = planError(err)
		}
	})
	if err != nil {
		return id.Job{}, err
	}
	return job, refusal
}

// settle checks a spec, and merges the cluster's settings into it.
func (s *service) settle(spec *pb.JobSpec) (config.Settings, error) {
	if err := s.checkSpec(spec); err != nil {
		return nil, err
	}
	settings, err := config.Check(spec.Settings)
	if err != nil {
		return nil, err
	}
	settings = settings.Over(s.settings)
	spec.Settings, spec.Name = settings.Bytes(), printable.Short(spec.Name, maxNameLen)
	if size := int64(proto.Size(spec)); size > config.MaxSpecBytes {
		return nil, fmt.Errorf("the job's paths, settings and commands take %s, past the limit of %s; "+
			"name directories or globs as input, and ship large values as files",
			config.FormatSize(size), config.FormatSize(config.MaxSpecBytes))
	}
	return settings, input.CheckSettings(settings)
}

// planError gives a refusal its code. Only a stop is Unavailable, on which a
// client retries: storage has already waited for as long as is worth it.
func planError(err error) error {
	switch {
	case err == nil || errors.Is(err, errStopping):
		return err
	case errors.Is(err, planner.ErrExists), errors.Is(err, commit.ErrNotReplaceable), errors.Is(err, scheduler.ErrClaimed):
		return refuse(codes.AlreadyExists, err)
	case errors.Is(err, fs.ErrNotExist):
		return refuse(codes.NotFound, err)
	case errors.Is(err, storage.ErrUnavailable) || errors.Is(err, storage.ErrRefused):
		return refuse(codes.FailedPrecondition, err)
	}
	return refuse(codes.InvalidArgument, err)
}

func (s *service) checkSpec(spec *pb.JobSpec) error {
	if spec.GetProgram().GetKind() == nil || len(spec.Inputs) == 0 {
		return errors.New("a job needs a program, an input and an output")
	}
	for _, path := range spec.Inputs {
		if !storage.IsAbs(string(path)) {
			return fmt.Errorf("input %q is not an absolute path", path)
		}
	}
	if clean, err := storage.Resolve(string(spec.Output)); err != nil {
		return err
	} else if clean != string(spec.Output) || strings.HasSuffix(clean, "/") {
		return fmt.Errorf("output %q is not a clean absolute path below the root", spec.Output)
	}
	var total int64
	for _, file := range spec.ShippedFiles() {
		size, err := s.shipped.Keep(file.Sha256)
		if err != nil {
			return fmt.Errorf("shipped file %s was not uploaded: %w", file.Name, err)
		}
		total += size
	}
	if total > config.MaxShippedBytes {
		return fmt.Errorf("the job ships %s, past the limit of %s; pass large files as input",
			config.FormatSize(total), config.FormatSize(config.MaxShippedBytes))
	}
	return nil
}
