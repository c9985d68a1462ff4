package storage

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// schemes lists every file system but this host's own.
var schemes = []*scheme{
	{name: "hdfsmini", prefix: hdfsRoot, resolve: resolveHDFS, newFS: newHDFS},
	{name: "S3", prefix: s3Prefix, resolve: resolveS3, newFS: newS3, perJob: true, objects: true},
}

// A scheme is a kind of path, and the file system that serves it.
type scheme struct {
	name string
	// prefix begins each of the scheme's paths.
	prefix string
	// resolve cleans a path as a user wrote it, if it is one of this scheme.
	resolve func(userPath string) (path string, ok bool, err error)
	// newFS must not connect, since most jobs never use the file system.
	newFS func(*pb.Access, config.Settings) remoteFS
	// perJob is set if a job's settings decide how the file system is reached.
	perJob bool
	// objects is set for an object store: see IsObjectStore.
	objects bool
}

// schemeOf returns nil for a path on this host.
func schemeOf(path string) *scheme {
	for _, s := range schemes {
		if strings.HasPrefix(path, s.prefix) {
			return s
		}
	}
	return nil
}

// IsObjectStore reports whether a path is in a store of keys. A directory there is
// only a prefix: a file may have its name, and it cannot appear in one step.
func IsObjectStore(path string) bool {
	scheme := schemeOf(path)
	return scheme != nil && scheme.objects
}

// A remoteFS is reached over the network, from its first call on.
type remoteFS interface {
	FS
	// probe tells at once whether the file system answers.
	probe(ctx context.Context, path string) error
	close() error
}

// A Store is the FS of all paths: it hands each call to the file system of the
// path's scheme. It is safe for concurrent use.
type Store struct {
	access  *pb.Access
	remotes map[*scheme]remoteFS
	own     []remoteFS // those that Close closes
}

// New returns a Store, which connects to a file system at the first path there.
// With a nil access it serves only local paths.
func New(access *pb.Access, settings config.Settings) *Store {
	return (&Store{access: access}).ForJob(settings)
}

// ForJob returns a Store that goes by a job's settings. It shares the connections
// that do not depend on them, so close it before s.
func (s *Store) ForJob(settings config.Settings) *Store {
	job := &Store{access: s.access, remotes: map[*scheme]remoteFS{}}
	for _, scheme := range schemes {
		remote := s.remotes[scheme]
		if remote == nil || scheme.perJob {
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
		errs = append(errs, remote.close())
	}
	return errors.Join(errs...)
}

// FSOf returns the file system that holds a path. It may offer more than FS
// does, as a RenameFS for example.
func (s *Store) FSOf(path string) FS {
	if scheme := schemeOf(path); scheme != nil {
		return s.remotes[scheme]
	}
	return local{}
}

// Probe checks that the file systems of a job's paths answer. It fails at once
// where other calls would wait, in silence, for one that is down.
func (s *Store) Probe(ctx context.Context, paths []string) error {
	probed := map[*scheme]bool{}
	for _, path := range paths {
		scheme := schemeOf(path)
		if scheme == nil || probed[scheme] {
			continue
		}
		probed[scheme] = true
		if err := s.remotes[scheme].probe(ctx, path); err != nil {
			return err
		}
	}
	return nil
}

// CheckAccess is Probe for the file systems that ask each host to sign in.
func (s *Store) CheckAccess(ctx context.Context, paths []string) error {
	return s.Probe(ctx, slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !IsObjectStore(path) }))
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
