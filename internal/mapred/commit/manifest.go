package commit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	// manifestFile begins with a dot, so that "cat out/*" leaves it out.
	manifestFile = ".mrmini-manifest"
	// manifestFormat 1 had no sources, and no kept files.
	manifestFormat = 2
)

// A Manifest lists the files of an output as they were published. A job that
// overwrites leaves one, so that a later job can tell, without reading a file,
// that it was published again with the same content. So does "mrmini each", whose
// next run keeps what it can by the Sources.
type Manifest struct {
	Format  int             `json:"format"`
	Files   []PublishedFile `json:"files"`
	Sources []Source        `json:"sources,omitempty"`
	// SkipRules are those under which the sources were skipped.
	SkipRules string `json:"skip_rules,omitempty"`
}

// A Source is a pb.Source as it is stored, with its part of the files in "_skipped/".
type Source struct {
	Path           []byte  `json:"path"`
	Version        []byte  `json:"version"`
	OutputName     []byte  `json:"output_name"`
	ProgramVersion string  `json:"program_version"`
	Skipped        []Piece `json:"skipped,omitempty"`
}

// A Piece is a pb.Piece as it is stored.
type Piece struct {
	Name     []byte `json:"name"`
	Preamble []byte `json:"preamble,omitempty"`
	Content  []byte `json:"content"`
}

// SkipRules returns the settings that decide, beside the program, whether a file is skipped.
func SkipRules(settings config.Settings) string {
	return fmt.Sprintf("records=%t timeout=%v,%v memory=%d", config.SkipMapRecords.Get(settings) > 0,
		config.CommandTimeout.Get(settings), config.TaskTimeout.Get(settings), config.Memory.Get(settings))
}

// A PublishedFile is an entry of a Manifest.
type PublishedFile struct {
	Name       []byte `json:"name"` // its relative path in the output
	Size       int64  `json:"size"`
	ModifiedNs int64  `json:"modified_ns"`
	VersionTag []byte `json:"version_tag"`
	// SHA256 is of its content. It is empty if the attempt gave none.
	SHA256 []byte `json:"sha256,omitempty"`
	// Kept says that the file was taken over from the output before. The removal of that one
	// has changed a local file's version, and the manifest was then touched.
	Kept bool `json:"kept,omitempty"`

	settled time.Time // the manifest's time
}

// Describes reports whether a file is still the very one that was published, so
// that SHA256 holds for it. Size and time alone do not show that.
func (p PublishedFile) Describes(file storage.Info) bool {
	relinked := p.Kept && p.ModifiedNs == file.Modified.UnixNano() && file.Version.Relinked(string(p.VersionTag), p.settled)
	sameVersion := relinked || file.Version.Tag != "" && string(p.VersionTag) == file.Version.Tag
	// An object store gives the time in whole seconds in one answer, and not in another.
	return sameVersion && p.Size == file.Size && time.Unix(0, p.ModifiedNs).Unix() == file.Modified.Unix()
}

// HashFile returns the SHA-256 of a file's content.
func HashFile(ctx context.Context, files storage.FS, path string) ([]byte, error) {
	digest := sha256.New()
	_, err := copyFile(ctx, digest, files, path)
	return digest.Sum(nil), err
}

// Matches reports whether a file is known to have the published content.
func (p PublishedFile) Matches(ctx context.Context, files storage.FS, file storage.Info) bool {
	if p.Describes(file) {
		return true
	}
	if file.Unreadable != nil || file.Size != p.Size {
		return false
	}
	content, err := HashFile(ctx, files, file.Path)
	return err == nil && bytes.Equal(content, p.SHA256)
}

// manifestOf returns the Manifest of entries that have been placed, as one more.
func (o Options) manifestOf(ctx context.Context, files storage.FS, winners []*pb.Attempt, entries []*entry) (*entry, error) {
	manifest := Manifest{Format: manifestFormat}
	skipped := map[string][]Piece{} // by source
	for _, e := range entries {
		manifest.Files = append(manifest.Files, PublishedFile{
			Name: []byte(e.name), Size: e.placed.Size, ModifiedNs: e.placed.Modified.UnixNano(),
			VersionTag: []byte(e.placed.Version.Tag), SHA256: e.sha256, Kept: isKept(e),
		})
		for _, p := range e.pieces {
			if len(p.Source) == 0 {
				continue
			}
			var content bytes.Buffer
			if _, err := p.writeTo(ctx, &content, files); err != nil {
				return nil, err
			}
			skipped[string(p.Source)] = append(skipped[string(p.Source)], Piece{p.Name, p.Preamble, content.Bytes()})
		}
	}
	if o.ProgramVersion != "" {
		manifest.SkipRules = o.SkipRules
		for _, s := range o.sources(winners) {
			manifest.Sources = append(manifest.Sources, Source{s.Path, s.Version, s.OutputName, s.ProgramVersion, skipped[string(s.Path)]})
		}
	}
	content, _ := json.Marshal(manifest) // Numbers and bytes cannot fail.
	return entryOf(manifestFile, content), nil
}

// sources lists the input files that are kept, and those of the winners. A dropped task's are not among them.
func (o Options) sources(winners []*pb.Attempt) (sources []*pb.Source) {
	for _, kept := range o.kept {
		sources = append(sources, kept.Source)
	}
	for _, winner := range winners {
		attempt, err := id.ParseAttempt(winner.Id)
		if err != nil {
			continue // It is the report of the dropped tasks.
		}
		for _, r := range o.splits[attempt.Task.Index].Ranges {
			sources = append(sources,
				&pb.Source{Path: r.Path, Version: r.SourceVersion, OutputName: r.OutputName, ProgramVersion: o.ProgramVersion})
		}
	}
	return sources
}

// ReadManifest returns the Manifest of an output. If there is none, the error
// matches fs.ErrNotExist.
func ReadManifest(ctx context.Context, files storage.FS, output string) (*Manifest, error) {
	path := storage.Join(output, manifestFile)
	file, err := files.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var manifest Manifest
	if err := json.NewDecoder(file).Decode(&manifest); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	if manifest.Format < 1 || manifest.Format > manifestFormat {
		return nil, fmt.Errorf("%s has format %d, and this mrmini reads up to format %d",
			path, manifest.Format, manifestFormat)
	}
	for i := range manifest.Files {
		manifest.Files[i].settled = file.Info().Modified
	}
	return &manifest, nil
}

// KnownContents returns, by path, the SHA-256 of those files that a job has published with a
// Manifest, and that nobody has touched since. A file that is known by its content does not change
// when it is published again with the same bytes. With readUnversioned, a file whose store
// keeps no versions is read.
func KnownContents(ctx context.Context, store storage.FS, files []storage.Info, readUnversioned bool,
) (contents map[string][]byte, err error) {
	contents = map[string][]byte{}
	published, searched := map[string]PublishedFile{}, map[string]bool{}
	for _, file := range files {
		for dir, _ := storage.Split(file.Path); dir != "" && !searched[dir]; dir, _ = storage.Split(dir) {
			searched[dir] = true
			if manifest, err := ReadManifest(ctx, store, dir); err == nil { // Otherwise versions will do.
				for _, entry := range manifest.Files {
					published[storage.Join(dir, string(entry.Name))] = entry
				}
			}
		}
		if entry := published[file.Path]; len(entry.SHA256) > 0 && entry.Describes(file) {
			contents[file.Path] = entry.SHA256
		} else if file.Version.Tag == "" && file.Unreadable == nil && readUnversioned {
			if contents[file.Path], err = HashFile(ctx, store, file.Path); err != nil {
				return nil, err
			}
		}
	}
	return contents, nil
}
