package unpack

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/zlib"
)

// HeadSize is how much of a file's start tells what it is.
const HeadSize = 1 << 10

// A Packing is a way to store data that is not plain text: a codec, an archive,
// Parquet, or a format that is refused.
type Packing struct {
	Name       string
	marks      []string // A file starts with one of these. A ? stands for any byte.
	extensions []string
	// confirm tells the packing from other data that starts with a mark. If it is
	// nil, any binary byte in the head will do.
	confirm func(head []byte) bool
	// Hadoop writes blocks of its own making under the same extension.
	hadoopDiffers bool
	// HasCheckpoints says that a codec's decoder can start within a file.
	HasCheckpoints bool

	open   func(*decoder) (io.Reader, error) // set for a codec
	advice string                            // set for a refused format
}

// The packings that Open leaves to its caller.
var (
	Zip = &Packing{
		Name: "zip", marks: []string{zipMemberMark, zipEndMark, zipSplitMark, "PK00" + zipMemberMark},
		extensions: []string{".zip", ".jar"},
	}
	Tar = &Packing{
		Name: "tar", extensions: []string{".tar"},
		// A v7 tar, and a later volume of GNU's, has a checksum and then zeros in place of ustar.
		marks: []string{at(257, "ustar\x00"), at(257, "ustar  \x00"), at(148, "0?????\x00 ") + at(101, "\x00\x00\x00\x00")},
	}
	Parquet = &Packing{Name: "Parquet", marks: []string{"PAR1", "PARE"}, confirm: hasNUL, extensions: []string{".parquet"}}
)

// at puts a mark after any bytes.
func at(offset int, mark string) string { return strings.Repeat("?", offset) + mark }

var hadoopBlocks = &Packing{
	Name: "Hadoop Snappy or LZ4", advice: "convert it with Hadoop's: hadoop fs -text FILE >data.txt",
}

// packings is searched in order, and a file's extension settles a tie.
var packings = []*Packing{
	{
		Name: "gzip", marks: []string{"\x1f\x8b"}, extensions: []string{".gz", ".tgz"},
		open: (*decoder).openGzip, HasCheckpoints: true,
	},
	{
		Name: "zstd", marks: []string{"\x28\xb5\x2f\xfd", skippableFrame}, extensions: []string{".zst", ".zstd"},
		open: (*decoder).openZstd, HasCheckpoints: true,
	},
	{
		Name: "bzip2", marks: []string{"BZh?1AY&SY", "BZh?\x17\x72\x45\x38\x50\x90"}, extensions: []string{".bz2"},
		open: (*decoder).openBzip2, HasCheckpoints: true,
	},
	{Name: "xz", marks: []string{"\xfd7zXZ\x00"}, extensions: []string{".xz"}, open: (*decoder).openXZ},
	{
		Name: "lz4", marks: []string{"\x04\x22\x4d\x18", lz4LegacyMark, skippableFrame},
		extensions: []string{".lz4"}, hadoopDiffers: true, open: (*decoder).openLZ4,
	},
	{
		Name: "framed Snappy", marks: []string{"\xff\x06\x00\x00sNaPpY"}, extensions: []string{".sz", ".snappy"},
		hadoopDiffers: true, open: (*decoder).openSnappy,
	},
	{
		Name: "deflate", marks: []string{"x\x01", "x^", "x\x9c", "x\xda"}, extensions: []string{".deflate", ".zz", ".zlib"},
		confirm: inflates, open: (*decoder).openZlib,
	},
	Zip,
	Tar,
	Parquet,

	{
		Name: "ORC", marks: []string{"ORC"}, confirm: hasNUL, extensions: []string{".orc"},
		advice: "convert it with: orc-contents FILE >data.jsonl",
	},
	{
		Name: "Avro", marks: []string{"Obj\x01"}, confirm: hasNUL, extensions: []string{".avro"},
		advice: "convert it with: avro-tools tojson FILE >data.jsonl",
	},
	{
		Name: "SequenceFile", marks: []string{"SEQ\x04", "SEQ\x05", "SEQ\x06"}, confirm: hasNUL, extensions: []string{".seq"},
		advice: "convert it with Hadoop's: hadoop fs -text FILE >data.tsv",
	},
	{
		Name: "spreadsheet", marks: []string{zipMemberMark}, extensions: []string{".xlsx", ".xls", ".ods"},
		advice: "save it as CSV, or convert it with: libreoffice --headless --convert-to csv FILE",
	},
	{Name: "lzo", marks: []string{"\x89LZO\x00"}, extensions: []string{".lzo"}, advice: "unpack it with: lzop -d FILE"},
	{
		Name: "7z", marks: []string{"7z\xbc\xaf\x27\x1c"}, extensions: []string{".7z"},
		advice: "unpack it with: 7z x FILE",
	},
	{
		Name: "RAR", marks: []string{"Rar!\x1a\x07"}, extensions: []string{".rar"},
		advice: "unpack it with: unrar x FILE",
	},
	{
		Name: "compress or pack", marks: []string{"\x1f\x9d", "\x1f\x1e\x00"}, extensions: []string{".z", ".taz"},
		advice: "unpack it with: gzip -dc FILE >data",
	},
	{Name: "lzip", marks: []string{"LZIP??\x00"}, extensions: []string{".lz"}, advice: "unpack it with: lzip -dc FILE >data"},
	{
		Name: "lzma", marks: []string{at(13, "\x00")}, confirm: isLZMAHeader, extensions: []string{".lzma"},
		advice: "unpack it with: xz --format=lzma -dc FILE >data",
	},
	{Name: "Brotli", extensions: []string{".br"}, advice: "unpack it with: brotli -dc FILE >data"},
	{
		Name: "zstd 0.5 to 0.7", marks: []string{"\x25\xb5\x2f\xfd", "\x26\xb5\x2f\xfd", "\x27\xb5\x2f\xfd"},
		advice: "unpack it with: zstd -dc FILE >data",
	},
	{Name: "cpio", marks: []string{"07070", "\xc7\x71"}, confirm: hasNUL, advice: "unpack it with: cpio -id <FILE"},
	{
		Name: "ar", marks: []string{"!<arch>\n" + at(58, "`\n")}, advice: "unpack it with: ar x FILE",
		confirm: func([]byte) bool { return true }, // An archive of texts has no binary byte.
	},
}

