package storage

import (
	"context"
	"errors"
	"slices"

	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A remoteFS is reached over the network, from its first call on.
type remoteFS interface {
	FS
	// Probe tells at once whether the file system answers.
	Probe(ctx context.Context, path string) error
	Close() error
}

// A Store is the FS of all paths: it hands each call to the file system of the
// path's scheme. It is safe for concurrent use.
type Store struct {
	access  *pb.Access
	remotes map[*Scheme]remoteFS
	own     []remoteFS // those that Close closes

	borrower *borrower // nil unless local paths are another host's
}

// New returns a Store, which connects to a file system at the first path there.
// With a nil access it serves only local paths.
func New(access *pb.Access, settings config.Settings) *Store {
	return (&Store{access: access}).ForJob(settings)
}

// ForJob returns a Store that goes by a job's settings. It shares the connections
// that do not depend on them, so close it before s.
func (s *Store) ForJob(settings config.Settings) *Store {
	job := &Store{access: s.access, remotes: map[*Scheme]remoteFS{}}
	for _, scheme := range schemes {
		remote := s.remotes[scheme]
		if remote == nil || scheme.signsIn {
			remote = scheme.newFS(s.access, settings)
			job.own = append(job.own, remote)
		}
		job.remotes[scheme] = remote
	}
	return job
}

// Close ends the Store's connections. Close its files first.
func (s *Store) Close() error {
	var errs []error
	for _, remote := range s.own {
		errs = append(errs, remote.Close())
	}
	return errors.Join(errs...)
}

// FSOf returns the file system that holds a path. It may offer more than FS
// does, as a RenameFS for example.
func (s *Store) FSOf(path string) FS {
	if scheme := SchemeOf(path); scheme != Local {
		return s.remotes[scheme]
	}
	if s.borrower != nil {
		return s.borrower
	}
	return local{}
}

// Probe checks that the file systems of a job's paths answer. It fails at once
// where other calls would wait, in silence, for one that is down.
func (s *Store) Probe(ctx context.Context, paths []string) error {
	probed := map[*Scheme]bool{}
	for _, path := range paths {
		scheme := SchemeOf(path)
		if scheme == Local || probed[scheme] {
			continue
		}
		probed[scheme] = true
		if err := s.remotes[scheme].Probe(ctx, path); err != nil {
			return err
		}
	}
	return nil
}

// CheckAccess is Probe for the file systems that ask each host to sign in.
func (s *Store) CheckAccess(ctx context.Context, paths []string) error {
	return s.Probe(ctx, slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !SchemeOf(path).signsIn }))
}

// Stat implements FS.
func (s *Store) Stat(ctx context.Context, path string) (Info, error) {
	return s.FSOf(path).Stat(ctx, path)
}

// ReadDir implements FS.
func (s *Store) ReadDir(ctx context.Context, path string) ([]Info, error) {
	return s.FSOf(path).ReadDir(ctx, path)
}

// Open implements FS.
func (s *Store) Open(ctx context.Context, path string) (File, error) {
	return s.FSOf(path).Open(ctx, path)
}

// Blocks implements FS.
func (s *Store) Blocks(ctx context.Context, path string) ([]Block, error) {
	return s.FSOf(path).Blocks(ctx, path)
}
