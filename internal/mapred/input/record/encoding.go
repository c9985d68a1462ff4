package record

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

const utf8Mark, replacement = "\ufeff", "\ufffd"

var (
	utf32LE = utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	utf32BE = utf32.UTF32(utf32.BigEndian, utf32.UseBOM)
)

// byMark is searched in order.
var byMark = []struct {
	mark     string
	encoding encoding.Encoding
}{
	{utf8Mark, unicode.UTF8},
	{"\xff\xfe\x00\x00", utf32LE},
	{"\x00\x00\xfe\xff", utf32BE},
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)},
}

// otherEncodings are the names that browsers lack, or take for another encoding.
var otherEncodings = map[string]encoding.Encoding{
	"utf-32": utf32LE, "utf-32le": utf32LE, "utf-32be": utf32BE,
	"iso-8859-1": charmap.ISO8859_1, "latin1": charmap.ISO8859_1, "latin-1": charmap.ISO8859_1,
	"cp437": charmap.CodePage437, "cp850": charmap.CodePage850, "cp037": charmap.CodePage037,
}

// EncodingNamed returns nil for an empty name.
func EncodingNamed(name string) (encoding.Encoding, error) {
	name = strings.ToLower(name)
	if other, ok := otherEncodings[name]; ok || name == "" {
		return other, nil
	}
	if name == "ascii" || name == "us-ascii" { // Browsers take it for windows-1252.
		return ianaindex.IANA.Encoding("us-ascii")
	}
	named, err := htmlindex.Get(name)
	// Browsers turn a whole file of some old encodings into one U+FFFD.
	if err != nil || named == encoding.Replacement {
		return nil, fmt.Errorf("%q is not an encoding that mrmini knows; "+
			"give a name such as windows-1252, latin1, shift_jis, gbk or utf-16le", name)
	}
	return named, nil
}

// markedEncoding returns the encoding that a byte-order mark names, or nil.
func markedEncoding(head []byte) encoding.Encoding {
	for _, marked := range byMark {
		if bytes.HasPrefix(head, []byte(marked.mark)) {
			return marked.encoding
		}
	}
	return nil
}

// toUTF8 converts content from the encoding that its byte-order mark names, or else from
// the stated one, if any. What is not of that encoding comes out as invalid UTF-8.
func toUTF8(content Content, from encoding.Encoding) (_ io.Reader, converted bool) {
	if from = cmp.Or(markedEncoding(content.Head), from); from == nil || from == unicode.UTF8 {
		return content, false
	}
	// The first character may come with a mark. Both are empty if the encoding lacks it.
	once, _ := from.NewEncoder().String(replacement)
	twice, _ := from.NewEncoder().String(replacement + replacement)
	return transform.NewReader(content, strictDecoder{from.NewDecoder(), []byte(twice[len(once):])}), true
}

// A strictDecoder tells the U+FFFD that a decoder gives for bad bytes from those that
// the text really has, and spoils them.
type strictDecoder struct {
	transform.Transformer
	encodedReplacement []byte
}

func (d strictDecoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = d.Transformer.Transform(dst, src, atEOF)
	given := bytes.Count(dst[:nDst], []byte(replacement))
	if given > 0 && (len(d.encodedReplacement) == 0 || given > bytes.Count(src[:nSrc], d.encodedReplacement)) {
		dst[bytes.Index(dst, []byte(replacement))] = 0xff
	}
	return nDst, nSrc, err
}
