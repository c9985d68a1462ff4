package input

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"path"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
)

// An archive gives the files that it holds, in the order in which it holds them.
type archive interface {
	// next returns io.EOF after the last member, once the archive has proved whole.
	next() (member, error)
	// failure returns the damage to the archive itself that the reading of a member
	// has met, if any. Other errors of a member leave the rest readable.
	failure() error
}

// A member is an entry of an archive, other than a directory.
type member struct {
	name   string
	isLink bool
	// elsewhere says that another range of the archive reads it.
	elsewhere bool
	size      int64
	// open gives the member's bytes, which can be read until the next member.
	open func() (io.Reader, error)
}

var errNested = &formatError{
	errors.New("an archive inside an archive, or a compressed zip, is not read; unpack the outer one"),
}

func (r *Reader) openArchive() error {
	planned := r.source.planned
	r.names = memberNames{}
	if r.content.archive == tarArchive {
		r.archive = openTar(r.content)
		return nil
	}
	if r.content.codec != nil {
		return errNested
	}
	members, err := openZip(r.source, planned.FileSize, planned.Offset, planned.Offset+planned.Length)
	if err == nil {
		r.archive = members
	}
	return err
}

// openMember takes the archive's next member, and opens it if it is input.
func (r *Reader) openMember() error {
	planned := r.source.planned
	r.file = &File{Name: string(planned.Path), Range: planned}
	member, err := r.archive.next()
	if isEnd(err) {
		return r.endRange()
	}
	if err != nil {
		return err
	}
	inside := strings.TrimPrefix(path.Clean("/"+member.name), "/")
	hidden := hiddenElement(inside, r.settings)
	if hidden == "" && r.names.repeats(inside) {
		return &formatError{fmt.Errorf("it holds %s more than once, as after `tar -u`; "+
			"unpack the archive, which keeps the last copy", printable.Line(inside))}
	}
	r.file.Name += "/" + inside
	switch {
	case member.elsewhere:
		return nil
	case hidden != "":
		if !isOurMarker(hidden) {
			r.warn(hiddenTopic, "is left out, since a name in its path starts with _ or .; "+
				"to read it, unpack the archive and give it to --input by name")
		}
		return nil
	case member.isLink:
		r.warn("link", "is a link inside an archive, and is left out; to read it, unpack the archive")
		return nil
	}
	if member.size == 0 || r.LeaveOut[r.file.Name] {
		return nil
	}
	stored, err := member.open()
	if err != nil {
		return err
	}
	if r.member, err = openContent(stored, inside); err != nil {
		return err
	}
	if r.member.archive != nil {
		return errNested
	}
	if r.ahead == nil && (r.member.codec != nil || r.content.archive == zipArchive) {
		r.decodeAhead(r.member)
	}
	r.text = newText(newFormat(r.settings, r.warn), r.settings, r.warn)
	r.file.Header, err = r.text.start(r.member, inside)
	return err
}

// hiddenElement returns the first element of a member's path that hides it, or "".
func hiddenElement(memberPath string, settings config.Settings) string {
	elements := strings.Split(memberPath, "/")
	for i, name := range elements {
		if isDir := i < len(elements)-1; leftOutAsHidden(name, isDir, settings) {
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
