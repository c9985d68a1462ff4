package commit

import (
	"context"
	"encoding/json"
	"fmt"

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
// that SHA256 holds for it.
func (p PublishedFile) Describes(file storage.Info) bool {
	return p.Size == file.Size && p.ModifiedNs == file.Modified.UnixNano() && string(p.VersionTag) == file.Version.Tag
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
