package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// A logFile is a log of bounded size: at the limit it becomes PATH.1 and starts
// again. It takes the place of the process's stderr, so that the runtime's
// report of a panic lands in it too. The logger serialises its writes.
type logFile struct {
	path  string
	limit int64
	size  int64
}

func (l *logFile) open() error {
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("open the log: %w", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("the log %s is not a regular file: leave out --log-file to log to stderr", l.path)
	}
	l.size = info.Size()
	return unix.Dup2(int(file.Fd()), unix.Stderr)
}

func (l *logFile) Write(line []byte) (int, error) {
	if l.size > 0 && l.size+int64(len(line)) > l.limit {
		if err := l.rotate(); err != nil {
			// The old file goes on, and the next try is a whole limit away.
			fmt.Fprintln(os.Stderr, "cannot start a new log:", err)
			l.size = 0
		}
	}
	l.size += int64(len(line))
	return os.Stderr.Write(line)
}

func (l *logFile) rotate() error {
	if err := os.Rename(l.path, l.path+".1"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return l.open()
}
