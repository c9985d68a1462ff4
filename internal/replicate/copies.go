package replicate

import (
	"errors"

	bolt "go.etcd.io/bbolt"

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
	err = newest.file.Load().DB.View(func(tx *bolt.Tx) error { return tx.CopyFile(to, 0o600) })
	return err == nil, err
}
