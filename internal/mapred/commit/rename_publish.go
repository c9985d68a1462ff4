package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const claimPrefix = "winners-"

// entriesOf lists the output's files, with the success marker last.
func (r renamer) entriesOf(winners []*pb.Attempt) ([]*entry, error) {
	entries, err := r.listEntries(winners, r.stagedPath)
	return append(entries, entryOf(successMarker, nil)), err
}

// Verify looks for each file both where it was staged and where an earlier Publish may
// have gathered it. One that is in neither place is for Publish to report.
func (r renamer) Verify(ctx context.Context, winners []*pb.Attempt, readAll bool) error {
	entries, err := r.entriesOf(winners)
	if err != nil {
		return err
	}
	if r.merger != nil { // A link is checked once it is made.
		if err := r.checkKept(ctx, r.files, entries); err != nil {
			return err
		}
	}
	for _, e := range slices.DeleteFunc(entries, isKept) {
		for _, path := range append(e.stagedPaths(), storage.Join(r.result, e.name)) {
			err := r.checkReadable(ctx, path, readAll)
			if errors.Is(err, storage.ErrCorrupt) {
				return fmt.Errorf("the data of %s was lost %w; run the job again", printable.Line(e.name), errAltered)
			} else if err != nil && !isAbsent(err) {
				return err
			}
		}
	}
	return nil
}

func (r renamer) checkReadable(ctx context.Context, path string, read bool) error {
	blocks, err := r.files.Blocks(ctx, path)
	unheld := slices.ContainsFunc(blocks, func(b storage.Block) bool { return len(b.Hosts) == 0 })
	if err != nil || !read && !unheld {
		return err
	}
	_, err = copyFile(ctx, io.Discard, r.files, path)
	if errors.Is(err, storage.ErrUnavailable) && unheld {
		return fmt.Errorf("%w: %w", ErrOutOfReach, err)
	}
	return err
}

// Publish gathers the winners' files and renames them into place together.
func (r renamer) Publish(ctx context.Context, winners []*pb.Attempt) error {
	entries, err := r.entriesOf(winners)
	if err != nil {
		return err
	}
	isInPlace := func(ctx context.Context) (bool, error) { return r.isInPlace(ctx, entries) }
	if err := outcome(ctx, r.gatherAndRename(ctx, winners, entries), isInPlace); err != nil {
		return err
	}
	parent, _ := storage.Split(r.Output)
	if err := r.files.SyncDir(ctx, parent); err != nil {
		return fmt.Errorf("%w: %w", ErrNotSynced, err)
	}
	return nil
}

func (r renamer) gatherAndRename(ctx context.Context, winners []*pb.Attempt, entries []*entry) error {
	if err := r.Check(ctx); err != nil {
		return err
	}
	if err := r.claimResult(ctx, winners); err != nil {
		return err
	}
	if err := r.assemble(ctx, winners, entries); err != nil {
		return fmt.Errorf("its files could not be gathered: %w", err)
	}
	var toMerge []string
	for _, e := range entries {
		if r.merges(e) {
			toMerge = append(toMerge, e.name)
		}
	}
	if len(toMerge) > 0 {
		return r.replaceOutput(ctx, toMerge)
	}
	err := r.files.Rename(ctx, r.result, r.Output)
	if errors.Is(err, fs.ErrExist) && r.Overwrite {
		return r.replaceOutput(ctx, nil)
	}
	if errors.Is(err, fs.ErrExist) {
		return errkind.Mark(ErrInTheWay, createdMeanwhile(r.Output))
	}
	return err
}

// merges reports whether an entry joins the result only as that becomes the output.
func (r renamer) merges(e *entry) bool { return isKept(e) && r.merger != nil }

// isInPlace reports whether the result directory has become the output.
func (r renamer) isInPlace(ctx context.Context, entries []*entry) (bool, error) {
	if exists, err := r.exists(ctx, r.unpublished); exists || err != nil {
		return false, err
	}
	if exists, err := r.exists(ctx, r.published); !exists {
		return false, err
	}
	err := r.findAll(ctx, r.Output, entries)
	if errors.Is(err, errAltered) {
		return false, nil
	}
	return err == nil, err
}

// claimResult keeps two sets of winners out of one output. A JobTracker whose
// journal is from a backup picks its winners anew, and the result directory may
// hold some files of those that it picked before.
func (r renamer) claimResult(ctx context.Context, winners []*pb.Attempt) error {
	claim := storage.Join(r.root, claimPrefix+winnersDigest(winners))
	if err := r.files.MkdirAll(ctx, claim); err != nil {
		return err
	}
	present, err := r.files.ReadDir(ctx, r.root)
	if err != nil {
		return err
	}
	for _, other := range present {
		if _, name := storage.Split(other.Path); strings.HasPrefix(name, claimPrefix) && other.Path != claim {
			return errOtherWinners
		}
	}
	return nil
}

