package e2e

import (
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
)

// The sources of Go's codecs are files that nobody made for us: text, binary and compressed.
func TestSlowWordCountOfTheGoSources(t *testing.T) {
	t.Parallel()
	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	check(t, err)
	sources, err := filepath.EvalSymlinks(filepath.Join(strings.TrimSpace(string(goRoot)), "src", "compress"))
	check(t, err)
	s := newSandbox(t)
	s.run("run", "wordcount", "--recursive", "--input", sources, "--output", "out", "--reducers", "1")

	counts := map[string]int{}
	check(t, filepath.WalkDir(sources, func(path string, entry fs.DirEntry, err error) error {
		hidden := err == nil && strings.ContainsAny(entry.Name()[:1], "._")
		if hidden && entry.IsDir() {
			return filepath.SkipDir
		}
		if err != nil || hidden || entry.IsDir() {
			return err
		}
		text, err := decodedFile(path)
		for word := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == ' ' || '\t' <= r && r <= '\r' }) {
			counts[string(word)]++
		}
		return err
	}))
	var want strings.Builder
	for _, word := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&want, "%s\t%d\n", word, counts[word])
	}
	checkText(t, "the word count", s.output("out"), want.String())
}

// decodedFile returns a file's content without compression or byte order mark.
func decodedFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var content io.Reader = file
	switch filepath.Ext(path) {
	case ".gz":
		content, err = gzip.NewReader(file)
	case ".bz2":
		content = bzip2.NewReader(file)
	case ".zst":
		content, err = zstd.NewReader(file, zstd.WithDecoderConcurrency(1))
	}
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(content)
	if err == nil && (bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff"))) {
		return unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM).NewDecoder().Bytes(text)
	}
	return bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")), err
}
