package jobspec

import (
	"context"
	"fmt"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/jobfiles"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// pack fills in the program and the shipped files.
func (s *Submission) pack(ctx context.Context, store *storage.Store) error {
	files, err := distinctFiles(s.job.Files)
	if err != nil {
		return err
	}
	if s.job.Binary != "" {
		files = append([]File{{Path: s.job.Binary}}, files...)
	}
	var total int64
	for _, file := range files {
		parcel, err := packFile(ctx, store, file)
		if err != nil {
			return err
		}
		s.Parcels = append(s.Parcels, parcel)
		s.Spec.Files = append(s.Spec.Files, parcel.File)
		if total += parcel.File.Size; total > config.MaxShippedBytes {
			return errkind.Errorf(client.ErrInvalid, "with %q the job's files come to %s, past the limit of %s: "+
				"put large data where the trackers can read it",
				file.Path, config.FormatSize(total), config.FormatSize(config.MaxShippedBytes))
		}
	}
	switch {
	case s.job.Binary != "":
		s.Spec.Program = &pb.Program{Kind: &pb.Program_Binary{Binary: s.Spec.Files[0]}}
		s.Spec.Files = s.Spec.Files[1:]
	case s.job.Builtin != "":
		s.Spec.Program = &pb.Program{Kind: &pb.Program_Builtin{Builtin: s.job.Builtin}}
	default:
		s.Spec.Program = &pb.Program{Kind: &pb.Program_Script{Script: s.job.Script}}
	}
	return nil
}

// distinctFiles drops repeats, and refuses two files that would take one place in a
// task's directory.
func distinctFiles(files []File) (distinct []File, err error) {
	byName := map[string]File{}
	for _, file := range files {
		switch other, taken := byName[file.name()]; {
		case !taken:
			byName[file.name()], distinct = file, append(distinct, file)
		case other.absolute() != file.absolute() || other.Archive != file.Archive:
			return nil, errkind.Errorf(client.ErrInvalid, "%q and %q would both be %q in a task's directory: rename one",
				other.Path, file.Path, file.name())
		}
	}
	return distinct, nil
}

func packFile(ctx context.Context, store *storage.Store, file File) (*jobfiles.Parcel, error) {
	path, err := storage.Resolve(file.Path)
	if err != nil {
		return nil, errkind.Errorf(client.ErrInvalid, "cannot ship %q: %w", file.Path, err)
	}
	if err := store.Probe(ctx, []string{path}); err != nil {
		return nil, fmt.Errorf("cannot ship %q: %w", file.Path, err)
	}
	return jobfiles.Pack(ctx, store, path, file.name(), file.Archive)
}
