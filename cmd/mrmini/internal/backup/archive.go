// Package backup copies the masters' state to a file, and back.
//
// A backup of format 1 is a zip archive:
//
//	jobtracker/journal.db
//	jobtracker/files/SHA256   what running jobs have shipped
//	namenode/namespace.db     unless the cluster has no hdfsmini
//	manifest.json             the format, the time, and each other file's SHA-256
package backup

import (
	"archive/zip"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"time"

	"github.com/mrmini/mrmini/internal/base/buildinfo"
)

const (
	format        = 1
	manifestName  = "manifest.json"
	manifestLimit = 64 << 20
)

// A Master is one of the two, under the name of its directory in a backup.
type Master string

// The kinds of master.
const (
	JobTracker Master = "jobtracker"
	NameNode   Master = "namenode"
)

// Masters are both, in the order in which they are copied.
var Masters = []Master{JobTracker, NameNode}

// database returns the name of the master's bbolt file.
func (m Master) database() string {
	if m == JobTracker {
		return "journal.db"
	}
	return "namespace.db"
}

type manifest struct {
	Format  int               `json:"mrmini_backup_format"`
	Version string            `json:"mrmini_version"`
	Taken   time.Time         `json:"taken"`
	SHA256  map[string]string `json:"sha256"`
}

type archiveWriter struct {
	zip   *zip.Writer
	taken time.Time
	sums  map[string]hash.Hash
}

func newArchiveWriter(to io.Writer, taken time.Time) *archiveWriter {
	return &archiveWriter{zip: zip.NewWriter(to), taken: taken, sums: map[string]hash.Hash{}}
}

// create begins a file, and ends the one before.
func (w *archiveWriter) create(name string) (io.Writer, error) {
	file, err := w.zip.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: w.taken})
	w.sums[name] = sha256.New()
	return io.MultiWriter(file, w.sums[name]), err
}

func (w *archiveWriter) finish() error {
	described := manifest{Format: format, Version: buildinfo.Version(), Taken: w.taken, SHA256: map[string]string{}}
	for name, sum := range w.sums {
		described.SHA256[name] = hex.EncodeToString(sum.Sum(nil))
	}
	file, err := w.create(manifestName)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(described), w.zip.Close())
}

// An Archive is an open backup.
type Archive struct {
	path     string
	zip      *zip.ReadCloser
	manifest manifest
}

// Open opens a backup, and verifies all of it.
func Open(path string) (*Archive, error) {
	a, err := openUnverified(path)
	if err != nil {
		return nil, err
	}
	for name := range a.manifest.SHA256 {
		if err := a.extract(name, io.Discard); err != nil {
			return nil, errors.Join(fmt.Errorf("%s is damaged: %w; use another backup", path, err), a.Close())
		}
	}
	return a, nil
}

func openUnverified(path string) (*Archive, error) {
	reader, err := zip.OpenReader(path)
	if errors.As(err, new(*fs.PathError)) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%s is not a backup of mrmini, or is cut short: %w", path, err)
	}
	a := &Archive{path: path, zip: reader}
	if err := a.readManifest(); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func (a *Archive) readManifest() error {
	var text []byte
	file, err := a.zip.Open(manifestName)
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(file, manifestLimit))
	}
	switch err = cmp.Or(err, json.Unmarshal(text, &a.manifest)); {
	case err != nil || a.manifest.Format < 1:
		return fmt.Errorf("%s is not a backup of mrmini, or is damaged: %w", a.path, cmp.Or(err, errors.New("its manifest has no format")))
	case a.manifest.Format > format:
		return fmt.Errorf("%s has format %d, and this mrmini reads up to %d; run a newer mrmini", a.path, a.manifest.Format, format)
	}
	return nil
}

// Close releases the file.
func (a *Archive) Close() error { return a.zip.Close() }

// Taken returns when the backup began. It has every change made before then.
func (a *Archive) Taken() time.Time { return a.manifest.Taken }

// Has reports whether the backup holds a master's state.
func (a *Archive) Has(master Master) bool {
	return a.manifest.SHA256[string(master)+"/"+master.database()] != ""
}

// extract copies a file out. Only a name that stays within a directory opens.
func (a *Archive) extract(name string, to io.Writer) error {
	file, err := a.zip.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(to, sum), file); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if hex.EncodeToString(sum.Sum(nil)) != a.manifest.SHA256[name] {
		return fmt.Errorf("%s fails its checksum", name)
	}
	return nil
}
