package commit

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/skipreport"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A job that overwrites may keep files of the old output. They are entries like any other, but
// are not written again: a local file gets a second link, one in hdfsmini moves in the step that
// replaces the output, and one on S3 just stays.

func (r renamer) With(splits []*pb.Split, kept []*pb.Kept) Committer {
	r.splits, r.kept = splits, kept
	return r
}

func (u uploader) With(splits []*pb.Split, kept []*pb.Kept) Committer {
	u.splits, u.kept = splits, kept
	return u
}

// keptEntries returns the files and the pieces that stay, given what the winners have written.
func (o Options) keptEntries(winners []*pb.Attempt) (entries []*entry, pieces []*piece) {
	written := map[string]bool{}
	for _, winner := range winners {
		for _, file := range winner.Result.GetFiles() {
			if name := string(file.Name); o.KeepsPartitions && !skipreport.IsJoined(name) {
				written[topOf(name)] = true
			}
		}
	}
	for _, kept := range o.kept {
		for _, file := range kept.Files {
			if name := string(file.Name); !written[topOf(name)] {
				placed := storage.Info{
					Size: file.Size, Modified: time.Unix(0, file.ModifiedNs), Version: storage.Version{Tag: string(file.VersionTag)},
				}
				entries = append(entries, &entry{name: name, size: file.Size, sha256: file.Sha256, kept: file, placed: placed})
			}
		}
		for _, p := range kept.Skipped {
			file := &pb.StagedFile{Name: p.Name, Preamble: p.Preamble, Size: int64(len(p.Content)), Source: kept.Source.GetPath()}
			pieces = append(pieces, &piece{StagedFile: file, content: p.Content})
		}
	}
	if o.KeepsPartitions && !slices.ContainsFunc(entries, func(e *entry) bool { return !skipreport.IsJoined(e.name) }) {
		return nil, nil // The old reports tell of nothing that stays.
	}
	return entries, pieces
}

// topOf returns the first element of a relative path.
func topOf(name string) string {
	top, _, _ := strings.Cut(name, "/")
	return top
}

func isKept(e *entry) bool { return e.kept != nil }

// checkKept makes sure that the old output still has the files that are kept. It is for a file
// system in which every host sees the same versions.
func (o Options) checkKept(ctx context.Context, files storage.FS, entries []*entry) error {
	if !slices.ContainsFunc(entries, isKept) {
		return nil
	}
	old, err := Sight(ctx, files, o.Output)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if now, exists := old.Files[e.name]; isKept(e) && (!exists || now.Version.Tag != string(e.kept.VersionTag)) {
			return e.keptChanged()
		}
	}
	return nil
}

func (e *entry) keptChanged() error {
	return fmt.Errorf("%s, which was to be kept, was changed or removed %w; run the job again", printable.Line(e.name), errAltered)
}
