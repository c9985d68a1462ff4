package input

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"math"
	"strings"

	"github.com/klauspost/compress/flate"
)

// A zip ends with a directory of its members. Package archive/zip loads all of
// that, so its memory grows with their number. zipMembers reads the directory an
// entry at a time. The records are those of PKWARE's APPNOTE, section 4.3.
type (
	zipEnd struct {
		Mark                           [4]byte
		Disk, DirectoryDisk            uint16
		EntriesOnDisk, Entries         uint16
		DirectorySize, DirectoryOffset uint32
		CommentSize                    uint16
	}
	zip64Locator struct {
		Mark      [4]byte
		Disk      uint32
		EndOffset uint64
		Disks     uint32
	}
	zip64End struct {
		Mark                           [4]byte
		_                              [20]byte
		EntriesOnDisk, Entries         uint64
		DirectorySize, DirectoryOffset uint64
	}
	zipEntry struct {
		Mark                             [4]byte
		_                                [4]byte
		Flags, Method                    uint16
		_                                [4]byte
		CRC, StoredSize, Size            uint32
		NameSize, ExtraSize, CommentSize uint16
		_                                [6]byte
		UnixMode                         uint16
		HeaderOffset                     uint32
	}
	zipMemberHeader struct {
		Mark                [4]byte
		_                   [22]byte
		NameSize, ExtraSize uint16
	}
)

const (
	zipStored, zipDeflated, zipBzip2 = 0, 8, 12 // methods
	zipEncrypted                     = 1        // a flag
	zip64Extra                       = 1        // the tag of the extra field with large sizes
	unixTypeBits, unixSymlink        = 0o170000, 0o120000
)

var (
	errZipDirectory = errors.New("its directory is not valid")
	errZipOverlap   = errors.New("its members claim more bytes than it has, so they overlap")
)

// zipMembers gives all members. Those whose headers lie outside a range of the stored
// bytes are elsewhere, so ranges that cover a zip read each member once.
type zipMembers struct {
	stored     io.ReaderAt
	size       int64
	start, end int64

	directory *bufio.Reader
	claimed   uint64 // stored bytes, by the entries so far

	data     *bufio.Reader
	inflater io.ReadCloser
}

func openZip(stored io.ReaderAt, size, start, end int64) (*zipMembers, error) {
	offset, length, err := findZipDirectory(stored, size)
	if err != nil {
		return nil, err
	}
	return &zipMembers{
		stored: stored, size: size, start: start, end: end,
		directory: bufio.NewReaderSize(io.NewSectionReader(stored, offset, length), maxRead),
		data:      bufio.NewReaderSize(nil, maxRead),
	}, nil
}

func findZipDirectory(stored io.ReaderAt, size int64) (offset, length int64, err error) {
	var end zipEnd
	tail := make([]byte, min(size, int64(binary.Size(end)+math.MaxUint16)))
	tailOffset := size - int64(len(tail))
	if _, err := stored.ReadAt(tail, tailOffset); err != nil {
		return 0, 0, err
	}
	at := bytes.LastIndex(tail, []byte("PK\x05\x06"))
	if at < 0 {
		return 0, 0, io.ErrUnexpectedEOF
	}
	directoryEnd := tailOffset + int64(at)
	if err := readStruct(stored, directoryEnd, &end); err != nil {
		return 0, 0, err
	}
	offset, length = int64(end.DirectoryOffset), int64(end.DirectorySize)

	var locator zip64Locator
	err = readStruct(stored, max(0, directoryEnd-int64(binary.Size(locator))), &locator)
	if err == nil && string(locator.Mark[:]) == "PK\x06\x07" {
		var end zip64End
		directoryEnd = int64(locator.EndOffset)
		if err := readStruct(stored, directoryEnd, &end); err != nil {
			return 0, 0, err
		}
		offset, length = int64(end.DirectoryOffset), int64(end.DirectorySize)
	}
	// This also refuses the last part of a zip in several parts, and joined zips.
	if offset < 0 || length < 0 || offset+length != directoryEnd {
		return 0, 0, errZipDirectory
	}
	return offset, length, nil
}

func readStruct(stored io.ReaderAt, offset int64, into any) error {
	if offset < 0 {
		return errZipDirectory
	}
	record := io.NewSectionReader(stored, offset, int64(binary.Size(into)))
	return unexpectedEnd(binary.Read(record, binary.LittleEndian, into))
}

