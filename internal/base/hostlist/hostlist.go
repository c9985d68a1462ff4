// Package hostlist reads a file of host names.
package hostlist

import (
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the names in a file. Line ends, spaces and commas part them, and # starts a comment.
func Read(path string) (names []string, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	for line := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == '\n' || r == '\r' }) {
		line, _, _ = strings.Cut(line, "#")
		names = append(names, strings.Fields(strings.ReplaceAll(line, ",", " "))...)
	}
	return names, err
}
