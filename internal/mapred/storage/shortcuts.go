package storage

import "context"

// Where each request is slow and billed, a file system gains from knowing more of
// what its caller wants. Each function here falls back on plain FS.

// A RangeFS can open a file that has been listed without asking about it again.
type RangeFS interface {
	// OpenRange opens the given version of a file, of which the caller expects to
	// read the given bytes.
	OpenRange(ctx context.Context, file Info, offset, length int64) (File, error)
}

// OpenRange opens a file as a RangeFS does. Another FS opens whatever the path
// names now, so the caller must look at the result's Info.
func OpenRange(ctx context.Context, fsys FS, file Info, offset, length int64) (File, error) {
	if ranged, ok := fsys.(RangeFS); ok {
		return ranged.OpenRange(ctx, file, offset, length)
	}
	return fsys.Open(ctx, file.Path)
}

// OpenRange implements RangeFS.
func (s *Store) OpenRange(ctx context.Context, file Info, offset, length int64) (File, error) {
	return OpenRange(ctx, s.FSOf(file.Path), file, offset, length)
}

type prefixFS interface {
	readDirStarting(ctx context.Context, dir, start string) ([]Info, error)
}

// ReadDirStarting is ReadDir, but may leave out names that do not begin with start.
func ReadDirStarting(ctx context.Context, fsys FS, dir, start string) ([]Info, error) {
	if narrowed, ok := fsys.(prefixFS); ok {
		return narrowed.readDirStarting(ctx, dir, start)
	}
	return fsys.ReadDir(ctx, dir)
}

func (s *Store) readDirStarting(ctx context.Context, dir, start string) ([]Info, error) {
	return ReadDirStarting(ctx, s.FSOf(dir), dir, start)
}
