// Package unpack reads what a file holds, however it is compressed or archived. It
// serves both a job's input and the archives that are shipped with a job.
//
// Every reader here ends in one of three ways: with io.EOF once the data has proved
// whole, with an *Error if the stored bytes are at fault, or with the very error of
// the reader under it.
package unpack

import (
	"bufio"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
)

// maxCodecs bounds how often a file may have been compressed, and so the memory of
// its decoders.
const maxCodecs = 2

// Content is what a file or an archive's member holds, once decompressed.
type Content struct {
	io.Reader
	// Head is the start of the content. It is valid until the first Read.
	Head []byte
	// Packing is Zip or Tar for an archive, Parquet, or else nil.
	Packing    *Packing
	Compressed bool
	// NextMember is set for an archive, and stands in for Read. It gives the members
	// in their order, and io.EOF once the archive has proved whole.
	NextMember func() (Member, error)

	decoders    []*decoder
	ahead       readAhead
	checkpoints *checkpoints
}

// A Member is an entry of an archive.
type Member struct {
	Name string
	Type byte // such as tar.TypeReg, also in a zip
	Size int64
	// Offset is where a zip's member has its header. It is 0 in a tar.
	Offset int64
	// Target is where a link leads. It is set only in a tar: a zip has it as the content.
	Target string
	// Open gives the content, which can be read until the next member is taken.
	Open func() (io.Reader, error)

	compressed bool // by the archive itself
}

var errNested = errorf("an archive inside an archive, or a compressed zip, is not read; unpack the outer one")

// Open unpacks a stored file.
func Open(stored *io.SectionReader, name string) (*Content, error) { return open(stored, name, nil) }

// OpenWithCheckpoints is Open for a caller that takes them as it reads.
func OpenWithCheckpoints(stored *io.SectionReader, name string) (*Content, error) {
	return open(stored, name, &checkpoints{})
}

func open(stored *io.SectionReader, name string, noted *checkpoints) (*Content, error) {
	c := &Content{Reader: stored, checkpoints: noted}
	if err := c.decompress(name); err != nil {
		return c.unless(err)
	}
	var err error
	if c.Packing == nil && !c.Compressed && Named(name) == Zip {
		c.Packing, err = zipAfterText(stored)
	}
	switch {
	case c.Packing == Tar:
		c.NextMember = newTarReader(c).next
	case c.Packing == Zip && c.Compressed:
		err = errNested
	case c.Packing == Zip:
		c.NextMember, err = openZip(stored, c.Head)
	}
	return c.unless(err)
}

// Unpack is Open for a member, which must be no archive itself.
func (m Member) Unpack() (c *Content, err error) {
	c = &Content{Compressed: m.compressed}
	if c.Reader, err = m.Open(); err == nil {
		err = c.decompress(m.Name)
	}
	if err == nil && (c.Packing == Zip || c.Packing == Tar) {
		err = errNested
	}
	return c.unless(err)
}

// unless returns c, or closes it if it could not be opened.
func (c *Content) unless(err error) (*Content, error) {
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Copy writes a file's content to w, decompressed if it is compressed.
func Copy(w io.Writer, stored io.Reader, name string) error {
	c := &Content{Reader: stored}
	defer c.Close()
	err := c.decompress(name)
	if err == nil && c.Packing == Parquet {
		err = errorf("it is Parquet, not text; read it with: mrmini run --mapper cat --reducers 0 --input FILE --output -")
	}
	if err == nil {
		_, err = io.Copy(w, c)
	}
	if err != nil {
		return fmt.Errorf("unpack %s: %w", printable.Line(name), err)
	}
	return nil
}

// decompress puts a decoder over c.Reader for as long as its first bytes ask for one.
func (c *Content) decompress(name string) (err error) {
	for {
		buffered := bufio.NewReaderSize(c.Reader, HeadSize)
		if c.Head, err = buffered.Peek(HeadSize); err != nil && !IsEnd(err) {
			return err
		}
		c.Reader, c.Packing = buffered, Detect(c.Head, name)
		if !c.Packing.IsCodec() {
			break
		}
		if len(c.decoders) == maxCodecs {
			return errorf("it is compressed more than %d times over", maxCodecs)
		}
		d := decoders.Get().(*decoder)
		c.Compressed, c.decoders = true, append(c.decoders, d)
		c.Reader = d
		if err := d.start(c.Packing, buffered, nil, c.checkpoints); err != nil {
			return err
		}
		name = innerName(name)
	}
	if c.Compressed {
		c.ahead.src, c.Reader = c.Reader, &c.ahead
	}
	return c.Packing.Refusal()
}

// innerName is what a compressed file would be called once it is unpacked.
func innerName(name string) string {
	extension := path.Ext(name)
	if strings.EqualFold(extension, ".tgz") {
		return strings.TrimSuffix(name, extension) + ".tar"
	}
	return strings.TrimSuffix(name, extension)
}

// Close ends all work on the stored bytes. Close a member before its archive moves on.
func (c *Content) Close() {
	c.ahead.close()
	for _, d := range c.decoders {
		d.release()
	}
	c.decoders = nil
}
