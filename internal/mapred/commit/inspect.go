package commit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// walk visits all that an output holds, level by level and in name order, with its relative
// path. The output need not exist. fs.SkipDir from visit leaves a directory unread.
func walk(ctx context.Context, files storage.FS, output string, visit func(name string, file storage.Info) error) error {
	for dirs := []string{output}; len(dirs) > 0; dirs = dirs[1:] {
		present, err := files.ReadDir(ctx, dirs[0])
		if err != nil && !isAbsent(err) {
			return err
		}
		for _, file := range present {
			switch err := visit(strings.TrimPrefix(file.Path, storage.Join(output, "")), file); {
			case err == nil && file.Dir:
				dirs = append(dirs, file.Path)
			case err != nil && !errors.Is(err, fs.SkipDir):
				return err
			}
		}
	}
	return nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil && storage.IsLocal(path)
}

// A Sighting is what an output held at one time. A job that overwrites takes one when it
// is submitted. If its journal comes back from a backup, it may have ended long ago, and
// the sighting is what keeps it from replacing a newer output.
type Sighting struct {
	// Digest covers each file's name, size and time. Every host gets the same one. It is
	// journalled, so what goes into it must not change.
	Digest []byte
	// Files holds all but directories, by relative path. A symbolic link is Unreadable.
	Files  map[string]storage.Info
	newest time.Time // zero if there was no file
}

// Sight lists an output, which need not exist.
func Sight(ctx context.Context, files storage.FS, output string) (seen Sighting, err error) {
	digest := sha256.New()
	seen.Files = map[string]storage.Info{}
	err = walk(ctx, files, output, func(name string, file storage.Info) error {
		switch {
		case name == claimFile:
			return fs.SkipDir
		case isLink(file.Path): // Only the link would be replaced.
			fmt.Fprintf(digest, "%q\n", file.Path)
			seen.Files[name] = storage.Info{Path: file.Path, Unreadable: errors.New("it is a symbolic link")}
			return fs.SkipDir
		case file.Dir:
			return nil
		}
		if seen.Files[name] = file; file.Version.Scope != 0 { // Another host would see another tag.
			file.Version.Tag = ""
		}
		fmt.Fprintf(digest, "%q %d %d %q\n", file.Path, file.Size, file.Modified.UnixNano(), file.Version.Tag)
		if file.Modified.After(seen.newest) {
			seen.newest = file.Modified
		}
		return nil
	})
	if err != nil {
		return Sighting{}, fmt.Errorf("cannot list the old output: %w", err)
	}
	seen.Digest = digest.Sum(nil)
	return seen, nil
}

// CheckUnchanged fails if an output has files, and is not as it was sighted when a job was
// submitted. A stored job that has no digest goes by the files' times.
func CheckUnchanged(ctx context.Context, files storage.FS, output string, digest []byte, submitted time.Time) error {
	now, err := Sight(ctx, files, output)
	if err != nil || now.newest.IsZero() || bytes.Equal(now.Digest, digest) ||
		digest == nil && now.newest.Before(submitted) {
		return err
	}
	return fmt.Errorf("%s has changed since the job was submitted, as after a restore from a backup, and is left as it is; "+
		"to replace what is there now, run the job again", printable.Line(output))
}

// IsMarker reports whether a file of an output, by its relative path, is one that publishing adds.
func IsMarker(name string, file storage.Info) bool {
	isLabel := file.Size == 0 && strings.HasPrefix(name, labelPrefix+"job_") && !strings.Contains(name, "/")
	return isLabel || name == successMarker || name == manifestFile || name == FingerprintFile
}

// IsWhole reports whether the output was published to the end.
func (s Sighting) IsWhole() bool {
	_, succeeded := s.Files[successMarker]
	return succeeded
}

// CheckIntact returns an error that says what has been done to an output, unless it holds
// just the files in its Manifest, with their content. It reads only those that the
// Manifest no longer Describes.
func CheckIntact(ctx context.Context, files storage.FS, output string) error {
	manifest, err := ReadManifest(ctx, files, output)
	if err != nil {
		return fmt.Errorf("its list of files cannot be read: %w", err)
	}
	missing := map[string]PublishedFile{successMarker: {}}
	dirs := map[string]bool{}
	for _, published := range manifest.Files {
		missing[string(published.Name)] = published
		for dir := path.Dir(string(published.Name)); dir != "." && !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	changed := func(name string) error {
		return fmt.Errorf("its file %s has been changed or removed", printable.Line(name))
	}
	err = walk(ctx, files, output, func(name string, file storage.Info) error {
		switch published, listed := missing[name]; {
		case file.Dir && dirs[name]:
		case listed && !file.Dir && (name == successMarker || published.Matches(ctx, files, file)):
			delete(missing, name)
		case listed:
			return changed(name)
		case file.Dir || !IsMarker(name, file):
			return fmt.Errorf("%s has been added to it", printable.Line(name))
		}
		return nil
	})
	if err == nil && len(missing) > 0 {
		return changed(slices.Min(slices.Collect(maps.Keys(missing))))
	}
	return err
}
