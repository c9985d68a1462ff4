package input

import (
	"archive/tar"
	"fmt"
	"hash/maphash"
	"path"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/unpack"
)

// nextMember takes the archive's next member, and opens it if it is input. A member
// belongs to the range that holds its offset, so ranges that cover a zip read each once.
func (r *Reader) nextMember() error {
	planned := r.source.planned
	r.file = &File{Name: string(planned.Path), Range: planned}
	member, err := r.archive.NextMember()
	isLink := member.Type == tar.TypeLink || member.Type == tar.TypeSymlink
	switch {
	case unpack.IsEnd(err):
		return r.endRange()
	case err != nil, member.Type != tar.TypeReg && !isLink:
		return err
	}
	inside := strings.TrimPrefix(path.Clean("/"+member.Name), "/")
	hidden := r.input.hiddenElement(inside)
	if hidden == "" && r.names.repeats(inside) {
		return &formatError{fmt.Errorf("it holds %s more than once, as after `tar -u`; "+
			"unpack the archive, which keeps the last copy", printable.Line(inside))}
	}
	r.file.Name += "/" + inside
	switch {
	case member.Offset < planned.Offset || member.Offset >= planned.Offset+planned.Length, isOurMarker(hidden):
	case hidden != "":
		r.warn("hidden", "is left out, since a name in its path starts with _ or .; "+
			"to read it, unpack the archive and give it to --input by name")
	case isLink:
		r.warn("link", "is a link inside an archive, and is left out; to read it, unpack the archive")
	case member.Size > 0 && !r.LeaveOut[r.file.Name]:
		if r.content, err = member.Unpack(); err != nil {
			return err
		}
		return r.startText()
	}
	return nil
}

// hiddenElement returns the first element of a member's path that hides it, or "".
func (o *Options) hiddenElement(memberPath string) string {
	elements := strings.Split(memberPath, "/")
	for i, name := range elements {
		if isDir := i < len(elements)-1; o.leftOutAsHidden(name, isDir) {
			return name
		}
	}
	return ""
}

// memberNames holds the hashes of an archive's names, which take less memory than they.
type memberNames map[uint64]bool

var nameSeed = maphash.MakeSeed()

func (n memberNames) repeats(name string) bool {
	hash := maphash.String(nameSeed, name)
	seen := n[hash]
	n[hash] = true
	return seen
}
