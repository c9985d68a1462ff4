// Package glob matches file names against patterns, in doublestar's syntax:
// *, ?, [a-z], [!a], [^a], {a,b}, ** for any number of levels, and \ to escape.
//
// It adds one thing to that library. A file name is bytes, while doublestar
// takes all bytes that are not UTF-8 for the same character, so that "caf\xe9*"
// would match "caf\xe8". Here it does not.
package glob

import (
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

const special = `*?[{\`

// HasSyntax reports whether text has a character that is special in a pattern.
func HasSyntax(text string) bool { return strings.ContainsAny(text, special) }

// Valid reports whether a pattern is well formed.
func Valid(pattern string) bool { return doublestar.ValidatePattern(pattern) }

// Match reports whether a name matches a Valid pattern.
func Match(pattern, name string) bool {
	return doublestar.MatchUnvalidated(distinguishBytes(pattern), distinguishBytes(name))
}

// distinguishBytes replaces each byte that is not UTF-8 with a character of its
// own, from a private-use plane.
func distinguishBytes(text string) string {
	const privateUse = 0x10FE00
	if utf8.ValidString(text) {
		return text
	}
	var replaced strings.Builder
	for text != "" {
		char, size := utf8.DecodeRuneInString(text)
		if char == utf8.RuneError && size == 1 {
			char = privateUse + rune(text[0])
		}
		replaced.WriteRune(char)
		text = text[size:]
	}
	return replaced.String()
}
