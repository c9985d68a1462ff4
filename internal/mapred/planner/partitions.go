package planner

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/skipreport"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// keepPartitions plans to keep all of the old output, if the job is to replace only the partitions
// that it writes. Publishing leaves those out. Otherwise it tells of the partitions that will go.
func (p *planner) keepPartitions(ctx context.Context) error {
	names, output := slices.Sorted(maps.Keys(p.old.Files)), printable.Line(p.spec.Output)
	partitions := map[string]bool{}
	for _, name := range names {
		if top, _, isDir := strings.Cut(name, "/"); isDir && strings.Contains(top, "=") {
			partitions[top] = true
		}
	}
	if !config.OverwritePartitions.Get(p.settings) {
		if len(partitions) > 0 {
			p.note("If the job succeeds, it removes the %s of %s; --overwrite-partitions keeps those that it does not write",
				printable.Count(len(partitions), "partition"), output)
		}
		return nil
	}
	if len(names) > 0 && !p.old.IsWhole() {
		return fmt.Errorf("%s was left incomplete, so some of its partitions may be partly replaced; remove those that "+
			"the last job was writing, and put an empty _SUCCESS in the place of %s", output, storage.IncompleteMarker)
	}
	column, contents := config.PartitionOutput.Get(p.settings), p.oldContents(ctx)
	for _, name := range names {
		file := p.old.Files[name]
		top, _, isDir := strings.Cut(name, "/")
		switch {
		case commit.IsMarker(name, file) || name == storage.IncompleteMarker:
		case !isDir && strings.HasPrefix(name, "part-") || partitions[top] && !strings.HasPrefix(top, column+"="):
			return fmt.Errorf("%s holds %s, and so is not partitioned by %s; choose another output, or give --overwrite",
				output, printable.Line(top), column)
		case file.Unreadable != nil:
			return fmt.Errorf("cannot keep %s: %w", printable.Line(file.Path), file.Unreadable)
		case path.Dir(name) == skipreport.Dir:
			if err := p.keepReport(ctx, names, file); err != nil {
				return err
			}
		default:
			p.Plan.Kept = append(p.Plan.Kept, &pb.Kept{Files: []*pb.KeptFile{keptFile(name, file, contents[name])}})
		}
	}
	return nil
}

// oldContents returns the SHA-256 of the old output's files, where its manifest still tells.
func (p *planner) oldContents(ctx context.Context) map[string][]byte {
	contents := map[string][]byte{}
	if manifest, err := commit.ReadManifest(ctx, p.store, string(p.spec.Output)); err == nil {
		for _, published := range manifest.Files {
			if name := string(published.Name); published.Describes(p.old.Files[name]) {
				contents[name] = published.SHA256
			}
		}
	}
	return contents
}

// keepReport moves a file that tells what the last job skipped to a directory of its own, since the
// partitions that stay still lack that. names are those of the old output, in order.
func (p *planner) keepReport(ctx context.Context, names []string, file storage.Info) error {
	var dir string
	for n, taken := 1, true; taken; n++ {
		dir = fmt.Sprintf("%s/earlier-%d/", skipreport.Dir, n)
		at, _ := slices.BinarySearch(names, dir)
		taken = at < len(names) && strings.HasPrefix(names[at], dir)
	}
	in, err := p.store.Open(ctx, file.Path)
	if err != nil {
		return err
	}
	defer in.Close()
	content, err := io.ReadAll(in)
	p.Plan.Kept = append(p.Plan.Kept, &pb.Kept{Skipped: []*pb.Piece{{Name: []byte(dir + path.Base(file.Path)), Content: content}}})
	return err
}

func keptFile(name string, file storage.Info, sha256 []byte) *pb.KeptFile {
	return &pb.KeptFile{
		Name: []byte(name), Size: file.Size, ModifiedNs: file.Modified.UnixNano(), VersionTag: []byte(file.Version.Tag), Sha256: sha256,
	}
}