// assemble makes the result directory complete and durable. Once that is complete
// it stays untouched, since a rename that was given up on may yet take effect.
func (r renamer) assemble(ctx context.Context, winners []*pb.Attempt, entries []*entry) error {
	err := r.findAll(ctx, r.result, entries)
	if errors.Is(err, errAltered) {
		err = r.placeAll(ctx, winners, entries)
	} else if err == nil {
		err = r.copyPermissions(ctx) // They may have changed since an earlier try.
	}
	if err != nil {
		return err
	}
	for _, dir := range r.dirsOf(entries) {
		if err := r.files.SyncDir(ctx, dir); err != nil {
			return err
		}
	}
	return r.findAll(ctx, r.result, slices.DeleteFunc(slices.Clone(entries), isKept)) // Those have just been found.
}

// dirsOf returns the directories that the entries are gathered in.
func (r renamer) dirsOf(entries []*entry) []string {
	dirs := map[string]bool{}
	for _, e := range entries {
		dir, _ := storage.Split(storage.Join(r.result, e.name))
		dirs[dir] = true
	}
	return slices.Sorted(maps.Keys(dirs))
}

func (r renamer) placeAll(ctx context.Context, winners []*pb.Attempt, entries []*entry) error {
	// The result may have seemed incomplete because it was renamed just then, and
	// must not be made again.
	if err := r.Check(ctx); err != nil {
		return err
	}
	for _, dir := range r.dirsOf(entries) {
		if err := r.files.MkdirAll(ctx, dir); err != nil {
			return err
		}
	}
	for i, e := range entries {
		if e.name == successMarker && r.hasManifest() {
			if err := r.writeManifest(ctx, winners, entries[:i]); err != nil {
				return err
			}
		}
		if err := r.place(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

func (r renamer) place(ctx context.Context, e *entry) (err error) {
	switch path := storage.Join(r.result, e.name); {
	case r.merges(e):
	case isKept(e):
		err = r.fence.then(ctx, func() error { return r.linker.Link(ctx, r.inOutput(e.name), path) })
	case e.staged != nil:
		err = r.files.Rename(ctx, e.pieces[0].path, path)
	default:
		return r.writeAfresh(ctx, e)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) {
		return nil // moved before a crash, or else findAll will say so
	}
	return err
}

// writeManifest lists entries that have been gathered. Renaming their directory
// will not change their versions, as renaming each of them did.
func (r renamer) writeManifest(ctx context.Context, winners []*pb.Attempt, entries []*entry) error {
	if err := r.copyPermissions(ctx); err != nil { // Done later, it would change their versions.
		return err
	}
	if err := r.findAll(ctx, r.result, entries); err != nil {
		return err
	}
	manifest, err := r.manifestOf(ctx, r.files, winners, entries)
	if err != nil {
		return err
	}
	return r.writeAfresh(ctx, manifest)
}

// writeAfresh makes or replaces a file of the result. It removes only a file that it has
// found in its way: a blind removal, made late by a deposed JobTracker, would hit the new
// leader's file.
func (r renamer) writeAfresh(ctx context.Context, e *entry) error {
	path := storage.Join(r.result, e.name)
	out, err := r.files.Create(ctx, path)
	if errors.Is(err, fs.ErrExist) {
		if err := r.files.RemoveAll(ctx, path); err != nil {
			return err
		}
		out, err = r.files.Create(ctx, path)
	}
	if err != nil {
		return err
	}
	defer out.Abort()
	if err := e.writeTo(ctx, out, r.files); err != nil {
		return err
	}
	return out.Close()
}

// findAll checks that dir holds every entry at its size, and notes how each is placed.
func (r renamer) findAll(ctx context.Context, dir string, entries []*entry) (err error) {
	for _, e := range entries {
		if r.merges(e) && dir == r.result {
			continue
		}
		e.placed, err = r.files.Stat(ctx, storage.Join(dir, e.name))
		if isKept(e) && (isAbsent(err) || err == nil && e.placed.Modified.UnixNano() != e.kept.ModifiedNs) {
			return e.keptChanged()
		}
		if isAbsent(err) {
			return fmt.Errorf("%s was removed %w", e.name, errAltered)
		}
		if err := cmp.Or(err, e.checkSize(e.placed.Size)); err != nil {
			return err
		}
	}
	return nil
}
