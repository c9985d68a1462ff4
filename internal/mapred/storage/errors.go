package storage

import "errors"

// The kinds of error on which callers act, whatever the file system. Each file
// system has its own words for them, so test with errors.Is.
var (
	// ErrCorrupt means that stored data fails its checksum, with no good copy left.
	ErrCorrupt = errors.New("the stored data is corrupt")
	// ErrUnavailable means that a file system did not answer, though the call
	// has already waited for it. A later call may succeed.
	ErrUnavailable = errors.New("the storage is unavailable")
	// ErrNotConfigured means that nothing tells where a scheme's file system is.
	ErrNotConfigured = errors.New("the storage is not configured")
	// ErrRefused means that a file system will not serve this host until someone
	// changes its credentials, its settings or a permission.
	ErrRefused = errors.New("the storage refuses the request")
)
