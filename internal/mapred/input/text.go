package input

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/unpack"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// startText reads r.content up to its first record.
func (r *Reader) startText() error {
	var src io.Reader = r.content
	encoding := encodingOf(r.content.Head, r.input.Encoding)
	if encoding != nil {
		src = toUTF8(src, encoding, r.warn)
	}
	r.storedAsIs = encoding == nil && !r.content.Compressed && r.archive == nil

	endsInNUL := bytes.IndexByte(r.input.RecordDelimiter, 0) >= 0
	if encoding == nil && !endsInNUL && bytes.IndexByte(r.content.Head, 0) >= 0 {
		r.warn("binary", "has NUL bytes at its start, and is read as lines all the same; "+
			"for UTF-16 or UTF-32 give --encoding, and for binary data --format file")
	}
	if named := unpack.Named(r.file.Name); named != nil && !r.content.Compressed {
		r.warn("misnamed", fmt.Sprintf("has the name of %s data, but holds text and is read as that; "+
			"check that it is the file you meant, and rename it", named.Name))
	}
	return r.readPreamble(src)
}

// readPreamble takes the title lines and the header from a file's start.
func (r *Reader) readPreamble(src io.Reader) (err error) {
	r.format, r.lines = r.input.newFormat(r.warn), r.input.newScanner(src, 0)
	for range r.input.SkipLines {
		if err := r.lines.next(); unpack.IsEnd(err) {
			break
		} else if err != nil {
			return err
		}
	}
	r.file.Header, err = r.format.readHeader(r.lines)
	return err
}

// startInMiddle finds the header, and the first record of a range that does not
// begin its file. Only a file of plain text has such ranges.
func (r *Reader) startInMiddle(planned *pb.FileRange) error {
	r.storedAsIs = true
	end := planned.Offset + planned.Length
	if err := r.readPreamble(r.source.from(0)); err != nil {
		return err
	}
	if r.lines.position() >= planned.Offset {
		r.lines.stopAt(end)
		return nil
	}
	place, err := r.source.placeBefore(planned.Offset, r.input.RecordDelimiter)
	if err != nil {
		return err
	}
	r.lines.release()
	r.lines = r.input.newScanner(r.source.from(place), place)
	r.lines.stopAt(end)
	r.lines.linesBefore = cmp.Or(planned.LinesBefore, unknownLines)
	return r.lines.skipTo(planned.Offset)
}

func (r *Reader) warnOfLineEnds() {
	if r.lines != nil && r.lines.hasMixedLineEnds() {
		r.warn("lone-cr", "has lines that end in LF, and also a lone CR, which is read as a line end; "+
			"if it is part of a line, give -D "+config.RecordDelimiter.Name+`=$'\n' (or $'\r\n' for CRLF)`)
	}
}

// LineNumbers returns the numbers, from 1, of the lines that start at some
// ascending offsets. It serves records that lack theirs, and reads the range's
// file up to the last of them.
func (in *Input) LineNumbers(ctx context.Context, r *pb.FileRange, offsets []int64) (numbers []int64, err error) {
	source, err := openSource(ctx, in.fsys, r)
	if err != nil {
		return nil, err
	}
	defer source.file.Close()
	lines := in.newScanner(source.from(0), 0)
	defer lines.release()
	for _, offset := range offsets {
		for lines.position() <= offset {
			if err := lines.next(); err != nil {
				return nil, fmt.Errorf("count the lines of %s: %w", printable.Line(r.Path), err)
			}
		}
		numbers = append(numbers, lines.lines)
	}
	return numbers, nil
}
