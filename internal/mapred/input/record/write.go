package record

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/mrmini/mrmini/internal/mapred/unpack"
)

// Preamble returns what a file must hold before a record, for these options to read it
// in its format and layout again.
func (o *Options) Preamble(format string, layout Layout, data []byte) []byte {
	preamble := bytes.Repeat(o.appendLine(nil, nil), o.SkipLines)
	if d := layout.Dialect; d != nil && d.Quoted {
		isUsual := format == CSV && string(d.Delimiter) == cmp.Or(string(o.Dialect.Delimiter), ",")
		if !isUsual || layout.Header == nil && delimiterNamedBy(data) != nil {
			preamble = o.appendLine(preamble, append([]byte("sep="), d.Delimiter...))
		}
	}
	if layout.Header != nil {
		preamble = o.appendLine(preamble, layout.Header)
	}
	// Records have been converted, and the mark of UTF-8 overrides the job's encoding. It also
	// keeps a record's first bytes from being taken for another mark.
	head := slices.Concat(preamble, data[:min(len(data), unpack.HeadSize)])
	if o.Encoding != nil || markedEncoding(head) != nil || unpack.Detect(head, "") != nil {
		return append([]byte(utf8Mark), preamble...)
	}
	return preamble
}

// Append appends a record to a text, from which these options read it back.
func (o *Options) Append(text, data []byte) []byte {
	if o.GroupSize <= 1 {
		return o.appendLine(text, data)
	}
	for line := range bytes.SplitSeq(data, []byte("\n")) {
		text = o.appendLine(text, line)
	}
	return text
}

func (o *Options) appendLine(text, line []byte) []byte {
	end := cmp.Or(string(o.Terminator), "\n")
	if len(o.Terminator) == 0 && bytes.HasSuffix(line, []byte("\r")) {
		end = "\r\n"
	}
	text = append(append(text, line...), end...)
	// A file's last record may end in the first part of a terminator, such as "\n\n". The
	// rest of it must not become a record.
	from := len(text) - len(end) - min(len(line), len(end)-1)
	return text[:from+bytes.Index(text[from:], []byte(end))+len(end)]
}
