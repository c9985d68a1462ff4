// Package exampledir gives the public packages' examples, which have no
// testing.T, a cluster's directory to run in.
package exampledir

import (
	"os"
	"path/filepath"

	"github.com/mrmini/mrmini/internal/rpc"
)

// New makes a temporary directory that holds a new cluster.key. It panics if it cannot.
func New() (dir string, remove func()) {
	dir, err := os.MkdirTemp("", "mrmini-example")
	if err == nil {
		err = rpc.CreateKey(filepath.Join(dir, "cluster.key"))
	}
	if err != nil {
		panic(err)
	}
	return dir, func() { _ = os.RemoveAll(dir) }
}
