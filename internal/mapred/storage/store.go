package storage

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Store is the FS of this host's files and a cluster's hdfsmini. It is safe
// for concurrent use.
type Store struct{ hdfs hdfs }

// New returns a Store, which connects to hdfsmini at the first path there. With
// a nil access it serves only local paths.
func New(access *pb.Access, settings config.Settings) *Store {
	return &Store{hdfs: hdfs{access: access, settings: settings}}
}

// Close ends the Store's connections. Close its files first.
func (s *Store) Close() error { return s.hdfs.close() }

func (s *Store) fsOf(path string) FS {
	if IsHDFS(path) {
		return &s.hdfs
	}
	return local{}
}

// Stat implements FS.
func (s *Store) Stat(ctx context.Context, path string) (Info, error) {
	return s.fsOf(path).Stat(ctx, path)
}

// ReadDir implements FS.
func (s *Store) ReadDir(ctx context.Context, path string) ([]Info, error) {
	return s.fsOf(path).ReadDir(ctx, path)
}

// Open implements FS.
func (s *Store) Open(ctx context.Context, path string) (io.ReadSeekCloser, error) {
	return s.fsOf(path).Open(ctx, path)
}

// Create implements FS.
func (s *Store) Create(ctx context.Context, path string) (Writer, error) {
	return s.fsOf(path).Create(ctx, path)
}

// MkdirAll implements FS.
func (s *Store) MkdirAll(ctx context.Context, path string) error {
	return s.fsOf(path).MkdirAll(ctx, path)
}

// Rename implements FS.
func (s *Store) Rename(ctx context.Context, from, to string) error {
	if IsHDFS(from) != IsHDFS(to) {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: errors.New("only one of them is in hdfsmini")}
	}
	return s.fsOf(from).Rename(ctx, from, to)
}

// RemoveAll implements FS.
func (s *Store) RemoveAll(ctx context.Context, path string) error {
	return s.fsOf(path).RemoveAll(ctx, path)
}

// SyncDir implements FS.
func (s *Store) SyncDir(ctx context.Context, path string) error {
	return s.fsOf(path).SyncDir(ctx, path)
}

// Blocks implements FS.
func (s *Store) Blocks(ctx context.Context, path string) ([]Block, error) {
	return s.fsOf(path).Blocks(ctx, path)
}
