package storage

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

func (l local) Link(ctx context.Context, from, to string) error {
	err := os.Link(from, to)
	if err == nil || errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// The file system has no links, or the file is another user's.
	in, err := openLocal(from)
	if err != nil {
		return err
	}
	defer in.Close()
	partial := filepath.Join(filepath.Dir(to), ".mrmini-copy") // A repeat after a crash removes it.
	if err := l.RemoveAll(ctx, partial); err != nil {
		return err
	}
	out, err := l.Create(ctx, partial)
	if err != nil {
		return err
	}
	defer out.Abort()
	if _, err := io.Copy(out, in); err != nil {
		return err
	}
	if err := cmp.Or(os.Chtimes(partial, time.Time{}, in.Info().Modified), out.Close()); err != nil {
		return err
	}
	return l.Rename(ctx, partial, to)
}

func (local) Touch(_ context.Context, path string) error {
	return os.NewSyscallError("utimes", unix.Utimes(path, nil))
}

// Relinked reports whether v may differ from an earlier tag only because its local file gained
// or lost a link: it is the same file, and nothing has happened to it after a time.
func (v Version) Relinked(earlierTag string, until time.Time) bool {
	const inodeSize = 8 // See localVersion.
	return v.Scope != 0 && len(v.Tag) == 2*inodeSize && len(earlierTag) == len(v.Tag) &&
		earlierTag[:inodeSize] == v.Tag[:inodeSize] && int64(binary.BigEndian.Uint64([]byte(v.Tag[inodeSize:]))) <= until.UnixNano()
}
