package input

import (
	"archive/tar"
	"cmp"
	"hash/maphash"
	"path"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/input/list"
	"github.com/mrmini/mrmini/internal/mapred/input/record"
	"github.com/mrmini/mrmini/internal/mapred/unpack"
)

// nextMember takes the archive's next member, and opens it if it is input. A member
// belongs to the range that holds its offset, so ranges that cover a zip read each once.
func (r *Reader) nextMember() error {
	planned := r.source.planned
	r.file = r.input.newFile(string(planned.Path), planned)
	member, err := r.archive.NextMember()
	isLink := member.Type == tar.TypeLink || member.Type == tar.TypeSymlink
	switch {
	case unpack.IsEnd(err):
		return r.endRange()
	case err != nil, member.Type != tar.TypeReg && !isLink:
		return err
	}
	inside := strings.TrimPrefix(path.Clean("/"+member.Name), "/")
	hidden := r.input.listing.HiddenElement(inside)
	if hidden == "" && r.names.repeats(inside) {
		return record.Errorf("it holds %s more than once, as after `tar -u`; "+
			"unpack the archive, which keeps the last copy", printable.Line(inside))
	}
	r.file.Name += "/" + inside
	switch {
	case member.Offset < planned.Offset || member.Offset >= planned.Offset+planned.Length:
	case list.IsJobsOwn(hidden), r.LeaveOut[r.file.Name]:
	case hidden != "":
		r.warn("hidden", "is left out, since a name in its path is hidden; "+
			"to read it, unpack the archive and give it to --input by name")
	case isLink:
		return record.Errorf("it is a link, which cannot be followed inside an archive; unpack the archive")
	case member.Size > 0:
		if r.content, err = member.Unpack(); err != nil {
			return err
		}
		return cmp.Or(r.input.checkName(r.file.Name), r.openRecords(r.input.formatOf(r.file.Name)))
	}
	return nil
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
