package input

import (
	"strings"

	"github.com/mrmini/mrmini/internal/config"
)

const (
	hiddenTopic   = "hidden"
	successMarker = "_SUCCESS"
)

func hidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

// leftOutAsHidden reports whether an entry of a directory or archive is no input.
// A directory such as _region=eu is a partition, whose column has such a name.
func leftOutAsHidden(name string, isDir bool, settings config.Settings) bool {
	isPartition := isDir && strings.HasPrefix(name, "_") && strings.Contains(name, "=")
	if isPartition && config.ReadPartitions.Get(settings) {
		return false
	}
	return hidden(name)
}

// isOurMarker reports whether a hidden name is one that jobs put in or beside
// their output. Leaving it out is no news.
func isOurMarker(name string) bool {
	return name == successMarker || name == "_skipped" ||
		strings.HasPrefix(name, ".mrmini") || strings.HasPrefix(name, "_mrmini")
}
