package jobspec

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strconv"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/fingerprint"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input/plan"
	"github.com/mrmini/mrmini/internal/mapred/jobfiles"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/taskenv"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Submission is a job that has been checked and packed.
type Submission struct {
	// Job has the Spec, and tells whether work that was done before may be kept.
	fingerprint.Job
	Parcels  []*jobfiles.Parcel
	Resume   bool
	Warnings []string
	// For a job with --if-changed, UpToDate says that there is nothing to do.
	// Otherwise Outdated says why there is, unless the output does not exist. For "mrmini each"
	// it tells only of the program, and the planner of the rest.
	UpToDate bool
	Outdated string

	job      Job
	patterns []string // the Spec's Inputs
}

// Prepare finds what is wrong with a job before any work is done, and changes
// nothing. defaults are the cluster's settings. The caller closes the result.
func Prepare(ctx context.Context, job Job, access *pb.Access, defaults config.Settings) (*Submission, error) {
	settings := job.Settings.Over(defaults)
	s := &Submission{job: job, Resume: config.Resume.Get(settings), Warnings: job.Settings.Warnings()}
	s.Job = fingerprint.Job{
		Settings: settings, Name: job.Name, Copies: job.copies, Trackers: job.Trackers,
		TrustsUnseen: config.TrustUnseen.Get(settings), TrustedPaths: config.TrustPaths.Get(settings),
	}
	for _, name := range []string{config.TrustPaths.Name, config.TrustUnseen.Name, config.Resume.Name, config.Quiet.Name} {
		delete(settings, name) // It is no part of the job.
	}
	if job.Script.GetHadoopLines() && !config.ReadUnderscore.IsSet(settings) {
		settings[config.ReadUnderscore.Name] = "false" // Hadoop leaves out every such name.
	}
	s.Spec = &pb.JobSpec{Settings: settings.Bytes()}
	if err := s.prepare(ctx, access); err != nil {
		s.Close()
		switch {
		case ctx.Err() != nil:
			return nil, errkind.Errorf(client.ErrInterrupted, "interrupted before the job was submitted")
		case errors.Is(err, fs.ErrNotExist):
			return nil, errkind.Mark(client.ErrNotFound, err)
		}
		return nil, err
	}
	return s, nil
}

// Close releases the job's files.
func (s *Submission) Close() {
	for _, parcel := range s.Parcels {
		parcel.Close()
	}
}

func (s *Submission) prepare(ctx context.Context, access *pb.Access) (err error) {
	if err := cmp.Or(s.checkSettings(), s.resolvePaths(access.GetNamenode())); err != nil {
		return errkind.Mark(client.ErrInvalid, err)
	}
	store := storage.New(access, s.Settings)
	defer store.Close()
	if err := s.listInputs(ctx, store); err != nil {
		return err
	}
	// An interrupted run may have been cut short just after it published.
	if !config.Overwrites(s.Settings) && !s.Resume {
		if err := checkAbsent(ctx, store, string(s.Spec.Output)); err != nil {
			return err
		}
	}
	if err := s.pack(ctx, store); err != nil {
		return errkind.Mark(client.ErrCannotShip, err)
	}
	s.Shipped = s.job.localSources()
	for _, pair := range s.job.Env {
		s.Spec.Env = append(s.Spec.Env, []byte(pair))
	}
	if s.job.Script != nil {
		s.Spec.ShellEnv = taskenv.FromSubmitter(s.job.OnOtherHosts)
		s.Warnings = append(s.Warnings, s.job.unshippedFiles(s.Inputs)...)
	}
	if config.Overwrites(s.Settings) {
		if err := s.checkReplaceable(ctx, store); err != nil {
			return err
		}
	}
	s.setReducers(s.chooseReducers())
	if s.job.Script == nil {
		if err := s.describe(ctx, access); err != nil {
			return err
		}
	}
	s.Spec.Name = printable.Line(cmp.Or(s.Name, s.job.programName()))
	if s.job.AskHosts != nil {
		if err := s.job.AskHosts(ctx, s); err != nil {
			return err
		}
		s.Warnings = append(s.Warnings, s.HostWarnings()...)
	}
	if config.IsEach(s.Settings) || config.IfChanged.Get(s.Settings) {
		s.UpToDate, s.Outdated, err = s.CompareWithOutput(ctx, store)
	}
	if !config.IfChanged.Get(s.Settings) || config.RetrySkipped.Get(s.Settings) {
		s.Outdated = ""
	}
	return err
}

func (s *Submission) chooseReducers() int {
	script := s.job.Script
	if config.IsEach(s.Settings) {
		return 0
	}
	// A script may count on seeing every key, as it would in Hadoop.
	scriptReduces := script.GetReducer() != nil || script.GetAggregate() || script.GetHadoopLines()
	if !config.Reducers.IsSet(s.Settings) && (scriptReduces || s.sortsWhole()) {
		return 1
	}
	return plan.Reducers(s.Inputs, s.Settings)
}

func (s *Submission) setReducers(n int) {
	s.Spec.Settings[config.Reducers.Name] = []byte(strconv.Itoa(n))
}
