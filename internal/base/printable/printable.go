// Package printable makes users' bytes safe for a terminal and for protobuf
// strings: the result is valid UTF-8 with control characters spelled as in Go.
// Escaping twice gives the same text as escaping once.
package printable

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Line escapes text so that it takes one line.
func Line[T ~string | ~[]byte](text T) string { return escape(string(text), "") }

// Lines escapes text but keeps its newlines and tabs.
func Lines[T ~string | ~[]byte](text T) string { return escape(string(text), "\n\t") }

// Short is Line of about the first limit bytes of text, with "..." for the rest.
func Short[T ~string | ~[]byte](text T, limit int) string {
	if len(text) <= limit {
		return Line(text)
	}
	for end := limit; end > max(0, limit-utf8.UTFMax); end-- {
		if utf8.RuneStart(text[end]) {
			return Line(text[:end]) + "..."
		}
	}
	return Line(text[:limit]) + "..."
}

func escape(text, keep string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		invalid := r == utf8.RuneError && size == 1
		if !invalid && (strconv.IsGraphic(r) || strings.ContainsRune(keep, r)) {
			out.WriteString(text[:size])
		} else {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return out.String()
}
