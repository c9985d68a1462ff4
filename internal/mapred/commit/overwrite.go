package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// FingerprintFile is the file of an output that holds JobSpec.Fingerprint.
const FingerprintFile = "_mrmini_fingerprint"

// ErrNotReplaceable says that a job may not overwrite what is at its output's path.
var ErrNotReplaceable = errors.New("cannot be overwritten")

// Overwrites reports whether a job's Committer is to replace an earlier output.
func Overwrites(job *pb.Job) bool {
	settings, err := config.Check(job.GetSpec().GetSettings())
	return err == nil && config.Overwrites(settings)
}

// CheckReplaceable returns an ErrNotReplaceable unless the path is free, an empty
// directory or a job's output, and holds none of the inputs. That keeps a slip of
// the hand, such as --output ~, from destroying anything that no job can make again.
func CheckReplaceable(ctx context.Context, files storage.FS, output string, inputs []storage.Info) error {
	refuse := func(reason string) error {
		return fmt.Errorf("the output %s %w, since %s; choose another",
			printable.Line(output), ErrNotReplaceable, reason)
	}
	if _, err := os.Readlink(output); err == nil && storage.IsLocal(output) {
		return refuse("it is a symbolic link, whose target would keep the old output")
	}
	info, err := files.Stat(ctx, output)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fmt.Errorf("cannot use the output: %w", err)
	case !info.Dir:
		return refuse("it is not a directory")
	}
	for _, input := range inputs {
		if holds(output, input.Path) {
			return refuse("it holds the input " + printable.Line(input.Path))
		}
	}
	if _, err := files.Stat(ctx, storage.Join(output, successMarker)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	present, err := files.ReadDir(ctx, output)
	holdsMarker := func(marker string) bool {
		path := storage.Join(output, marker)
		return slices.ContainsFunc(present, func(file storage.Info) bool { return file.Path == path })
	}
	onlyClaimed := len(present) == 1 && holdsMarker(claimFile)
	if len(present) > 0 && !onlyClaimed && !holdsMarker(storage.IncompleteMarker) {
		return refuse("it has no " + successMarker + ", and so is not a job's output")
	}
	return err
}

// holds reports whether a path is in dir, or leads there through symbolic links.
func holds(dir, path string) bool {
	prefix := storage.Join(dir, "")
	if strings.HasPrefix(path, prefix) {
		return true
	}
	if !storage.IsLocal(path) {
		return false
	}
	target, err := filepath.EvalSymlinks(path)
	return err == nil && strings.HasPrefix(target, prefix)
}
