package input

import (
	"compress/gzip"
	"encoding/binary"
	"encoding/hex"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// randomLines gives text that shrinks by only a half.
func randomLines(seed byte, size int) string {
	random := rand.NewChaCha8([32]byte{seed})
	var text []byte
	for line := make([]byte, 500); len(text) < size; text = append(text, '\n') {
		_, _ = random.Read(line) // it does not fail
		text = hex.AppendEncode(text, line)
	}
	return string(text)
}

func gzipAt(level int) func(string) string {
	return func(text string) string {
		return compress(text, func(w io.Writer) *gzip.Writer {
			compressor, _ := gzip.NewWriterLevel(w, level) // only a bad level fails
			return compressor
		})
	}
}

func zstdFrame(text string) string {
	return compress(text, func(w io.Writer) *zstd.Encoder {
		encoder, _ := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest)) // only a bad option fails
		return encoder
	})
}

func TestManyFrames(t *testing.T) {
	text := randomLines(1, 3*minFrameGuess)
	for name, frameOf := range map[string]func(string) string{"f.gz": gzipAt(gzip.HuffmanOnly), "f.zst": zstdFrame} {
		frame, small := frameOf(text), frameOf(twoLines)
		three := strings.Repeat(frame, 3)

		c, err := openContent(strings.NewReader(three), name)
		must(t, err)
		got, err := io.ReadAll(c)
		if guessed := c.decompressors[0].window.start; err != nil || string(got) != strings.Repeat(text, 3) ||
			guessed != int64(2*len(frame)) {
			t.Errorf("%s: got %d bytes and %v, with %d stored bytes guessed", name, len(got), err, guessed)
		}
		c.close()

		large := strings.Repeat("a", maxKeptFrames+1)
		all, err := unpacked(frame+small+frameOf(large)+frame+small, name)
		if err != nil || all != text+twoLines+large+text+twoLines {
			t.Errorf("%s with a large frame: got %d bytes and %v", name, len(all), err)
		}

		damaged := []byte(three)
		damaged[len(frame)+len(frame)/2] ^= 1
		for fault, stored := range map[string]string{
			"damage":          string(damaged),
			"a stray byte":    frame + frame + frame[:1] + frame,
			"zeros":           frame + frame + "\x00\x00\x00\x00" + frame,
			"a cut in a head": frame + frame + small[:5] + frame,
			"a cut at an end": frame + frame[:len(frame)-1] + frame,
			"a cut file":      three[:len(three)-1],
		} {
			if _, err := unpacked(stored, name); err == nil {
				t.Errorf("%s: %s gave no error", name, fault)
			}
		}
	}
}

// A whole frame lies inside another, where it must not be decoded.
func TestFalseMarkOfAFrame(t *testing.T) {
	text := randomLines(2, 3*minFrameGuess)
	inner := text + members[".gz"] + text
	frame := gzipAt(gzip.HuffmanOnly)(text)
	got, err := unpacked(frame+gzipAt(gzip.NoCompression)(inner)+frame+"\x00\x00", "f.gz")
	if err != nil || got != text+inner+text {
		t.Errorf("gzip: got %d bytes and %v", len(got), err)
	}

	inner = text + members[".zst"]
	skippable := string(binary.LittleEndian.AppendUint32([]byte("\x50\x2a\x4d\x18"), uint32(len(inner)))) + inner
	frame = zstdFrame(text)
	got, err = unpacked(frame+skippable+frame, "f.zst")
	if err != nil || got != text+text {
		t.Errorf("zstd: got %d bytes and %v", len(got), err)
	}
}

func TestWindowIsBounded(t *testing.T) {
	stored := strings.NewReader(gzipAt(gzip.NoCompression)(strings.Repeat("line\n", maxLookAhead)))
	c, err := openContent(stored, "f.gz")
	must(t, err)
	defer c.close()
	if read := stored.Size() - int64(stored.Len()); read > maxLookAhead+4*storedBufferSize {
		t.Errorf("%d bytes were read for the file's start", read)
	}
}