func unexpectedEnd(err error) error {
	if isEnd(err) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (z *zipMembers) failure() error { return nil }

func (z *zipMembers) next() (member, error) {
	for {
		var entry zipEntry
		if err := binary.Read(z.directory, binary.LittleEndian, &entry); err != nil {
			return member{}, err
		}
		if string(entry.Mark[:]) != "PK\x01\x02" {
			return member{}, errZipDirectory
		}
		texts := make([]byte, int(entry.NameSize)+int(entry.ExtraSize)+int(entry.CommentSize))
		if _, err := io.ReadFull(z.directory, texts); err != nil {
			return member{}, unexpectedEnd(err)
		}
		name, extra := string(texts[:entry.NameSize]), texts[entry.NameSize:][:entry.ExtraSize]
		place := entry.place(extra)
		z.claimed += min(place.storedSize, uint64(z.size))
		switch {
		case place.header >= uint64(z.size), place.size > math.MaxInt64, place.size == 0 && entry.CRC != 0:
			return member{}, errZipDirectory
		case z.claimed > uint64(z.size):
			return member{}, errZipOverlap
		case strings.HasSuffix(name, "/"):
			continue
		}
		return member{
			name: name, size: int64(place.size), isLink: entry.UnixMode&unixTypeBits == unixSymlink,
			elsewhere: int64(place.header) < z.start || int64(place.header) >= z.end,
			open:      func() (io.Reader, error) { return z.openMember(entry, place) },
		}, nil
	}
}

// A zipPlace is where a member lies, and how large it is.
type zipPlace struct{ size, storedSize, header uint64 }

// place takes each number that is too large for the entry from its extra fields.
func (e *zipEntry) place(extra []byte) zipPlace {
	var large []byte
	for len(extra) >= 4 {
		tag, size := binary.LittleEndian.Uint16(extra), int(binary.LittleEndian.Uint16(extra[2:]))
		field := extra[4:min(4+size, len(extra))]
		if tag == zip64Extra {
			large = field
		}
		extra = extra[4+len(field):]
	}
	place := zipPlace{uint64(e.Size), uint64(e.StoredSize), uint64(e.HeaderOffset)}
	for _, number := range []*uint64{&place.size, &place.storedSize, &place.header} {
		if *number == math.MaxUint32 && len(large) >= 8 {
			*number, large = binary.LittleEndian.Uint64(large), large[8:]
		}
	}
	return place
}

func (z *zipMembers) openMember(entry zipEntry, place zipPlace) (io.Reader, error) {
	if entry.Flags&zipEncrypted != 0 {
		return nil, &formatError{errors.New("it is encrypted; unpack the archive with its password")}
	}
	var header zipMemberHeader
	if err := readStruct(z.stored, int64(place.header), &header); err != nil {
		return nil, err
	}
	if string(header.Mark[:]) != "PK\x03\x04" {
		return nil, errors.New("its header is not valid")
	}
	start := int64(place.header) + int64(binary.Size(header)) + int64(header.NameSize) + int64(header.ExtraSize)
	z.data.Reset(io.NewSectionReader(z.stored, start, int64(place.storedSize)))
	data, err := z.decompress(entry.Method)
	return &checkedMember{data: data, sum: crc32.NewIEEE(), wantSum: entry.CRC, left: int64(place.size)}, err
}

func (z *zipMembers) decompress(method uint16) (io.Reader, error) {
	switch {
	case method == zipStored:
		return z.data, nil
	case method == zipBzip2:
		return bzip2.NewReader(z.data), nil
	case method == zipDeflated && z.inflater == nil:
		z.inflater = flate.NewReader(z.data)
		return z.inflater, nil
	case method == zipDeflated:
		return z.inflater, z.inflater.(flate.Resetter).Reset(z.data, nil)
	}
	return nil, &formatError{fmt.Errorf("its compression method (%d) is not supported; "+
		"unpack the archive with 7z", method)}
}

// A checkedMember fails unless it has the size and checksum of its entry.
type checkedMember struct {
	data    io.Reader
	sum     hash.Hash32
	wantSum uint32
	left    int64
}

func (m *checkedMember) Read(p []byte) (int, error) {
	n, err := m.data.Read(p)
	m.sum.Write(p[:n])
	m.left -= int64(n)
	switch {
	case m.left < 0:
		return 0, errors.New("it is larger than its entry says")
	case isEnd(err) && (m.left > 0 || m.sum.Sum32() != m.wantSum):
		return 0, errors.New("its checksum is wrong")
	}
	return n, err
}
