package client

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// An older program or JobTracker would ignore what it predates, or misread it, and
// the job would succeed all the same. So it is never asked.

// checkRevision checks a compiled job, which holds its own copy of the engine.
func (s *Submission) checkRevision(ctx context.Context, access *pb.Access, revision int) error {
	newer, err := s.newerThanWorker(ctx, access, revision)
	if newer == "" {
		return err
	}
	return Errorf(ErrInvalid, "%s was built against an earlier mrmini, which predates %s: "+
		"rebuild it against this version", s.job.programName(), newer)
}

func (s *Submission) newerThanWorker(ctx context.Context, access *pb.Access, revision int) (string, error) {
	if store := storage.NewerThan(revision, s.Spec); store != "" {
		return store, nil
	}
	store := storage.New(access, s.Settings)
	defer store.Close()
	return input.NewerThanReader(ctx, revision, store, s.inputs, s.Settings)
}

// predatesS3 asks a program again without the input, whose paths may be what it
// failed on as it sampled them.
func (s *Submission) predatesS3(ctx context.Context, access *pb.Access) bool {
	blind := *s
	blind.Spec = proto.CloneOf(s.Spec)
	blind.Spec.Inputs = nil
	blind.setReducers(1)
	description, err := blind.askProgram(ctx, access)
	return err == nil && description.Revision < 2
}

// Revisions are those of a cluster's daemons.
type Revisions struct {
	jobTracker    int
	oldestTracker int // that is not lost
}

// Revisions asks the JobTracker for its own and its trackers'.
func (c *Client) Revisions(ctx context.Context) (Revisions, error) {
	list, err := c.jobTracker.ListTrackers(ctx, &pb.ListTrackersRequest{})
	return Revisions{max(1, int(list.GetRevision())), pb.OldestRevision(list.GetTrackers())}, fromRPC(err)
}

// FitTo refuses a job that a cluster's JobTracker predates. One of this revision
// sees to its older trackers itself.
func (s *Submission) FitTo(ctx context.Context, access *pb.Access, cluster Revisions) error {
	if min(cluster.jobTracker, cluster.oldestTracker) < 2 {
		s.sendShellEnvAsEnv()
	}
	if cluster.jobTracker >= pb.Revision {
		return nil
	}
	newer, err := s.newerThanWorker(ctx, access, cluster.jobTracker)
	options := input.PlanOptions{UncutByName: s.Spec.RunsUsersProgram()}
	newer = cmp.Or(newer, s.Settings.NewerThanJobTracker(cluster.jobTracker),
		input.NewerThanPlanner(cluster.jobTracker, s.inputs, s.Settings, options))
	if newer == "" {
		return err
	}
	return Errorf(ErrInvalid, "the JobTracker runs an earlier mrmini, which predates %s: %s", newer, restartAdvice)
}
