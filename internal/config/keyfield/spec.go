// Package keyfield partitions and orders keys by some of their fields, as
// Hadoop's KeyFieldBasedPartitioner and KeyFieldBasedComparator do.
package keyfield

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Specs select parts of a key, most significant first.
type Specs []spec

// A spec is one -k option. Fields and characters count from 1.
type spec struct {
	firstField, firstChar int
	lastField             int  // 0 is the end of the key
	lastChar              int  // 0 is the end of lastField
	anyNotation           bool // read numbers through plainDecimal
	flags
}

type flags struct{ numeric, reverse bool }

func (f *flags) add(letters string) {
	f.numeric = f.numeric || strings.Contains(letters, "n")
	f.reverse = f.reverse || strings.Contains(letters, "r")
}

// specSyntax is compiled on first use, since every task pays for what a worker
// does as it starts.
var specSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(
		`^-k0*([1-9]\d{0,8})(?:\.0*([1-9]\d{0,8}))?([nr]*)(?:,(\d{1,9})(?:\.(\d{1,9}))?([nr]*))?$`)
})

// Parse reads options such as "-k1,1 -k2.3,2nr". A bare -n or -r applies to the
// specs that have no flags of their own, or with no spec to the whole key.
func Parse(options string) (Specs, error) {
	var specs Specs
	var global flags
	for words := strings.Fields(options); len(words) > 0; words = words[1:] {
		word := words[0]
		if word == "-k" && len(words) > 1 {
			word, words = word+words[1], words[1:]
		}
		if word != "-" && strings.TrimRight(word, "nr") == "-" {
			global.add(word)
			continue
		}
		parts := specSyntax().FindStringSubmatch(word)
		if parts == nil {
			return nil, fmt.Errorf("%q is not -n, -r or -kFIELD[.CHAR][n][r][,FIELD[.CHAR][n][r]], counting from 1",
				word)
		}
		s := spec{
			firstField: number(parts[1]),
			firstChar:  max(1, number(parts[2])),
			lastField:  number(parts[4]),
			lastChar:   number(parts[5]),
		}
		s.add(parts[3] + parts[6])
		specs = append(specs, s)
	}
	if specs == nil && global != (flags{}) {
		specs = FirstFields(0)
	}
	for i := range specs {
		if specs[i].flags == (flags{}) {
			specs[i].flags = global
		}
	}
	return specs, nil
}

// FirstFields returns the specs of -k1,n.
func FirstFields(n int) Specs {
	return Specs{{firstField: 1, firstChar: 1, lastField: n}}
}

// number reads digits that specSyntax matched; none are 0.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// cut returns the part of key that s selects, unless key ends before it. A
// character position may reach past its field into the next.
func (s spec) cut(key, separator []byte) (part []byte, ok bool) {
	start := fieldStart(key, separator, s.firstField) + s.firstChar - 1
	if start >= len(key) {
		return nil, false
	}
	end := len(key)
	if s.lastField > 0 {
		last := fieldStart(key, separator, s.lastField)
		if s.lastChar > 0 {
			end = min(end, last+s.lastChar)
		} else if length := bytes.Index(key[last:], separator); length >= 0 {
			end = last + length
		}
	}
	return key[start:max(start, end)], true
}

// fieldStart returns where a field begins, or len(key) if key lacks it.
func fieldStart(key, separator []byte, field int) int {
	start := 0
	for range field - 1 {
		length := bytes.Index(key[start:], separator)
		if length < 0 {
			return len(key)
		}
		start += length + len(separator)
	}
	return start
}
