package commit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// A Sighting is what an output held at one time. A job that overwrites takes one when it
// is submitted. If its journal comes back from a backup, it may have ended long ago, and
// the sighting is what keeps it from replacing a newer output.
type Sighting struct {
	// Digest covers each file's name, size and time. Every host gets the same one.
	Digest []byte
	newest time.Time // zero if there was no file
}

// Sight lists an output, which need not exist.
func Sight(ctx context.Context, files storage.FS, output string) (Sighting, error) {
	var seen Sighting
	digest := sha256.New()
	for dirs := []string{output}; len(dirs) > 0; dirs = dirs[1:] {
		entries, err := files.ReadDir(ctx, dirs[0])
		if err != nil && !isAbsent(err) {
			return Sighting{}, fmt.Errorf("cannot list the old output: %w", err)
		}
		for _, entry := range entries {
			switch {
			case entry.Path == storage.Join(output, claimFile):
			case isLink(entry.Path): // Only the link would be replaced.
				fmt.Fprintf(digest, "%q\n", entry.Path)
			case entry.Dir:
				dirs = append(dirs, entry.Path)
			default:
				fmt.Fprintf(digest, "%q %d %d %q\n", entry.Path, entry.Size, entry.Modified.UnixNano(), sharedTag(entry))
				if entry.Modified.After(seen.newest) {
					seen.newest = entry.Modified
				}
			}
		}
	}
	seen.Digest = digest.Sum(nil)
	return seen, nil
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil && storage.IsLocal(path)
}

// sharedTag returns a file's version, if every host sees the same one.
func sharedTag(file storage.Info) string {
	if file.Version.Scope != 0 {
		return ""
	}
	return file.Version.Tag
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
