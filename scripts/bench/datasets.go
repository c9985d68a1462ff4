package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const vocabularySize = 1_000_000

func appendLetters(dst []byte, r *rand.Rand, first byte, n int) []byte {
	for range n {
		dst = append(dst, first+byte(r.IntN(26)))
	}
	return dst
}

// zipfLines gives lines of 8 to 16 words, Zipf-distributed over a vocabulary.
func zipfLines(r *rand.Rand, length func(rank int) int) nextLine {
	words, seen := make([]string, 0, vocabularySize), make(map[string]bool, vocabularySize)
	for len(words) < vocabularySize {
		if word := string(appendLetters(nil, r, 'a', length(len(words)))); !seen[word] {
			words, seen[word] = append(words, word), true
		}
	}
	zipf := rand.NewZipf(r, 1.1, 1, vocabularySize-1)
	return wordLines(r, func(dst []byte) []byte { return append(dst, words[zipf.Uint64()]...) })
}

func wordLines(r *rand.Rand, appendWord func([]byte) []byte) nextLine {
	return func(line []byte) []byte {
		for range 8 + r.IntN(9) {
			line = append(appendWord(line), ' ')
		}
		return line[:len(line)-1]
	}
}

// In zipfText, words grow with their rank, from 2 or 3 letters to between 7 and 10.
var zipfText = dataset{"text", func(r *rand.Rand) (nextLine, error) {
	return zipfLines(r, func(rank int) int {
		digits := len(strconv.Itoa(rank))
		return 1 + digits + r.IntN(2+digits/3)
	}), nil
}}

var longWords = dataset{"long-words", func(r *rand.Rand) (nextLine, error) {
	return zipfLines(r, func(int) int { return 20 + r.IntN(81) }), nil
}}

// distinctWords are a counter times an odd number, which repeats no 48-bit value.
var distinctWords = dataset{"distinct-words", func(r *rand.Rand) (nextLine, error) {
	var n uint64
	return wordLines(r, func(dst []byte) []byte {
		n++
		return strconv.AppendUint(dst, n*0x9e3779b97f4a7c15%(1<<48), 16)
	}), nil
}}

// teraRecords are lines of 100 bytes: a key of 10, a tab, a row number and filler.
var teraRecords = dataset{"tera", func(r *rand.Rand) (nextLine, error) {
	row := -1
	return func(line []byte) []byte {
		for range 10 {
			line = append(line, '!'+byte(r.IntN('~'-'!'+1)))
		}
		row++
		return appendLetters(fmt.Appendf(line, "\t%012d", row), r, 'A', 76)
	}, nil
}}

var prefixedLines = dataset{"prefixed", func(r *rand.Rand) (nextLine, error) {
	prefix := appendLetters(nil, r, 'a', 64)
	return func(line []byte) []byte { return appendLetters(append(line, prefix...), r, 'a', 1+r.IntN(80)) }, nil
}}

var sortedLines = dataset{"sorted", func(r *rand.Rand) (nextLine, error) {
	row := 0
	return func(line []byte) []byte {
		row++
		return appendLetters(fmt.Appendf(line, "%012d ", row), r, 'a', 86)
	}, nil
}}

var duplicateLines = dataset{"duplicates", func(r *rand.Rand) (nextLine, error) {
	var lines [1000][]byte
	for i := range lines {
		lines[i] = appendLetters(nil, r, 'a', 99)
	}
	return func(line []byte) []byte { return append(line, lines[r.IntN(len(lines))]...) }, nil
}}

// goSources repeats the lines of Go's own sources, but for the few that a peer
// would refuse or split in another way.
var goSources = dataset{"go-sources", func(*rand.Rand) (nextLine, error) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("go env GOROOT: %w", err)
	}
	var lines [][]byte
	sources := strings.TrimSpace(string(root)) + "/src/"
	err = filepath.WalkDir(sources, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(path) != ".go" {
			return err
		}
		source, err := os.ReadFile(path)
		lines = append(lines, slices.DeleteFunc(bytes.Split(source, []byte("\n")), troublesPeers)...)
		return err
	})
	if err == nil && len(lines) == 0 {
		err = errors.New("this Go installation has no sources")
	}
	i := -1
	return func(line []byte) []byte {
		i++
		return append(line, lines[i%len(lines)]...)
	}, err
}}

func troublesPeers(line []byte) bool {
	unusual := func(r rune) bool { return r < ' ' && r != '\t' || r == '\uFEFF' }
	return len(line) > 64<<10 || !utf8.Valid(line) || bytes.ContainsFunc(line, unusual)
}
