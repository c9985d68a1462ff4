package input

import (
	"strings"

	"github.com/mrmini/mrmini/internal/mapred/storage"
)

const successMarker = "_SUCCESS"

func hidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

// leftOutAsHidden reports whether an entry of a directory or archive is no input.
// A directory such as _region=eu is a partition, whose column has such a name.
func (o *Options) leftOutAsHidden(name string, isDir bool) bool {
	isPartition := o.ReadPartitions && isDir && strings.HasPrefix(name, "_") && strings.Contains(name, "=")
	return hidden(name) && !isPartition
}

// leavesOut is leftOutAsHidden for a directory's entry, and notes it for a warning.
func (l *listing) leavesOut(entry storage.Info) bool {
	_, name := storage.Split(entry.Path)
	leftOut := l.leftOutAsHidden(name, entry.Dir)
	if leftOut && !isOurMarker(name) {
		l.hiddenPaths = append(l.hiddenPaths, entry.Path)
	}
	return leftOut
}

// isOurMarker reports whether a hidden name is one that jobs put in or beside
// their output. Leaving it out is no news.
func isOurMarker(name string) bool {
	return name == successMarker || name == "_skipped" ||
		strings.HasPrefix(name, ".mrmini") || strings.HasPrefix(name, "_mrmini")
}
