package client

import (
	"context"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

const (
	storedFormat = 1
	// mostStoredInputs bounds a stored fingerprint, which travels with every launch.
	// More inputs are stored as one, so a change among them is seen but not named.
	mostStoredInputs = 200
	// hashRounds makes each guess at a stored value cost a few milliseconds.
	hashRounds = 10_000
)

// incidental are the settings that have no bearing on what an output holds.
var incidental = []*config.Info{config.Overwrite.Info, config.IfChanged.Info}

// A storedFingerprint is the content of an output's commit.FingerprintFile.
//
// Whoever may read the output can read it, and a command, a variable or a setting
// may hold a password. So their versions are salted and hashed as passwords are.
type storedFingerprint struct {
	Format   int         `json:"format"`
	Salt     string      `json:"salt"`
	Versions Fingerprint `json:"versions"`
}

// compareWithOutput finds out whether the output is up to date, and gives the job
// the fingerprint to publish if it is not.
func (s *Submission) compareWithOutput(ctx context.Context, store storage.FS) error {
	output := string(s.Spec.Output)
	s.learnContents(ctx, store)

	earlier, unknown := readFingerprint(ctx, store, output)
	salt := earlier.Salt
	if unknown != nil {
		salt = rand.Text()
	}
	now, err := s.fingerprintToStore(salt)
	if err != nil {
		return err
	}
	switch changes := now.Versions.ChangesSince(earlier.Versions); {
	case errors.Is(unknown, fs.ErrNotExist):
		if _, err := store.Stat(ctx, output); err == nil {
			s.Outdated = "it does not say what it was made from, as one made with --if-changed does"
		}
	case unknown != nil:
		s.Outdated = fmt.Sprintf("its %s cannot be read: %v", commit.FingerprintFile, unknown)
	case len(changes) > 0:
		s.Outdated = SummarizeChanges(changes)
	default:
		s.Outdated = findDamage(ctx, store, output)
		s.UpToDate = s.Outdated == ""
	}
	s.Spec.FingerprintedListing = input.ListingDigest(s.inputs)
	s.Spec.Fingerprint, err = json.MarshalIndent(now, "", "  ")
	return err
}

func readFingerprint(ctx context.Context, store storage.FS, output string) (stored storedFingerprint, err error) {
	file, err := store.Open(ctx, storage.Join(output, commit.FingerprintFile))
	if err != nil {
		return stored, err
	}
	defer file.Close()
	if err := json.NewDecoder(file).Decode(&stored); err != nil {
		return stored, err
	}
	if stored.Format != storedFormat {
		return stored, fmt.Errorf("it has format %d, and this mrmini reads format %d", stored.Format, storedFormat)
	}
	return stored, nil
}

func (s *Submission) fingerprintToStore(salt string) (storedFingerprint, error) {
	versions := s.inputFingerprint()
	if len(versions) > mostStoredInputs {
		versions = Fingerprint{"the input": version(versions)} // A map is printed in key order.
	}
	program := s.programFingerprint()
	for _, setting := range incidental {
		delete(program, "the setting "+setting.Name)
	}
	for name, plain := range program {
		hashed, err := pbkdf2.Key(sha256.New, plain, []byte(salt), hashRounds, 16)
		if err != nil {
			return storedFingerprint{}, err
		}
		versions[name] = hex.EncodeToString(hashed)
	}
	return storedFingerprint{Format: storedFormat, Salt: salt, Versions: versions}, nil
}

// findDamage says what has been done to an output since it was published, or "".
func findDamage(ctx context.Context, store storage.FS, output string) string {
	if _, err := store.Stat(ctx, storage.Join(output, "_SUCCESS")); err != nil {
		return "it has no _SUCCESS"
	}
	manifest, err := commit.ReadManifest(ctx, store, output)
	if errors.Is(err, fs.ErrNotExist) {
		return "" // Not every committer leaves one.
	}
	if err != nil {
		return err.Error()
	}
	for _, published := range manifest.Files {
		file, err := store.Stat(ctx, storage.Join(output, string(published.Name)))
		if err != nil || file.Size != published.Size || file.Modified.UnixNano() != published.ModifiedNs {
			return "its file " + printable.Line(published.Name) + " has been changed or removed"
		}
	}
	return ""
}

// learnContents looks up the inputs in the manifests of the jobs that wrote them. An
// input that is known by its content does not change when it is published again
// with the same bytes. One that has been touched since is known by its version.
func (s *Submission) learnContents(ctx context.Context, store storage.FS) {
	published := map[string]commit.PublishedFile{}
	searched := map[string]bool{}
	s.contents = map[string][]byte{}
	for _, file := range s.inputs {
		dir, _ := storage.Split(file.Path)
		abovePartition, _ := storage.Split(dir)
		for _, output := range []string{dir, abovePartition} {
			if searched[output] {
				continue
			}
			searched[output] = true
			manifest, err := commit.ReadManifest(ctx, store, output)
			if err != nil {
				continue // Versions will do.
			}
			for _, entry := range manifest.Files {
				published[storage.Join(output, string(entry.Name))] = entry
			}
		}
		if entry := published[file.Path]; len(entry.SHA256) > 0 && entry.Describes(file) {
			s.contents[file.Path] = entry.SHA256
		}
	}
}
