package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/mrmini/mrmini/internal/base/durable"
)

// writebackStep is how much of a new file may wait in memory before the kernel
// is asked to start writing it, so that the closing sync has little left to do.
const writebackStep = 4 << 20

// The middle of a large new file leaves the page cache once it is on disk. That
// keeps the job's input and map output cached, and reusing pages is cheaper than
// touching new ones.
const cachedHead, cachedTail = 16 << 20, 16 << 20

type localWriter struct {
	file    *os.File
	size    int64
	started int64 // the bytes for which writeback has been asked
	// hinting is held while the kernel is asked, which can wait for the disk and
	// so is done beside the writing.
	hinting sync.Mutex
	ended   bool
}

func (w *localWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	w.size += int64(n)
	// Whole steps only: a write to a page under writeback may have to wait.
	if whole := w.size - w.size%writebackStep; whole > w.started && w.hinting.TryLock() {
		go w.writeBack(w.started, whole)
		w.started = whole
	}
	return n, err
}

func (w *localWriter) writeBack(from, to int64) {
	defer w.hinting.Unlock()
	startWriteback(w.file, from, to-from)
	if middle := to - cachedHead - cachedTail; middle > 0 {
		dropCache(w.file, cachedHead, middle)
	}
}

// end waits for the last hint, and reports whether the file was still open.
func (w *localWriter) end() bool {
	w.hinting.Lock()
	defer w.hinting.Unlock()
	wasOpen := !w.ended
	w.ended = true
	return wasOpen
}

func (w *localWriter) Close() error {
	if !w.end() {
		return fmt.Errorf("close %s: %w", w.file.Name(), fs.ErrClosed)
	}
	err := errors.Join(w.file.Sync(), w.file.Close())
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
