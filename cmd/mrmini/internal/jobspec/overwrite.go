package jobspec

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/uses"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// checkReplaceable refuses to overwrite what is no output, or holds something that the
// job needs; the planner sees to the input. It comes after pack.
func (s *Submission) checkReplaceable(ctx context.Context, store storage.FS) error {
	var needs []commit.Need
	need := func(kind string, paths ...string) {
		for _, path := range paths {
			if resolved, err := storage.Resolve(path); err == nil {
				needs = append(needs, commit.Need{Kind: kind, Path: resolved})
			}
		}
	}
	self, _ := os.Executable() // Without its path there is nothing to guard.
	need("the program", s.job.Binary, self)
	need("the current directory", ".")
	need("the state directory", s.job.StateDirs...)
	need("the state directory", config.LocalDirs.Get(s.Settings)...)
	for _, parcel := range s.Parcels {
		need("the shipped file", parcel.Sources...)
	}
	used := s.Uses()
	for _, path := range slices.Sorted(maps.Keys(used.Files)) {
		if kind := used.Files[path]; kind != uses.Marker {
			need(string(kind), path)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(used.Dirs)) {
		need("the directory", dir)
		need(string(uses.Data), used.Dirs[dir]...)
	}
	err := commit.CheckReplaceable(ctx, store, string(s.Spec.Output), nil, needs...)
	if errors.Is(err, commit.ErrNotReplaceable) {
		return errkind.Mark(client.ErrOutputExists, err)
	}
	return err
}
