package input

import (
	"bytes"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// headSize is how much of a file's start tells what it is.
const headSize = 1 << 10

// A container is a way to store data that is not plain text: a codec, an archive,
// or a format that is refused.
type container struct {
	name       string
	marks      []string // A file starts with one of these. A ? stands for any byte.
	extensions []string
	// markNeedsName is set if other data may well start with the mark.
	markNeedsName bool
	// Hadoop writes blocks of its own making under the same extension.
	hadoopDiffers bool

	decompress func(*decompressor) (io.Reader, error) // set for a codec
	advice     string                                 // set for a refused format
}

var (
	zipArchive = &container{name: "zip", marks: []string{"PK\x03\x04", "PK\x05\x06"}, extensions: []string{".zip"}}
	tarArchive = &container{
		name: "tar", marks: []string{atTarMark + "ustar\x00", atTarMark + "ustar  \x00"}, extensions: []string{".tar"},
	}
	atTarMark = strings.Repeat("?", 257)

	hadoopBlocks = &container{
		name: "Hadoop Snappy or LZ4", advice: "convert it with Hadoop's: hadoop fs -text FILE >data.txt",
	}
)

// containers is searched in order, and a file's extension settles a tie.
var containers = []*container{
	{
		name: "gzip", marks: []string{"\x1f\x8b"}, extensions: []string{".gz", ".tgz"},
		decompress: (*decompressor).openGzip,
	},
	{
		name: "zstd", marks: []string{zstdMark, skippableFrame}, extensions: []string{".zst", ".zstd"},
		decompress: (*decompressor).openZstd,
	},
	{
		name: "bzip2", marks: []string{"BZh?1AY&SY", "BZh?\x17\x72\x45\x38\x50\x90"}, extensions: []string{".bz2"},
		decompress: (*decompressor).openBzip2,
	},
	{name: "xz", marks: []string{"\xfd7zXZ\x00"}, extensions: []string{".xz"}, decompress: (*decompressor).openXZ},
	{
		name: "lz4", marks: []string{"\x04\x22\x4d\x18", lz4LegacyMark, skippableFrame},
		extensions: []string{".lz4"}, hadoopDiffers: true, decompress: (*decompressor).openLZ4,
	},
	{
		name: "framed Snappy", marks: []string{"\xff\x06\x00\x00sNaPpY"}, extensions: []string{".sz", ".snappy"},
		hadoopDiffers: true, decompress: (*decompressor).openSnappy,
	},
	{
		name: "deflate", marks: []string{"x\x01", "x\x5e", "x\x9c", "x\xda"}, extensions: []string{".deflate"},
		markNeedsName: true, decompress: (*decompressor).openZlib,
	},
	zipArchive,
	tarArchive,

	{
		name: "Parquet", marks: []string{"PAR1"}, extensions: []string{".parquet"},
		advice: `convert it with: duckdb -c "COPY (FROM read_parquet('FILE')) TO 'data.csv'"`,
	},
	{
		name: "ORC", marks: []string{"ORC"}, extensions: []string{".orc"},
		advice: "convert it with: orc-contents FILE >data.jsonl",
	},
	{
		name: "Avro", marks: []string{"Obj\x01"}, extensions: []string{".avro"},
		advice: "convert it with: avro-tools tojson FILE >data.jsonl",
	},
	{
		name: "SequenceFile", marks: []string{"SEQ\x04", "SEQ\x05", "SEQ\x06"}, extensions: []string{".seq"},
		advice: "convert it with Hadoop's: hadoop fs -text FILE >data.tsv",
	},
	{
		name: "spreadsheet", marks: []string{"PK\x03\x04"}, extensions: []string{".xlsx", ".xls", ".ods"},
		advice: "save it as CSV, or convert it with: libreoffice --headless --convert-to csv FILE",
	},
	{name: "lzo", marks: []string{"\x89LZO\x00"}, extensions: []string{".lzo"}, advice: "unpack it with: lzop -d FILE"},
	{
		name: "7z", marks: []string{"7z\xbc\xaf\x27\x1c"}, extensions: []string{".7z"},
		advice: "unpack it with: 7z x FILE",
	},
	{
		name: "RAR", marks: []string{"Rar!\x1a\x07"}, extensions: []string{".rar"},
		advice: "unpack it with: unrar x FILE",
	},
}

const zstdMark = "\x28\xb5\x2f\xfd"

// skippableFrame begins the files of pzstd. lz4 has such frames too.
const skippableFrame = "?\x2a\x4d\x18"

// containerOf tells what a file is from its head, or returns nil for plain text.
//
// The mark decides. The name counts only if the head is neither marked nor text:
// the format then has no mark, or the file is damaged, which its decoder will say.
func containerOf(head []byte, name string) *container {
	named := containerNamed(name)
	switch {
	case named != nil && named.decompress != nil && named.isMarkOf(head):
		return named // A short compressed file may happen to look like text.
	case isText(head):
		return nil // also if its first word happens to be ORC
	case named != nil && named.isMarkOf(head):
		return named
	}
	for _, c := range containers {
		// The marks of some refused formats are mere letters.
		if c.isMarkOf(head) && !c.markNeedsName && (c.advice == "" || bytes.IndexByte(head, 0) >= 0) {
			return c
		}
	}
	switch {
	case len(head) == 0, named == nil, named.advice != "" && !hasBinaryBytes(head):
		return nil
	case named.hadoopDiffers && head[0] == 0: // the high byte of a block's length
		return hadoopBlocks
	}
	return named
}

// containerNamed returns the container that a file's extension promises, or nil.
func containerNamed(name string) *container {
	extension := strings.ToLower(path.Ext(name))
	for _, c := range containers {
		if slices.Contains(c.extensions, extension) {
			return c
		}
	}
	return nil
}

func (c *container) isMarkOf(head []byte) bool {
	return slices.ContainsFunc(c.marks, func(mark string) bool {
		if len(head) < len(mark) {
			return false
		}
		for i := range len(mark) {
			if mark[i] != '?' && mark[i] != head[i] {
				return false
			}
		}
		return true
	})
}

func (c *container) isArchive() bool { return c == zipArchive || c == tarArchive }

func (c *container) refusal() error {
	return fmt.Errorf("the %s format is not supported; %s; or give a program the file's bytes with --format file",
		c.name, c.advice)
}

// isText reports whether a file's head holds a line, and nothing that text does not.
func isText(head []byte) bool { return bytes.ContainsAny(head, "\n\r") && !hasBinaryBytes(head) }

// hasBinaryBytes looks for control characters other than white space and escapes.
func hasBinaryBytes(head []byte) bool {
	return slices.ContainsFunc(head, func(b byte) bool { return b < '\t' || '\r' < b && b < ' ' && b != '\x1b' })
}
