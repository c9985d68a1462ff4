package storage

// A Version tells a file from the others that its path has named, even those of
// the same size and modification time. Each file system makes its own. The zero
// Version says nothing.
type Version struct {
	// Tag is opaque, and changes when the file is replaced or written to.
	Tag string
	// Scope says whose tags can be compared. It is zero where a path means one
	// file to every host. Local paths have a scope for each host, since two hosts
	// may each hold a copy of a file, and the copies' tags differ.
	Scope uint64
}

// Differs reports whether two versions are known not to be the same.
func (v Version) Differs(other Version) bool {
	canCompare := v.Tag != "" && other.Tag != "" && v.Scope == other.Scope
	return canCompare && v.Tag != other.Tag
}
