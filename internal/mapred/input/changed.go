package input

import (
	"context"
	"errors"
	"fmt"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// ErrChanged means that a file is not as it was when the job was planned.
var ErrChanged = errors.New("input changed after the job was submitted")

// compareWithPlan returns an ErrChanged if a file is not the one that was planned.
func compareWithPlan(file storage.Info, planned *pb.FileRange) error {
	if how := file.ChangeSince(storage.PlannedInfo(planned)); how != "" {
		return changed(planned, how)
	}
	return nil
}

func changed(planned *pb.FileRange, how string) error {
	return fmt.Errorf("%w: %s %s", ErrChanged, printable.Line(planned.Path), how)
}

// CheckVersions looks for the one change that a map can miss: a file that has its
// planned size and time, and another version. A map misses it on any host but the
// planner's. So the planner calls this once the maps are done. Any other change has
// either failed a map or come after the last.
func CheckVersions(ctx context.Context, fsys storage.FS, splits []*pb.Split) error {
	checked := map[string]bool{}
	for _, split := range splits {
		for _, planned := range split.Ranges {
			path := string(planned.Path)
			if checked[path] || !storage.IsLocal(path) {
				continue // elsewhere, every host sees the same versions
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			checked[path] = true
			file, err := fsys.Stat(ctx, path)
			if err == nil && file.ChangeSince(storage.PlannedInfo(planned)) == storage.OtherVersion {
				return changed(planned, storage.OtherVersion)
			}
		}
	}
	return nil
}
