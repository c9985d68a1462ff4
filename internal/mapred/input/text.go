package input

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// text is one file's content on its way through a scanner and a Format.
type text struct {
	format   Format
	lines    *scanner
	settings config.Settings
	warn     warnFunc
	decoded  bool // the lines are not the stored bytes
}

func newText(format Format, settings config.Settings, warn warnFunc) *text {
	return &text{format: format, settings: settings, warn: warn}
}

// isStoredAsIs reports whether offsets in the text are offsets in the stored bytes.
func (t *text) isStoredAsIs() bool { return t.lines != nil && !t.decoded }

func (t *text) close() {
	if t.lines != nil {
		t.lines.release()
		t.lines = nil
	}
}

// scan takes the lines from src, which stands at an offset of the file.
func (t *text) scan(src io.Reader, offset int64) {
	t.close()
	delimiter, limit := config.RecordDelimiter.Get(t.settings), config.RecordLimit.Get(t.settings)
	t.lines = newScanner(src, offset, math.MaxInt64, []byte(delimiter), int(limit))
}

// start reads up to the file's first record, and returns its header.
func (t *text) start(c *content, name string) ([]byte, error) {
	stated, err := statedEncoding(t.settings)
	if err != nil {
		return nil, err
	}
	var src io.Reader = c
	encoding := encodingOf(c.head, stated)
	if encoding != nil {
		src = toUTF8(c, encoding, t.warn)
	}
	t.decoded = encoding != nil || c.codec != nil

	endsInNUL := strings.Contains(config.RecordDelimiter.Get(t.settings), "\x00")
	if encoding == nil && !endsInNUL && bytes.IndexByte(c.head, 0) >= 0 {
		t.warn("binary", "has NUL bytes at its start, and is read as lines all the same; "+
			"for UTF-16 or UTF-32 give --encoding, and for binary data --format file")
	}
	if named := containerNamed(name); named != nil && c.codec == nil {
		t.warn("misnamed", fmt.Sprintf("has the name of %s data, but holds text and is read as that; "+
			"check that it is the file you meant, and rename it", named.name))
	}
	t.scan(src, 0)
	return t.readPreamble()
}

// readPreamble takes the title lines and the header.
func (t *text) readPreamble() (header []byte, err error) {
	for range config.SkipLines.Get(t.settings) {
		if err := t.lines.next(); isEnd(err) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return t.format.readHeader(t.lines)
}

// startInMiddle finds the first record of a range that does not begin its file,
// and returns the file's header. Only a file of plain text has such ranges.
func (t *text) startInMiddle(source *source) (header []byte, err error) {
	planned := source.planned
	end := planned.Offset + planned.Length
	t.scan(source, 0)
	if header, err = t.readPreamble(); err != nil {
		return nil, err
	}
	if t.lines.position() >= planned.Offset {
		t.lines.stopAt(end)
		return header, nil
	}
	if err := source.seekBefore(planned.Offset, t.lines.delimiter); err != nil {
		return nil, err
	}
	t.scan(source, source.offset)
	t.lines.stopAt(end)
	t.lines.linesBefore = unknownLines
	if planned.LinesBefore > 0 {
		t.lines.linesBefore = planned.LinesBefore
	}
	return header, t.lines.skipTo(planned.Offset)
}

func (t *text) warnOfLineEnds() {
	if t.lines != nil && t.lines.hasMixedLineEnds() {
		t.warn("lone-cr", "has lines that end in LF, and also a lone CR, which is read as a line end; "+
			"if it is part of a line, give -D "+config.RecordDelimiter.Name+`=$'\n' (or $'\r\n' for CRLF)`)
	}
}

// LineNumbers returns the numbers, from 1, of the lines that start at some
// ascending offsets. It serves records that lack theirs, and reads the range's
// file up to the last of them.
func LineNumbers(ctx context.Context, fsys storage.FS, r *pb.FileRange, offsets []int64,
	settings config.Settings) ([]int64, error) {
	source, err := openSource(ctx, fsys, r)
	if err != nil {
		return nil, err
	}
	defer source.file.Close()
	text := newText(lineFormat{}, settings, nil)
	text.scan(source, 0)
	defer text.close()
	numbers := slices.Clone(offsets)
	for i, offset := range offsets {
		for text.lines.position() <= offset {
			if err := text.lines.next(); err != nil {
				return nil, fmt.Errorf("count the lines of %s: %w", source.name(), err)
			}
		}
		numbers[i] = text.lines.lines
	}
	return numbers, nil
}
