// Package runfile writes, checks and merges files of sorted records: a map's
// output, and spills on either side of the shuffle.
//
// Integers are little-endian, and every checksum is a CRC-32C.
//
//	file    = segment... entry... trailer       one of each per partition
//	segment = frame...
//	frame   = length:4 checksum:4 (record... | packed)
//	packed  = ff ff ff ff 7f, then record... as an S2 block
//	record  = keyLength:uvarint valueLength:uvarint key value
//	entry   = offset:8 length:8 records:8 lastFrameChecksum:4 checksum:4
//	trailer = "mrun" format:4 partitions:4 digest:8 fileSize:8 checksum:4
//
// A frame's checksum continues that of the frame before it, and the first
// continues the partition's number. An entry's checksum also covers the file's
// digest and the partition. So frames that are intact but in the wrong order,
// partition or file do not pass.
//
// A frame holds at most frameSize bytes of records, or else one large record.
// Only the first kind is packed. A frame's length and checksum are those of its
// stored bytes.
package runfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

const (
	magic  = "mrun"
	format = 2 // Format 1 is the same, with no packed frame.

	frameSize       = 64 << 10
	frameHeaderSize = 8
	entrySize       = 32
	trailerSize     = 32
)

// ErrCorrupt marks data that is not as it was written.
var ErrCorrupt = errors.New("corrupt data")

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}

var le = binary.LittleEndian

// checksum continues sum over data. The library builds its table once, on
// first use, which spares the processes that have no need of it.
func checksum(sum uint32, data []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), data)
}

func entryChecksum(digest uint64, partition int, entry []byte) uint32 {
	return checksum(checksum(uint32(partition), le.AppendUint64(nil, digest)), entry[:entrySize-4])
}

// MaxRecordOverhead is the most that AppendRecord adds to a key and a value.
const MaxRecordOverhead = 2 * binary.MaxVarintLen32

// AppendRecord appends a record as it is stored.
func AppendRecord(dst, key, value []byte) []byte {
	dst = append(appendLengths(dst, len(key), len(value)), key...)
	if len(value) == 0 {
		return dst
	}
	return append(dst, value...)
}

func appendLengths(dst []byte, key, value int) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(key)), uint64(value))
}

// CutRecord takes apart the record at the start of data. Its size is 0 if no
// whole record is there.
func CutRecord(data []byte) (key, value []byte, size int) {
	var keyStart, keyEnd, end int
	if len(data) >= 2 && data[0]|data[1] < 0x80 {
		keyStart, keyEnd = 2, 2+int(data[0])
		end = keyEnd + int(data[1])
	} else {
		keyStart, keyEnd, end = recordBounds(data)
	}
	if end > len(data) {
		return nil, nil, 0
	}
	return data[keyStart:keyEnd:keyEnd], data[keyEnd:end:end], end
}

// recordBounds reads the lengths at the start of data. It returns zeros if
// they are malformed.
func recordBounds(data []byte) (keyStart, keyEnd, end int) {
	key, n := binary.Uvarint(data)
	if n <= 0 {
		return 0, 0, 0
	}
	value, m := binary.Uvarint(data[n:])
	if m <= 0 || (key|value)>>32 != 0 {
		return 0, 0, 0
	}
	return n + m, n + m + int(key), n + m + int(key+value)
}
