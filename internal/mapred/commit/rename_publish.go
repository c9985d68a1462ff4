package commit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const claimPrefix = "winners-"

// Publish gathers the winners' files and renames them into place together.
//
// The outcome is judged by looking, and not by what the calls return. A rename
// can take effect and still report an error, as when its answer is lost, and one
// from before a crash can have done the work already.
func (r renamer) Publish(ctx context.Context, winners []*pb.Attempt) error {
	entries, err := r.entriesOf(winners)
	if err != nil {
		return err
	}
	failure := r.gatherAndRename(ctx, winners, entries)
	if errors.Is(failure, storage.ErrUnavailable) { // looking would only wait again
		return fmt.Errorf("%w: %w", ErrInDoubt, failure)
	}
	if failure != nil {
		inPlace, err := r.isInPlace(ctx, entries)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrInDoubt, err)
		}
		if !inPlace {
			return failure
		}
	}
	parent, _ := storage.Split(r.output)
	if err := r.files.SyncDir(ctx, parent); err != nil {
		return fmt.Errorf("%w: %w", ErrNotSynced, err)
	}
	return nil
}

func (r renamer) entriesOf(winners []*pb.Attempt) ([]*entry, error) {
	return listEntries(winners, r.fingerprint, func(attempt string, n int, _ string) string {
		return r.stagedPath(attempt, n)
	})
}

func (r renamer) gatherAndRename(ctx context.Context, winners []*pb.Attempt, entries []*entry) error {
	if err := r.Check(ctx); err != nil {
		return err
	}
	if err := r.claimResult(ctx, winners); err != nil {
		return err
	}
	if err := r.assemble(ctx, entries); err != nil {
		return fmt.Errorf("its files could not be gathered: %w", err)
	}
	err := r.files.Rename(ctx, r.result, r.output)
	if errors.Is(err, fs.ErrExist) && r.overwrites() {
		return r.replaceOutput(ctx)
	}
	if errors.Is(err, fs.ErrExist) {
		return createdMeanwhile(r.output)
	}
	return err
}

// isInPlace reports whether the result directory has become the output.
func (r renamer) isInPlace(ctx context.Context, entries []*entry) (bool, error) {
	_, err := r.files.Stat(ctx, r.unpublished())
	if !isAbsent(err) {
		return false, err
	}
	_, err = r.files.Stat(ctx, r.published())
	if isAbsent(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	err = verify(ctx, r.files, r.output, entries)
	if errors.Is(err, errAltered) {
		return false, nil
	}
	return err == nil, err
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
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
func (r renamer) assemble(ctx context.Context, entries []*entry) error {
	err := verify(ctx, r.files, r.result, entries)
	if errors.Is(err, errAltered) {
		err = r.placeAll(ctx, entries)
	}
	if err != nil {
		return err
	}
	for _, dir := range r.dirsOf(entries) {
		if err := r.files.SyncDir(ctx, dir); err != nil {
			return err
		}
	}
	return verify(ctx, r.files, r.result, entries)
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

func (r renamer) placeAll(ctx context.Context, entries []*entry) error {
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
		if e.name == successMarker && r.overwrites() {
			if err := r.writeManifest(ctx, entries[:i]); err != nil {
				return err
			}
		}
		if err := place(ctx, r.files, e, storage.Join(r.result, e.name)); err != nil {
			return err
		}
	}
	return nil
}

func place(ctx context.Context, files storage.RenameFS, e *entry, path string) error {
	if e.joined() {
		return writeAfresh(ctx, files, path, e.content, e.pieces)
	}
	err := files.Rename(ctx, e.pieces[0], path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) {
		return nil // moved before a crash, or else verify will say so
	}
	return err
}

// writeAfresh makes or replaces a file, of some content followed by that of other files.
// It removes only a file that it has found in its way: a blind removal, made late by a
// deposed JobTracker, would hit the new leader's file.
func writeAfresh(ctx context.Context, files storage.RenameFS, path string, content []byte, pieces []string) error {
	out, err := files.Create(ctx, path)
	if errors.Is(err, fs.ErrExist) {
		if err := files.RemoveAll(ctx, path); err != nil {
			return err
		}
		out, err = files.Create(ctx, path)
	}
	if err != nil {
		return err
	}
	defer out.Abort()
	if _, err := io.Copy(out, bytes.NewReader(content)); err != nil {
		return err
	}
	if err := copyPieces(ctx, out, files, pieces); err != nil {
		return err
	}
	return out.Close()
}

// verify checks that dir holds every entry at the size that was journalled.
func verify(ctx context.Context, files storage.FS, dir string, entries []*entry) error {
	for _, e := range entries {
		info, err := files.Stat(ctx, storage.Join(dir, e.name))
		if isAbsent(err) {
			return fmt.Errorf("%s was removed %w", e.name, errAltered)
		} else if err != nil {
			return err
		}
		if info.Size != e.size {
			return fmt.Errorf("%s has %d bytes, but had %d %w", e.name, info.Size, e.size, errAltered)
		}
	}
	return nil
}
