// Package buildinfo says which mrmini this is.
package buildinfo

import "runtime/debug"

// Version is the tag or commit that the go command stamped into the binary.
func Version() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		return build.Main.Version
	}
	return "(devel)"
}
