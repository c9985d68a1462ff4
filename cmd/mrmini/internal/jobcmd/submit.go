package jobcmd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/embedded"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobspec"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/render"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input/list"
	"github.com/mrmini/mrmini/internal/mapred/skipreport"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// ErrUpToDate is what Run and DryRun return when there is nothing to do.
var ErrUpToDate = errors.New("the output is up to date")

// prepare checks and packs a job. The caller closes the result.
func (t *Target) prepare(ctx context.Context, job jobspec.Job) (*jobspec.Submission, error) {
	job.StateDirs = []string{cluster.StateDir()}
	if t.Cluster != nil {
		job.StateDirs = append(job.StateDirs, t.Cluster.Dir)
	}
	s, err := jobspec.Prepare(ctx, job, t.access(), t.Defaults())
	if err != nil {
		return nil, err
	}
	for _, warning := range s.Warnings {
		t.warn(warning)
	}
	if s.UpToDate {
		defer s.Close()
		return nil, t.nothingToDo(ctx, s)
	}
	if s.Outdated != "" {
		t.note("Making the output again: %s", s.Outdated)
	}
	if s.SkipsRecords() {
		t.note("Skipping bad records, within a budget of %d (%s)",
			config.SkipBudget.Get(s.Settings), config.SkipBudget.Name)
	}
	if doubts := s.ToResume().Doubts(); len(doubts) > 0 && !s.TrustsUnseen {
		t.Rerun.Doubt = doubts[0]
	}
	return s, nil
}

// nothingToDo says so, with what the output lacks, and returns ErrUpToDate.
func (t *Target) nothingToDo(ctx context.Context, s *jobspec.Submission) error {
	why, advice := "this same job made %s from this same input", ""
	if config.IsEach(s.Settings) {
		why, advice = "no file is new or changed since %s was made", "; --retry-skipped tries again"
	}
	t.note("Nothing to do: "+why, s.Spec.Output)
	store, path := storage.New(t.access(), s.Settings), storage.Join(string(s.Spec.Output), skipreport.Name)
	defer store.Close()
	report, err := store.Open(ctx, path)
	if err != nil {
		return ErrUpToDate // It has just been found intact, so it has no report.
	}
	defer report.Close()
	counts, err := skipreport.Count(report)
	if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	var lacks []string
	for _, kind := range []string{skipreport.File, skipreport.Record, skipreport.Key, skipreport.Task} {
		if counts[kind] > 0 {
			lacks = append(lacks, printable.Count(counts[kind], "skipped "+kind))
		}
	}
	t.note("It lacks %s, which %s lists%s", strings.Join(lacks, " and "), path, advice)
	return ErrUpToDate
}

// A startedJob has been submitted or resumed.
type startedJob struct {
	*pb.JobStatus
	pastEvents int64 // those from before it was resumed
}

// submit gives a job to a JobTracker. run is nil for that of a cluster.
func (t *Target) submit(ctx context.Context, c *client.Client, s *jobspec.Submission, run *embedded.Run) (*startedJob, error) {
	var last *pb.LastJob
	err := c.AcrossFailover(ctx, func() (err error) {
		last, err = c.LastJob(ctx, s.Spec.Output)
		return err
	})
	if err != nil {
		return nil, err
	}
	request := &pb.SubmitRequest{Spec: s.Spec}
	if !t.piped {
		request.ResumeKey = s.ResumeKey()
	}
	if t.Cluster != nil && !t.Cluster.IsOnThisMachine() {
		request.ClientFiles = describeLocalFiles(s)
		defer os.Remove(string(request.ClientFiles.Witness))
	}
	var whyAfresh string
	request.Resume, whyAfresh = chooseResume(s, last, run != nil && last.Status != nil && last.Status.Id == run.Interrupted)

	const longestSilence = 10 * time.Second
	slow := time.AfterFunc(longestSilence, func() {
		t.note("Still submitting: the input is listed and cut into splits, which may mean reading it; Ctrl-C ends that")
	})
	defer slow.Stop()
	status, err := c.Submit(ctx, request, s.Parcels, func(line string) {
		slow.Stop() // It would give the wrong reason.
		t.say(line)
	})
	if err == nil && run != nil {
		err = run.Record(ctx, s) // Whoever is shown the job's id must be able to find it.
	}
	switch {
	case err != nil:
		return nil, err
	case status.Id == "":
		return nil, t.nothingToDo(ctx, s)
	case status.Id == request.Resume:
		t.note("%s", render.Resumed(status))
		past := &client.Watch{Job: status.Id, Once: true}
		_, _ = c.Watch(ctx, past) // At worst, old events are shown again.
		return &startedJob{status, past.NextEvent}, nil
	case whyAfresh != "":
		t.note("Starting afresh: %s", whyAfresh)
	}
	t.note("%s", render.Started(status))
	for _, note := range status.PlanNotes {
		t.note("%s", note)
	}
	return &startedJob{JobStatus: status}, nil
}

// describeLocalFiles lets a JobTracker on another host check that it shares a job's local paths.
// The caller removes the witness.
func describeLocalFiles(s *jobspec.Submission) *pb.ClientFiles {
	files := &pb.ClientFiles{View: storage.View()}
	if slices.ContainsFunc(s.Inputs, func(file storage.Info) bool { return storage.IsLocal(file.Path) }) {
		files.Listing = list.Digest(s.Inputs)
	}
	for dir := string(s.Spec.Output); storage.IsLocal(dir) && dir != "/"; {
		dir = filepath.Dir(dir)
		witness, err := os.CreateTemp(dir, ".mrmini-client-")
		if err == nil {
			files.Witness, _ = []byte(witness.Name()), witness.Close()
		}
		if !errors.Is(err, fs.ErrNotExist) { // Perhaps only the daemons' user may write there.
			break
		}
	}
	return files
}

// chooseResume returns the job to resume, or else why there is none, if the user should know.
func chooseResume(s *jobspec.Submission, last *pb.LastJob, wasInterrupted bool) (job, whyAfresh string) {
	status := last.GetStatus()
	job, adjective, past := status.GetId(), "failed", "failed"
	switch {
	case wasInterrupted:
		adjective, past = "interrupted", "was interrupted"
	case status.GetState() == pb.State_KILLED:
		adjective, past = "killed", "was killed"
	}
	hasWork := status.GetResumableUntilMs() != 0 || wasInterrupted && status.GetState() == pb.State_RUNNING
	switch {
	case !hasWork && !s.Resume:
		return "", ""
	case !hasWork && status.GetState() != pb.State_FAILED && status.GetState() != pb.State_KILLED:
		return "", "there is no unfinished job for this output to resume"
	case !hasWork:
		return "", fmt.Sprintf("the %s %s has no finished work to keep", adjective, job)
	case !s.Resume:
		return "", fmt.Sprintf("the %s %s is discarded, since --resume was not given", adjective, job)
	}
	if why := s.WhyNotResume(last.ResumeKey); why != "" {
		return "", fmt.Sprintf("since %s %s, %s", job, past, why)
	}
	return job, ""
}
