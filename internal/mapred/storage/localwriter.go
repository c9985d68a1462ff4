package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/mrmini/mrmini/internal/base/durable"
)

// syncStep is how much of a new file may wait in memory before it is synced beside the
// writing, so that the closing sync has little left to do. Only to start the writeback
// would leave the disk's own cache full.
const syncStep = 8 << 20

// The middle of a large new file leaves the page cache once it is on disk. That
// keeps the job's input and map output cached, and reusing pages is cheaper than
// touching new ones.
const cachedHead, cachedTail = 16 << 20, 16 << 20

type localWriter struct {
	file    *os.File
	size    int64
	started int64 // the size at the start of the last early sync
	// syncing is held during an early sync.
	syncing sync.Mutex
	syncErr error // The kernel reports a lost write only once.
	ended   bool
}

func (w *localWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	w.size += int64(n)
	if w.size >= w.started+syncStep && w.syncing.TryLock() {
		w.started = w.size
		go w.syncEarly(w.size)
	}
	return n, err
}

func (w *localWriter) syncEarly(size int64) {
	defer w.syncing.Unlock()
	w.syncErr = cmp.Or(w.syncErr, w.file.Sync())
	if middle := size - cachedHead - cachedTail; middle > 0 {
		dropCache(w.file, cachedHead, middle)
	}
}

// end waits for the last early sync, and reports whether the file was still open.
func (w *localWriter) end() bool {
	w.syncing.Lock()
	defer w.syncing.Unlock()
	wasOpen := !w.ended
	w.ended = true
	return wasOpen
}

func (w *localWriter) Close() error {
	if !w.end() {
		return fmt.Errorf("close %s: %w", w.file.Name(), fs.ErrClosed)
	}
	err := errors.Join(w.syncErr, w.file.Sync(), w.file.Close())
	if err == nil {
		err = durable.SyncDir(filepath.Dir(w.file.Name()))
	}
	if err != nil {
		_ = os.Remove(w.file.Name()) // the first error is the one to tell
	}
	return err
}

func (w *localWriter) Abort() {
	if w.end() {
		_, _ = w.file.Close(), os.Remove(w.file.Name()) // nobody will read it
	}
}
