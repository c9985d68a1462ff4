package workerproc

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
)

// A short TMPDIR
//
// Programs bind sockets below $TMPDIR, and a socket's path has room for 107 bytes. But
// temporary data belongs on the job's disks, whose paths may be of any length. So a
// worker reaches its directory through a symbolic link with a short, random name, which
// lasts as long as the worker does.

const linkPrefix = "mrmini."

// linkDirs are where a link may go, in order of preference.
func linkDirs() []string { return []string{"/tmp", "/var/tmp", "/dev/shm", os.TempDir()} }

// shorten returns a short path for dir, and the link that it goes through. The link
// leads to dir's parent, since tools such as find do not enter a path that ends in one.
// If no link can be made, the long path has to do.
func shorten(dir string) (path, link string) {
	for _, place := range linkDirs() {
		link := filepath.Join(place, linkPrefix+rand.Text()[:8])
		if filepath.IsAbs(link) && os.Symlink(filepath.Dir(dir), link) == nil {
			return filepath.Join(link, filepath.Base(dir)), link
		}
	}
	return dir, ""
}

// RemoveTempLinks removes the links to any Command.TempDir below dir. They stay behind
// only if every process is killed at once, as by a power cut.
func RemoveTempLinks(dir string) {
	for _, place := range linkDirs() {
		links, _ := filepath.Glob(filepath.Join(place, linkPrefix+"*"))
		for _, link := range links {
			if target, err := os.Readlink(link); err == nil && strings.HasPrefix(target, dir+"/") {
				_ = os.Remove(link) // It holds no data.
			}
		}
	}
}
