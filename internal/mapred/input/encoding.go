package input

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/mrmini/mrmini/internal/config"
)

var (
	utf32LE = utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	utf32BE = utf32.UTF32(utf32.BigEndian, utf32.UseBOM)
	utf16   = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
)

// otherEncodings are the names that browsers lack, or take for another encoding.
var otherEncodings = map[string]encoding.Encoding{
	"utf-32": utf32LE, "utf-32le": utf32LE, "utf-32be": utf32BE,
	"iso-8859-1": charmap.ISO8859_1, "latin1": charmap.ISO8859_1, "latin-1": charmap.ISO8859_1,
	"cp437": charmap.CodePage437, "cp850": charmap.CodePage850, "cp037": charmap.CodePage037,
}

// statedEncoding returns the encoding that --encoding names, or nil.
func statedEncoding(settings config.Settings) (encoding.Encoding, error) {
	name := strings.ToLower(config.Encoding.Get(settings))
	if other, ok := otherEncodings[name]; ok || name == "" {
		return other, nil
	}
	stated, err := htmlindex.Get(name)
	// Browsers turn a whole file of some old encodings into one U+FFFD.
	if err != nil || stated == encoding.Replacement {
		return nil, fmt.Errorf("%q is not an encoding that mrmini knows; "+
			"give a name such as windows-1252, latin1, shift_jis, gbk or utf-16le", name)
	}
	return stated, nil
}

// encodingOf returns the encoding of the text that starts with head, or nil if
// its bytes are to pass as they are. A byte-order mark beats what the user stated.
func encodingOf(head []byte, stated encoding.Encoding) encoding.Encoding {
	switch text := string(head[:min(len(head), 4)]); {
	case text == "\xff\xfe\x00\x00":
		return utf32LE
	case text == "\x00\x00\xfe\xff":
		return utf32BE
	case strings.HasPrefix(text, "\xff\xfe"), strings.HasPrefix(text, "\xfe\xff"):
		return utf16
	case bytes.HasPrefix(head, utf8BOM):
		return nil
	}
	return stated
}

// toUTF8 converts text, and warns if some of it is not of its encoding.
func toUTF8(text io.Reader, from encoding.Encoding, warn warnFunc) io.Reader {
	return &convertedText{converted: from.NewDecoder().Reader(text), warn: warn}
}

type convertedText struct {
	converted io.Reader
	warn      warnFunc
	warned    bool
}

func (t *convertedText) Read(p []byte) (int, error) {
	n, err := t.converted.Read(p)
	if !t.warned && bytes.Contains(p[:n], []byte(string(utf8.RuneError))) {
		t.warned = true
		t.warn("encoding", "has bytes that are not of its encoding, which are read as U+FFFD; check --encoding")
	}
	return n, err
}
