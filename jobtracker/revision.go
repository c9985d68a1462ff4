package jobtracker

import (
	"context"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// trackerRevision returns a plan's TrackerRevision.
//
// Script and built-in jobs run on the tracker's own binary. To learn whether an older
// one would misread the input, every file must be opened. That is worth it only
// during an upgrade: otherwise the job just asks for this revision.
func (s *service) trackerRevision(ctx context.Context, spec *pb.JobSpec, files []storage.Info,
	settings config.Settings,
) (int32, error) {
	if spec.Program.GetBinary() != nil {
		return 0, nil // It brings its own engine, which the client has checked.
	}
	var oldest int
	if err := s.loop.look(func() { oldest = pb.OldestRevision(s.loop.scheduler.Trackers()) }); err != nil {
		return 0, err
	}
	if oldest == pb.Revision || len(spec.ShellEnv) > 0 || storage.NewerThan(oldest, spec) != "" {
		return pb.Revision, nil
	}
	newer, err := input.NewerThanReader(ctx, oldest, s.files, files, settings)
	if newer != "" {
		return pb.Revision, nil
	}
	return 0, err
}
