package input

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// firstCodecs are those that a job of revision 1 reads. It knows them by name alone.
var firstCodecs = []string{"gzip", "zstd", "bzip2", "deflate"}

// NewerThanReader names the first thing in a job's settings or input that a worker
// of some revision predates, or returns "". It may read the start of every file.
func NewerThanReader(ctx context.Context, revision int, fsys storage.FS, files []storage.Info,
	settings config.Settings,
) (string, error) {
	newer := settings.NewerThan(revision)
	if newer != "" || revision >= 2 {
		return newer, nil
	}
	return needsRevision2(ctx, fsys, files)
}

// NewerThanPlanner is NewerThanReader for what only a JobTracker does: it lists the
// input, and cuts it.
func NewerThanPlanner(revision int, files []storage.Info, settings config.Settings, options PlanOptions) string {
	if revision >= 2 {
		return ""
	}
	for _, file := range files {
		_, uncut := UncutByName(file.Path, settings)
		switch {
		case uncut && options.UncutByName && file.Size > leastCutByRevision1:
			return fmt.Sprintf("the leaving of %s uncut", printable.Line(file.Path))
		case config.ReadPartitions.Get(settings) && hiddenPartition.MatchString(file.Path):
			return fmt.Sprintf("the listing of partitions such as that of %s", printable.Line(file.Path))
		}
	}
	return ""
}

// leastCutByRevision1 is the least of that planner's default split sizes.
const leastCutByRevision1 = 1 << 20

var hiddenPartition = regexp.MustCompile(`/_[^/]*=[^/]*/`)

// needsRevision2 names the first of some files that a job of revision 1 would
// misread, or returns "". A compiled job holds its own copy of this package.
func needsRevision2(ctx context.Context, fsys storage.FS, files []storage.Info) (string, error) {
	for _, file := range files {
		if file.Size == 0 || file.Unreadable != nil {
			continue
		}
		kind, err := newKindOf(ctx, fsys, file)
		if err := ignoreBadFile(err); err != nil {
			return "", err
		}
		if kind != "" {
			return fmt.Sprintf("the reading of %s as %s", printable.Line(file.Path), kind), nil
		}
	}
	return "", nil
}

func newKindOf(ctx context.Context, fsys storage.FS, file storage.Info) (string, error) {
	source, err := openSource(ctx, fsys, fileRange(file, 0, file.Size))
	if err != nil {
		return "", err
	}
	defer source.file.Close()
	c, err := openContent(source, file.Path)
	defer c.close()
	refused := containerOf(c.head, "")
	switch {
	case source.err != nil:
		return "", source.failure()
	case err != nil && refused != nil && refused.advice != "":
		return refused.name, nil
	case c.archive != nil:
		return c.archive.name, nil
	case c.codec != nil && (c.codec != containerNamed(file.Path) || len(c.decompressors) > 1):
		return c.codec.name, nil
	case c.codec != nil && !slices.Contains(firstCodecs, c.codec.name):
		return c.codec.name, nil
	case slices.Contains([]any{utf32LE, utf32BE}, any(encodingOf(c.head, nil))):
		return "UTF-32", nil
	}
	return "", nil
}
