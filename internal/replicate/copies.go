package replicate

import (
	"errors"
	"os"

	"github.com/mrmini/mrmini/internal/base/boltfile"
)

// CopyNewest copies the file of a stopped master, or the furthest advanced of
// several, to a new file. It passes over files that are missing or damaged, and
// reports whether any was left. It changes none, and fails if a master runs on one.
func CopyNewest(paths []string, format boltfile.Format, to string) (found bool, err error) {
	var newest *store
	for _, path := range paths {
		s, err := openStore(path, format)
		if errors.Is(err, boltfile.ErrDamaged) {
			continue
		} else if err != nil {
			return false, err
		}
		defer s.close()
		if s.hasFile() && (newest == nil || s.position().index > newest.position().index) {
			newest = s
		}
	}
	if newest == nil {
		return false, nil
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return false, err
	}
	err = newest.file.Load().View(func(tx *boltfile.Tx) error {
		_, err := tx.WriteTo(file)
		return err
	})
	err = errors.Join(err, file.Close())
	return err == nil, err
}
