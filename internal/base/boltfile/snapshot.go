package boltfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Snapshot returns a copy of the file as the transaction sees it, for a reader that
// may be slow: an open transaction would hold up any change that grows the file.
// The copy is on the file's disk and has no name, so closing it frees its space.
func (t *Tx) Snapshot() (io.ReadCloser, error) {
	path := t.inner.DB().Path()
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return nil, err
	}
	err = os.Remove(file.Name())
	if err == nil {
		_, err = t.WriteTo(file)
	}
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot make a copy beside %s: %w", path, err), file.Close())
	}
	return file, nil
}
