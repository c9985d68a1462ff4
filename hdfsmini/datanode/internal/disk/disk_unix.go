//go:build unix

package disk

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/mrmini/mrmini/internal/base/flock"
)

// lockWait is long enough for a killed owner to finish dying.
const lockWait = time.Second

// Lock keeps other processes from a directory until the result is closed.
func Lock(dir string) (io.Closer, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(lockWait); ; time.Sleep(lockWait / 50) {
		switch taken, err := flock.Try(file); {
		case taken:
			return file, nil
		case err != nil:
			return nil, errors.Join(err, file.Close())
		case time.Now().After(deadline):
			inUse := fmt.Errorf("%s is in use: another datanode runs on this directory", dir)
			return nil, errors.Join(inUse, file.Close())
		}
	}
}
