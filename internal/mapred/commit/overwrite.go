package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// FingerprintFile is the file of an output that holds JobSpec.Fingerprint.
const FingerprintFile = "_mrmini_fingerprint"

// ErrNotReplaceable says that a job may not overwrite what is at its output's path.
var ErrNotReplaceable = errors.New("cannot be overwritten")

// A Need is a file or directory that a job must not delete.
type Need struct {
	Kind string // what to call it, such as "the input"
	Path string // as from storage.Resolve
}

// CheckReplaceable returns an ErrNotReplaceable unless the path is free, an empty
// directory or a job's output, and holds no input, nothing else that is needed and no
// mount. That keeps a slip of the hand, such as --output ~, from destroying anything
// that no job can make again.
func CheckReplaceable(ctx context.Context, files storage.FS, output string, inputs []storage.Info, needs ...Need,
) error {
	refuse := func(reason string) error { return notReplaceable(output, reason) }
	if isLink(output) {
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
	if err := checkIsOutput(ctx, files, output); err != nil {
		return err
	}
	holds := func(path string) bool { return strings.HasPrefix(path+"/", storage.Join(output, "")) }
	if info.Identity != (storage.Identity{}) {
		tree, err := storage.ReadLocalTree(output)
		if err != nil {
			return refuse("it cannot be removed: " + err.Error())
		}
		holds = func(path string) bool { return storage.IsLocal(path) && tree.Holds(path) }
	}
	for _, input := range inputs {
		if holds(input.Path) {
			return refuse("it holds the input " + printable.Line(input.Path))
		}
	}
	for _, need := range needs {
		if holds(need.Path) {
			return refuse("it holds " + need.Kind + " " + printable.Line(need.Path))
		}
	}
	return nil
}

func notReplaceable(output, reason string) error {
	return fmt.Errorf("the output %s %w, since %s; choose another", printable.Line(output), ErrNotReplaceable, reason)
}

// checkIsOutput accepts an empty directory too.
func checkIsOutput(ctx context.Context, files storage.FS, output string) error {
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
		return notReplaceable(output, "it has no "+successMarker+", and so is not a job's output")
	}
	return err
}
