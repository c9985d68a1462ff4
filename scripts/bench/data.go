package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
)

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30

	longestRecord = 64 * mebibyte // the default mrmini.record.limit
)

// A dataset makes the same lines each time.
type dataset struct {
	name  string
	start func(*rand.Rand) (nextLine, error)
}

// nextLine appends a line, without its end.
type nextLine func(dst []byte) []byte

// sized returns a directory with so many bytes of a dataset, in files of whole
// lines that are each up to a line short of their share.
func (b *bench) sized(d dataset, size, files int64) (string, error) {
	return b.cached(fmt.Sprintf("%s-%d-%d", d.name, size, files), func(dir string) error {
		next, err := d.start(rand.New(rand.NewPCG(1, 0)))
		for i := int64(0); i < files && err == nil && b.ctx.Err() == nil; i++ {
			err = writePart(dir, i, func(w *bufio.Writer) {
				line := append(next(nil), '\n')
				for left := size / files; int64(len(line)) <= left; line = append(next(line[:0]), '\n') {
					left -= int64(len(line))
					_, _ = w.Write(line) // Flush tells
				}
			})
		}
		return errors.Join(err, b.ctx.Err())
	})
}

// gibibytes is sized at the chosen scale, with eight files to a GiB.
func (b *bench) gibibytes(d dataset, n int64) (string, error) {
	return b.sized(d, n*b.scaled(gibibyte), 8*n)
}

// writePart syncs the file, so that writing it back slows no run.
func writePart(dir string, n int64, fill func(*bufio.Writer)) error {
	file, err := os.Create(filepath.Join(dir, fmt.Sprintf("part-%05d", n)))
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 256<<10)
	fill(w)
	return errors.Join(w.Flush(), file.Sync(), file.Close())
}

// cached returns a directory that fill has filled, now or in an earlier
// invocation, with its files in the page cache.
func (b *bench) cached(name string, fill func(dir string) error) (string, error) {
	dir := filepath.Join(b.dir, "data", name)
	if _, err := os.Stat(dir); err != nil {
		fmt.Fprintln(os.Stderr, "  generating", dir)
		draft := filepath.Join(b.work, name)
		if err := errors.Join(os.Mkdir(draft, 0o700), os.MkdirAll(filepath.Dir(dir), 0o700)); err != nil {
			return "", err
		}
		if err := fill(draft); err != nil {
			return "", err
		}
		if err := errors.Join(os.Rename(draft, dir), forgetPeakMemory()); err != nil {
			return "", err
		}
	}
	return dir, copyFiles(io.Discard, dir)
}

// forgetPeakMemory is needed because Linux starts a child's peak at its parent's.
func forgetPeakMemory() error {
	debug.FreeOSMemory()
	return os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}

// copyFiles writes the files of a directory, in name order.
func copyFiles(w io.Writer, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		file, err := os.Open(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		_, err = io.Copy(w, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}