// skippableFrame begins the files of pzstd. lz4 has such frames too.
const skippableFrame = "?\x2a\x4d\x18"

// Detect tells how a file is packed from its head, or returns nil for plain text.
//
// The mark decides. The name counts only if the head is neither marked nor text:
// the format then has no mark there, or the file is damaged, which its decoder will say.
func Detect(head []byte, name string) *Packing {
	named := Named(name)
	// A short compressed file may happen to look like text.
	if named.IsCodec() && named.isMarkOf(head) || named != nil && named.isEvidentIn(head) {
		return named
	}
	for _, p := range packings {
		if p.isEvidentIn(head) {
			return p
		}
	}
	switch {
	case named == nil, !hasBinaryBytes(head) && !named.mayBeRemainsOf(head):
		return nil
	case named.hadoopDiffers && head[0] == 0: // the high byte of a block's length
		return hadoopBlocks
	}
	return named
}

// Named returns the packing that a file's extension promises, or nil.
func Named(name string) *Packing {
	extension := strings.ToLower(path.Ext(name))
	for _, p := range packings {
		if slices.Contains(p.extensions, extension) {
			return p
		}
	}
	return nil
}

// IsCodec reports whether p, which may be nil, is a way to compress one file.
func (p *Packing) IsCodec() bool { return p != nil && p.open != nil }

// Refusal says why a file that is packed so cannot be read, or returns nil if it can.
func (p *Packing) Refusal() error {
	if p == nil || p.advice == "" {
		return nil
	}
	return errorf("the %s format is not supported; %s; or give a program the file's bytes with --format file",
		p.Name, p.advice)
}

func (p *Packing) isMarkOf(head []byte) bool {
	return slices.ContainsFunc(p.marks, func(mark string) bool { return len(head) >= len(mark) && agree(mark, head) })
}

func (p *Packing) isEvidentIn(head []byte) bool {
	if p.confirm != nil {
		return p.isMarkOf(head) && p.confirm(head)
	}
	return p.isMarkOf(head) && hasBinaryBytes(head)
}

// mayBeRemainsOf reports whether a few bytes that pass for text may as well be a
// tiny, damaged or truncated file. A whole head of those would have binary bytes.
func (p *Packing) mayBeRemainsOf(head []byte) bool {
	refusedByMark := p.advice != "" && p.marks != nil
	if refusedByMark || len(head) == 0 || len(head) == HeadSize || head[len(head)-1] == '\n' {
		return false
	}
	endsInMark := func(mark string) bool { return len(head) < len(mark) && agree(mark, head) }
	return !utf8.Valid(head) || !bytes.ContainsAny(head, "\n\r") && slices.ContainsFunc(p.marks, endsInMark)
}

// isLZMAHeader stands in for the mark that lzma lacks. After a byte of properties come
// the sizes of the dictionary and of the data. The latter is all ones if it is unknown.
func isLZMAHeader(head []byte) bool {
	dictionary, size := binary.LittleEndian.Uint32(head[1:]), int64(binary.LittleEndian.Uint64(head[5:]))
	isRound := dictionary >= 4<<10 && bits.Len32(dictionary)-bits.TrailingZeros32(dictionary) <= 2
	return head[0] < 9*5*5 && (size == -1 || isRound && 0 < size && size < 1<<38)
}

// inflates tries zlib on a head, since its marks are short and may be text.
func inflates(head []byte) bool {
	stream, err := zlib.NewReader(bytes.NewReader(head))
	if err == nil {
		_, err = io.Copy(io.Discard, stream)
	}
	return err == nil || errors.Is(err, io.ErrUnexpectedEOF) && len(head) == HeadSize
}

// hasNUL is for marks that may be a word. Other control characters separate the fields of Hive's texts.
func hasNUL(head []byte) bool { return bytes.IndexByte(head, 0) >= 0 }

// agree compares a mark and a head, as far as both go.
func agree(mark string, head []byte) bool {
	for i := range min(len(mark), len(head)) {
		if mark[i] != '?' && mark[i] != head[i] {
			return false
		}
	}
	return true
}

// hasBinaryBytes looks for control characters other than white space and escapes.
func hasBinaryBytes(data []byte) bool {
	return slices.ContainsFunc(data, func(b byte) bool { return b < '\t' || '\r' < b && b < ' ' && b != '\x1b' })
}
