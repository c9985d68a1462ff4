package fingerprint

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
	"slices"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/input/list"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

const (
	// storedFormat 1 had no environment, and few of the files that commands use.
	storedFormat = 2
	// mostStoredFiles bounds a stored fingerprint, which travels with every launch.
	// More files are stored as one, so a change among them is seen but not named.
	mostStoredFiles = 200
	// hashRounds makes each guess at a stored value cost a few milliseconds.
	hashRounds = 10_000
)

// A storedFingerprint is the content of an output's commit.FingerprintFile.
//
// Whoever may read the output can read it, and a command, a variable or a setting
// may hold a password. So their versions are salted and hashed as passwords are. The
// inherited variables are too many for that, and are hashed as one. Each keeps 16 bits
// of its own, which serve to name it when it changes.
type storedFingerprint struct {
	Format   int         `json:"format"`
	Salt     string      `json:"salt"`
	Versions Fingerprint `json:"versions"`
	// ProgramVersion is the JobSpec's. It is set for "mrmini each", whose Versions leave out the input.
	ProgramVersion string `json:"program_version,omitempty"`
}

// CompareWithOutput finds out whether the output is up to date. If not, it says why, unless
// there is no output. It puts the fingerprint to publish into the job's Spec.
//
// The files of "mrmini each" are left to the planner, so such a job is never up to date here. Its
// Spec gets the output's ProgramVersion if the program is the same, and else a new one.
func (j *Job) CompareWithOutput(ctx context.Context, store storage.FS) (upToDate bool, why string, err error) {
	output, isEach := string(j.Spec.Output), config.IsEach(j.Settings)
	earlier, unknown := readFingerprint(ctx, store, output)
	if unknown != nil {
		earlier.Salt = rand.Text()
	}
	now := storedFingerprint{Format: storedFormat, Salt: earlier.Salt}
	if now.Versions, err = j.toStore(ctx, store, now.Salt); err != nil {
		return false, "", err
	}
	switch {
	case errors.Is(unknown, fs.ErrNotExist):
		if _, err := store.Stat(ctx, output); err == nil {
			why = "it does not say what it was made from, as one made with --if-changed does"
		}
	case unknown != nil:
		why = fmt.Sprintf("its %s cannot be read: %v", commit.FingerprintFile, unknown)
	case earlier.Format < storedFormat:
		why = "an earlier release made it, which recorded less of what it was made from"
	default:
		why = j.WhyRedo(now.Versions, earlier.Versions)
	}
	switch isSame := unknown == nil && why == ""; {
	case isEach && isSame && earlier.ProgramVersion != "":
		now.ProgramVersion = earlier.ProgramVersion
	case isEach:
		now.ProgramVersion = rand.Text()[:12]
	case isSame:
		if err := commit.CheckIntact(ctx, store, output); err != nil {
			why = err.Error()
		}
		upToDate = why == ""
	}
	j.Spec.ProgramVersion = now.ProgramVersion
	j.Spec.Fingerprint, err = json.MarshalIndent(now, "", "  ")
	return upToDate, why, err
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
	if stored.Format > storedFormat {
		return stored, fmt.Errorf("it has format %d, and this mrmini reads format %d", stored.Format, storedFormat)
	}
	return stored, nil
}

// toStore returns the job's fingerprint in its stored form.
func (j *Job) toStore(ctx context.Context, store storage.FS, salt string) (Fingerprint, error) {
	versions, secrets := Fingerprint{}, j.ofSpec()
	if config.IsEach(j.Settings) {
		secrets = j.ofSpec(slices.Concat(toleranceSettings, choiceSettings)...)
		if !j.names("mapred_input_dir") && !j.names("mapreduce_input_fileinputformat_inputdir") {
			delete(secrets, listOfInputs)
		}
	} else {
		contents, err := commit.KnownContents(ctx, store, j.Inputs, true)
		if err != nil {
			return nil, err
		}
		versions, j.Spec.FingerprintedListing = j.ofInputs(contents), list.Digest(j.Inputs)
	}
	for prefix, host := range j.byPrefix() {
		versions.include(prefix, host.Files.bounded(usedFiles))
		versions.include(prefix, host.Markers.bounded(usedMarkers))
		for name, plain := range host.Environment {
			versions[prefix+name] = version(salt, plain)[:4]
		}
		secrets[prefix+wholeEnvironment] = version(map[string]string(host.Environment))
		if prefix != "" {
			secrets[prefix+sharedEnvironment] = version(map[string]string(host.Environment.likeness()))
		}
	}
	// These have no bearing on what an output holds.
	delete(secrets, "the setting "+config.Overwrite.Name)
	delete(secrets, "the setting "+config.IfChanged.Name)
	for name, plain := range secrets {
		hashed, err := pbkdf2.Key(sha256.New, plain, []byte(salt), hashRounds, 16)
		if err != nil {
			return nil, err
		}
		versions[name] = hex.EncodeToString(hashed)
	}
	return versions, nil
}

// bounded returns f, or if it is too large, its doubts and one entry for it all.
func (f Fingerprint) bounded(name string) Fingerprint {
	if len(f) <= mostStoredFiles {
		return f
	}
	few := Fingerprint{name: version(map[string]string(f))} // A map is printed in key order.
	if doubts := f.Doubts(); len(doubts) > 0 {
		few.doubt(doubts[0])
	}
	return few
}
