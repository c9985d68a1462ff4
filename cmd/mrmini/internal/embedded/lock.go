package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/base/flock"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/rpc"
)

const (
	// Apart from a run, which answers at its address, whoever holds a lock does
	// so for a moment.
	lockTimeout = 30 * time.Second
	lockRetry   = 10 * time.Millisecond
)

// acquire returns the directory's lock, or else the address of the run that
// holds it. It makes the directory if there is none.
func (d stateDir) acquire(ctx context.Context) (lock *os.File, address string, err error) {
	for deadline := time.Now().Add(lockTimeout); time.Now().Before(deadline); {
		if err := os.MkdirAll(string(d), 0o700); err != nil {
			return nil, "", fmt.Errorf(
				"cannot keep the state of an embedded run: %w; XDG_STATE_HOME names another place", err)
		}
		if lock, err := d.tryLock(); lock != nil || err != nil {
			return lock, "", err
		}
		if address := d.address(); address != "" {
			switch err := rpc.Probe(ctx, d.path(keyFile), address); {
			case err == nil:
				return nil, address, nil
			case errors.Is(err, rpc.ErrOtherProtocol):
				return nil, "", fmt.Errorf("%s is in use by a run of another version of mrmini: let it end, or end it", d)
			}
		}
		if sleep.For(ctx, lockRetry) != nil {
			return nil, "", errkind.Errorf(client.ErrInterrupted, "interrupted")
		}
	}
	return nil, "", fmt.Errorf(
		"%s is locked by another mrmini that does not answer: continue it if it is stopped, or end it", d)
}

// tryLock returns nil if the directory is locked or gone. Closing the file
// releases the lock.
func (d stateDir) tryLock() (*os.File, error) {
	lock, err := os.Open(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	held, err := flock.Try(lock)
	if !held || !d.isOpenAs(lock) {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// isOpenAs notices that the lock's last holder has removed the directory.
func (d stateDir) isOpenAs(file *os.File) bool {
	opened, err := file.Stat()
	if err != nil {
		return false
	}
	current, err := os.Stat(string(d))
	return err == nil && os.SameFile(opened, current)
}
