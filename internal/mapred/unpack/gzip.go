package unpack

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// BGZF is gzip whose members have their size in an extra field. It ends in an empty
// member, since a file that was cut between two would otherwise look whole.
const (
	bgzfField    = "BC\x02\x00"
	bgzfEndField = bgzfField + "\x1b\x00"
)

var errNoBGZFEnd = fmt.Errorf("%w: BGZF's end block is missing", io.ErrUnexpectedEOF)

// A gzipMember is read by package flate, since only that can stop and start between blocks.
// Package gzip reads its header.
type gzipMember struct {
	header   gzip.Reader
	inflater io.Reader
	checksum uint32
	size     int64
}

func (m *gzipMember) Read(p []byte) (int, error) {
	n, err := m.inflater.Read(p)
	m.checksum, m.size = crc32.Update(m.checksum, crc32.IEEETable, p[:n]), m.size+int64(n)
	return n, err
}

func (m *gzipMember) hasField(field string) bool {
	return bytes.HasPrefix(m.header.Extra, []byte(field))
}

func (d *decoder) openGzip() (io.Reader, error) {
	m := &d.gzip
	members := &joinedStreams{m, d.endGzipMember}
	if d.from == nil {
		return members, d.startGzipMember()
	}
	m.header.Extra, m.checksum, m.size = nil, d.from.Checksum, d.from.StreamSize
	m.inflater = flate.NewReaderOpts(d.stored, flate.WithResumeFrom(flate.InflateCheckpoint{
		BitOffset: uint8(d.from.StoredBit % 8), Window: d.from.Window, Final: d.from.EndsStream,
	}))
	return members, nil
}

func (d *decoder) startGzipMember() error {
	m := &d.gzip
	if err := m.header.Reset(d.stored); err != nil {
		return err
	}
	m.checksum, m.size = 0, 0
	if err := m.inflater.(flate.Resetter).Reset(d.stored, nil); err != nil || d.checkpoints == nil {
		return err
	}
	start := d.storedOffset()
	setOption(m.inflater, flate.WithEobCallback(func(end flate.InflateCheckpoint) {
		ungiven := end.Window[int64(len(end.Window))-(end.UncompressedOffset-m.size):]
		if unpacked := d.unpacked + int64(len(ungiven)); d.checkpoints.wants(unpacked) {
			d.checkpoints.add(&pb.Checkpoint{
				StoredBit: 8*(start+end.CompressedOffset) + int64(end.BitOffset), UnpackedOffset: unpacked,
				Window: bytes.Clone(end.Window), EndsStream: end.Final,
				Checksum: crc32.Update(m.checksum, crc32.IEEETable, ungiven), StreamSize: end.UncompressedOffset,
			})
		}
	}))
	return nil
}

// setOption gives a reader of package flate an option, which Reset has dropped. To make a new
// reader instead costs far more than to read a small member.
func setOption[T any](inflater io.Reader, option func(T)) { option(inflater.(T)) }

// endGzipMember checks a member's trailer, and starts any that follows.
func (d *decoder) endGzipMember() error {
	m := &d.gzip
	var trailer struct{ Checksum, Size uint32 }
	if err := binary.Read(d.stored, binary.LittleEndian, &trailer); err != nil {
		return unexpectedEnd(err)
	}
	if trailer.Checksum != m.checksum || trailer.Size != uint32(m.size) {
		return gzip.ErrChecksum
	}
	needsEnd := m.hasField(bgzfField) && !m.hasField(bgzfEndField)
	err := d.startIfMore(d.startGzipMember)
	if needsEnd && (IsEnd(err) || err == nil && !m.hasField(bgzfField)) {
		return errNoBGZFEnd
	}
	return err
}
