package input

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// otherVersion is all that a version tells: its causes cannot be told apart.
const otherVersion = "has the same size and modification time, but was replaced or rewritten, " +
	"or had its owner, mode or links changed"

// ErrChanged means that a file is not as it was when the job was planned.
var ErrChanged = errors.New("input changed after the job was submitted")

// compareWithPlan returns an ErrChanged if a file is not the one that was planned.
func compareWithPlan(file storage.Info, planned *pb.FileRange) error {
	switch {
	case file.Size != planned.FileSize:
		return changed(planned, fmt.Sprintf("had %d bytes and now has %d", planned.FileSize, file.Size))
	case file.Modified.UnixNano() != planned.FileModifiedNs:
		return changed(planned, "has been written to")
	case file.Version.Differs(plannedVersion(planned)):
		return changed(planned, otherVersion)
	}
	return nil
}

func plannedVersion(planned *pb.FileRange) storage.Version {
	return storage.Version{Tag: string(planned.FileVersionTag), Scope: planned.FileVersionScope}
}

func plannedInfo(planned *pb.FileRange) storage.Info {
	return storage.Info{
		Path: string(planned.Path), Size: planned.FileSize, Modified: time.Unix(0, planned.FileModifiedNs),
		Version: plannedVersion(planned),
	}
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
			looksTheSame := file.Size == planned.FileSize && file.Modified.UnixNano() == planned.FileModifiedNs
			if err == nil && looksTheSame && file.Version.Differs(plannedVersion(planned)) {
				return changed(planned, otherVersion)
			}
		}
	}
	return nil
}
