package input

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
)

// maxZstdWindow bounds a decoder's memory, at the zstd tool's own default.
const maxZstdWindow = 128 << 20

// A codec is a compression format. One that we cannot read has no open.
type codec struct {
	name string
	open func(*decompressor) (io.Reader, error)
}

var codecs = map[string]*codec{
	".gz":      {"gzip", (*decompressor).openGzip},
	".zst":     {"zstd", (*decompressor).openZstd},
	".zstd":    {"zstd", (*decompressor).openZstd},
	".bz2":     {"bzip2", (*decompressor).openBzip2},
	".deflate": {"deflate", (*decompressor).openZlib},
	// Read as they are, these would give a job noise for records.
	".lz4":    {name: "lz4"},
	".lzo":    {name: "lzo"},
	".snappy": {name: "snappy"},
	".xz":     {name: "xz"},
}

// codecOf goes by the file's extension. It returns nil for a plain file.
func codecOf(file string) *codec { return codecs[strings.ToLower(path.Ext(file))] }

func (c *codec) unsupported() error {
	return fmt.Errorf("%s compression is not supported; unpack the file, or compress it with gzip, zstd or bzip2", c.name)
}

// A decompressor holds the buffers and tables that one file can leave to the next.
type decompressor struct {
	stored *bufio.Reader
	gzip   gzip.Reader
	zstd   *zstd.Decoder
}

var decompressors = sync.Pool{New: func() any {
	return &decompressor{stored: bufio.NewReaderSize(nil, 64<<10)}
}}

func (d *decompressor) openGzip() (io.Reader, error) { return &d.gzip, d.gzip.Reset(d.stored) }

func (d *decompressor) openBzip2() (io.Reader, error) { return bzip2.NewReader(d.stored), nil }

func (d *decompressor) openZstd() (_ io.Reader, err error) {
	if d.zstd == nil {
		// With a concurrency of 1 it starts no goroutine, and needs no Close.
		d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
	}
	return d.zstd, d.zstd.Reset(d.stored)
}

func (d *decompressor) openZlib() (io.Reader, error) {
	stream, err := zlib.NewReader(d.stored)
	return &zlibStreams{stored: d.stored, stream: stream}, err
}

// zlibStreams reads every stream of a file that was joined from several.
type zlibStreams struct {
	stored *bufio.Reader
	stream io.Reader
}

func (z *zlibStreams) Read(p []byte) (int, error) {
	n, err := z.stream.Read(p)
	if err != io.EOF {
		return n, err
	}
	if _, err := z.stored.Peek(1); err != nil {
		return n, err
	}
	return n, z.stream.(zlib.Resetter).Reset(z.stored, nil)
}

const utf16BOMSize = 2

func hasUTF16BOM(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
}

func decodeUTF16(src io.Reader) io.Reader {
	return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Reader(src)
}
