package commit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/mrmini/mrmini/internal/mapred/storage"
)

const (
	// manifestFile begins with a dot, so that "cat out/*" leaves it out.
	manifestFile   = ".mrmini-manifest"
	manifestFormat = 1
)

// A Manifest lists the files of an output as they were published. A job that
// overwrites leaves one, so that a later job can tell, without reading a file,
// that it was published again with the same content.
type Manifest struct {
	Format int             `json:"format"`
	Files  []PublishedFile `json:"files"`
}

// A PublishedFile is an entry of a Manifest.
type PublishedFile struct {
	Name       []byte `json:"name"` // its relative path in the output
	Size       int64  `json:"size"`
	ModifiedNs int64  `json:"modified_ns"`
	VersionTag []byte `json:"version_tag"`
	// SHA256 is of its content. It is empty if the attempt gave none.
	SHA256 []byte `json:"sha256,omitempty"`
}

// Describes reports whether a file is still the very one that was published, so
// that SHA256 holds for it. Size and time alone do not show that.
func (p PublishedFile) Describes(file storage.Info) bool {
	sameVersion := file.Version.Tag != "" && string(p.VersionTag) == file.Version.Tag
	// An object store gives the time in whole seconds in one answer, and not in another.
	return sameVersion && p.Size == file.Size && time.Unix(0, p.ModifiedNs).Unix() == file.Modified.Unix()
}

// HashFile returns the SHA-256 of a file's content.
func HashFile(ctx context.Context, files storage.FS, path string) ([]byte, error) {
	digest := sha256.New()
	_, err := copyFile(ctx, digest, files, path)
	return digest.Sum(nil), err
}

// matches reports whether a file is known to have the published content.
func (p PublishedFile) matches(ctx context.Context, files storage.FS, file storage.Info) bool {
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
func manifestOf(entries []*entry) *entry {
	manifest := Manifest{Format: manifestFormat}
	for _, e := range entries {
		manifest.Files = append(manifest.Files, PublishedFile{
			Name: []byte(e.name), Size: e.placed.Size, ModifiedNs: e.placed.Modified.UnixNano(),
			VersionTag: []byte(e.placed.Version.Tag), SHA256: e.sha256,
		})
	}
	content, _ := json.Marshal(manifest) // Numbers and bytes cannot fail.
	return entryOf(manifestFile, content)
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
	if manifest.Format != manifestFormat {
		return nil, fmt.Errorf("%s has format %d, and this mrmini reads format %d",
			path, manifest.Format, manifestFormat)
	}
	return &manifest, nil
}
