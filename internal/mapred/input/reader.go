// Package input finds a job's files, cuts them into splits, and reads their
// records.
//
// A record belongs to the range in which its first byte lies, so ranges that
// cover a file give each record once, wherever they are cut.
//
// Compressed and UTF-16 files are decoded, and never cut. Their one range covers
// the stored bytes, but a record's offset counts the decoded bytes before it.
package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/klauspost/compress/zstd"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/printable"
	"github.com/mrmini/mrmini/internal/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

var (
	// ErrChanged means that a file is not as it was when the job was planned.
	ErrChanged = errors.New("input changed after the job was submitted")
	// ErrBadData means that a file cannot be read, however often it is tried.
	ErrBadData = errors.New("bad input")
)

// A Reader gives the records of one range. They can be trusted only once Next
// has returned false and Err is nil.
type Reader struct {
	scan         scanner
	source       *source
	codec        *codec
	decompressor *decompressor
	decoded      bool
	ended        bool // Next has met the end, or an error
	closed       bool
	err          error
}

// Open starts to read a range.
func Open(ctx context.Context, fsys storage.FS, r *pb.FileRange, settings config.Settings) (*Reader, error) {
	if r.Offset < 0 || r.Length < 0 || r.Length > r.FileSize-r.Offset {
		return nil, fmt.Errorf("range %d+%d lies outside the %d bytes of %s", r.Offset, r.Length, r.FileSize, printable.Line(r.Path))
	}
	source, err := openSource(ctx, fsys, r)
	if err != nil {
		return nil, err
	}
	delimiter, limit := []byte(config.RecordDelimiter.Get(settings)), int(config.RecordLimit.Get(settings))
	reader := &Reader{
		scan:   newScanner(source, 0, r.Offset+r.Length, delimiter, limit),
		source: source,
		codec:  codecOf(string(r.Path)),
	}
	if err := reader.start(); err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	return reader, nil
}

// start sets up the decoders that the file needs, and finds the first record.
func (r *Reader) start() error {
	planned := r.source.planned
	if r.codec != nil && planned.FileSize > 0 {
		if err := r.decompress(); err != nil {
			return err
		}
	} else if planned.Offset > 0 {
		if err := r.source.seekBefore(planned.Offset, r.scan.delimiter); err != nil {
			return r.explain(err)
		}
		r.scan.base = r.source.offset
		r.scan.skipTo(planned.Offset)
		return nil
	}
	if hasUTF16BOM(r.scan.peek(utf16BOMSize)) {
		r.decoded, r.scan.end = true, math.MaxInt64
		r.scan.restartThrough(decodeUTF16)
	}
	if r.decoded && planned.Length < planned.FileSize {
		return fmt.Errorf("%s is compressed or in UTF-16, and can only be read whole", r.source.name())
	}
	return nil
}

func (r *Reader) decompress() (err error) {
	if r.codec.open == nil {
		return fmt.Errorf("%w: %s: %w", ErrBadData, r.source.name(), r.codec.unsupported())
	}
	r.decompressor = decompressors.Get().(*decompressor)
	r.decompressor.stored.Reset(r.source)
	r.decoded, r.scan.end = true, math.MaxInt64
	if r.scan.src, err = r.codec.open(r.decompressor); err != nil {
		return r.explain(err)
	}
	return nil
}

// Next moves to the next record, and reports whether there is one.
func (r *Reader) Next() bool { return r.scan.nextPlain() || r.next() }

func (r *Reader) next() bool {
	if r.ended || r.closed {
		return false
	}
	if r.scan.next() {
		return true
	}
	r.ended = true
	if r.scan.err != nil {
		r.err = r.explain(r.scan.err)
	} else {
		r.err = r.source.checkUnchanged()
	}
	return false
}

// Record returns the current record without its terminator. It is valid until
// the next call of Next or Close. The Slack bytes behind it may be read, but
// they hold later records: never append to it.
func (r *Reader) Record() []byte { return r.scan.buf[r.scan.from:r.scan.to] }

// Offset returns where the current record starts in its file.
func (r *Reader) Offset() int64 { return r.scan.base + int64(r.scan.start) }

// Consumed returns how many of the range's stored bytes have been used.
func (r *Reader) Consumed() int64 {
	planned := r.source.planned
	switch {
	case r.ended && r.err == nil:
		return planned.Length
	case r.decoded:
		return r.storedOffset()
	}
	return min(max(0, r.scan.position()-planned.Offset), planned.Length)
}

func (r *Reader) storedOffset() int64 {
	if r.decompressor != nil {
		return r.source.offset - int64(r.decompressor.stored.Buffered())
	}
	return r.source.offset
}

// Err returns the error that made Next return false, if any.
func (r *Reader) Err() error { return r.err }

// explain names the cause and place of an error. What looks like bad data may
// be a failure of storage, or a file that is being rewritten.
func (r *Reader) explain(err error) error {
	if r.source.err != nil {
		return r.source.failure()
	}
	if err := r.source.checkUnchanged(); err != nil {
		return err
	}
	name, stored := r.source.name(), r.storedOffset()
	switch {
	case errors.Is(err, errTooLong):
		return fmt.Errorf("%w: %s: the record at offset %d is longer than %d bytes; raise %s, or check the record delimiter",
			ErrBadData, name, r.scan.position(), r.scan.limit, config.RecordLimit.Name)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("%w: %s: the zstd frame at offset %d is damaged or needs a window over %s; compress it again without --long",
			ErrBadData, name, stored, config.FormatSize(maxZstdWindow))
	case r.codec == nil:
		return fmt.Errorf("%w: %s at offset %d: %w", ErrBadData, name, stored, err)
	}
	fault, next := "damaged", "get a good copy of the file"
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		fault = "truncated"
	}
	if r.scan.base == 0 && len(r.scan.buf) == 0 {
		next += " or, if it is not compressed, take the extension off its name"
	}
	return fmt.Errorf("%w: %s: its %s data is %s at offset %d (%w); %s", ErrBadData, name, r.codec.name, fault, stored, err, next)
}

// Close releases the file. After the first call it does nothing.
func (r *Reader) Close() error {
	if r.closed {
		return nil
	}
	r.closed = true
	r.scan.release()
	if r.decompressor != nil {
		decompressors.Put(r.decompressor)
		r.decompressor = nil
	}
	return r.source.file.Close()
}

// LineNumber returns the number, from 1, of the record at an offset of the
// range's file. It reads the file up to there.
func LineNumber(ctx context.Context, fsys storage.FS, r *pb.FileRange, offset int64, settings config.Settings) (int64, error) {
	whole := &pb.FileRange{Path: r.Path, Length: r.FileSize, FileSize: r.FileSize, FileModifiedNs: r.FileModifiedNs}
	reader, err := Open(ctx, fsys, whole, settings)
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	line := int64(1)
	for reader.Next() && reader.scan.position() <= offset {
		line++
	}
	return line, reader.Err()
}
