package input

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
)

// maxCodecs bounds how often a file may have been compressed, and so the memory of
// its decoders.
const maxCodecs = 2

// content is what a stored file or an archive's member holds, once decompressed.
type content struct {
	io.Reader
	head    []byte     // its start, valid until the first Read
	archive *container // nil if it is text
	codec   *container // the outermost, or nil

	decompressors []*decompressor
	ahead         *readAhead // or nil
}

// openContent decompresses stored as its first bytes demand. The caller closes
// the result, also after an error.
func openContent(stored io.Reader, name string) (*content, error) {
	c := &content{Reader: stored}
	for {
		buffered := bufio.NewReaderSize(c.Reader, headSize)
		head, err := buffered.Peek(headSize)
		c.Reader, c.head = buffered, head
		if err != nil && !isEnd(err) {
			return c, err
		}
		found := containerOf(head, name)
		switch {
		case found == nil || found.isArchive():
			c.archive = found
			return c, nil
		case found.decompress == nil:
			return c, &formatError{found.refusal()}
		case len(c.decompressors) == maxCodecs:
			return c, &formatError{fmt.Errorf("it is compressed more than %d times over", maxCodecs)}
		}
		if err := c.decompress(found); err != nil {
			return c, err
		}
		name = strings.TrimSuffix(name, path.Ext(name))
	}
}

func (c *content) decompress(codec *container) (err error) {
	if c.codec == nil {
		c.codec = codec
	}
	d := decompressors.Get().(*decompressor)
	c.decompressors = append(c.decompressors, d)
	d.stored.Reset(c.Reader)
	c.Reader, err = codec.decompress(d)
	return err
}

// unused returns how many of the stored bytes have been read and not yet used.
func (c *content) unused() int64 {
	if len(c.decompressors) == 0 {
		return 0
	}
	return int64(c.decompressors[0].unused())
}

func (c *content) close() {
	if c.ahead != nil {
		c.ahead.close()
	}
	for _, d := range c.decompressors {
		d.release()
	}
	c.decompressors, c.ahead = nil, nil
}

// describeDamage explains an error of a codec or an archive, which came when a
// number of stored bytes had been used.
func describeDamage(in *container, offset int64, err error) error {
	switch {
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("the zstd frame at offset %d is damaged or needs a window over %s; "+
			"compress it again with --long=31 or less", offset, config.FormatSize(maxZstdWindow))
	case errors.Is(err, xz.ErrMemlimit):
		return fmt.Errorf("the xz block at offset %d is damaged or needs a dictionary over %s",
			offset, config.FormatSize(maxXZDictionary))
	}
	fault := "damaged"
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, xz.ErrBuf) {
		fault = "truncated"
	}
	return fmt.Errorf("its %s data is %s at offset %d (%w); get a good copy of the file", in.name, fault, offset, err)
}

// Unpack copies a file's content to w, decompressed if it is compressed.
func Unpack(w io.Writer, stored io.Reader, name string) error {
	c, err := openContent(stored, name)
	defer c.close()
	if err == nil {
		_, err = io.Copy(w, c)
	}
	if err != nil {
		return fmt.Errorf("unpack %s: %w", printable.Line(name), err)
	}
	return nil
}
