package commit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Verify looks for each file both where it was staged and where an earlier Publish may
// have gathered it. One that is in neither place is for Publish to report.
func (r renamer) Verify(ctx context.Context, winners []*pb.Attempt, readAll bool) error {
	entries, err := r.entriesOf(winners)
	if err != nil {
		return err
	}
	for _, e := range entries {
		for _, path := range append(e.pieces, storage.Join(r.result, e.name)) {
			err := checkReadable(ctx, r.files, path, readAll)
			if errors.Is(err, storage.ErrCorrupt) {
				return fmt.Errorf("the data of %s was lost %w; run the job again", printable.Line(e.name), errAltered)
			} else if err != nil && !isAbsent(err) {
				return err
			}
		}
	}
	return nil
}

func checkReadable(ctx context.Context, files storage.FS, path string, read bool) error {
	blocks, err := files.Blocks(ctx, path)
	if err != nil {
		return err
	}
	unheld := slices.ContainsFunc(blocks, func(b storage.Block) bool { return len(b.Hosts) == 0 })
	if !read && !unheld {
		return nil
	}
	err = copyPieces(ctx, io.Discard, files, []string{path})
	if errors.Is(err, storage.ErrUnavailable) && unheld {
		return fmt.Errorf("%w: %w", ErrOutOfReach, err)
	}
	return err
}
