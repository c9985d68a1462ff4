package unpack

import (
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	twoLines = "one\ntwo\n"
	// The bzip2 tool made these of twoLines, and of nothing.
	shortStream = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\xa7\x14\x2b\x77\x00\x00\x02\xc1\x80\x00\x10\x02" +
		"\x01\x84\x80\x20\x00\x21\x80\x0c\x02\x38\xf5\x1b\x8b\xb9\x22\x9c\x28\x48\x53\x8a\x15\xbb\x80"
	emptyStream = "BZh9\x17\x72\x45\x38\x50\x90\x00\x00\x00\x00"
)

// bzip2Files returns the files in testdata, which "bzip2 -1" made, and their texts.
func bzip2Files(t *testing.T) (stored, texts map[string]string) {
	var digits strings.Builder
	for i := range 10 {
		fmt.Fprintf(&digits, "line %d\n", i)
	}
	texts = map[string]string{
		"blocks":      strings.Repeat(digits.String(), 13_000),
		"false-marks": strings.Repeat(lineOfFalseMarks(), 20_000),
		"runs":        strings.Repeat(strings.Repeat("a", 9999)+"\n", 300),
	}
	stored = map[string]string{}
	for name := range texts {
		data, err := os.ReadFile("testdata/" + name + ".bz2")
		if err != nil {
			t.Fatal(err)
		}
		stored[name] = string(data)
	}
	return stored, texts
}

// lineOfFalseMarks uses the fact that a block has a bit for each byte value, which
// tells whether it occurs. With this line those bits spell both marks.
func lineOfFalseMarks() string {
	var line []byte
	for i, bit := range fmt.Sprintf("%048b%048b", bzip2BlockMark, bzip2EndMark) {
		if bit == '1' {
			line = append(line, byte(' '+i))
		}
	}
	return string(line) + "\n"
}

func unpacked(stored, name string) (string, error) {
	var text strings.Builder
	err := Copy(&text, strings.NewReader(stored), name)
	return text.String(), err
}

func checkBad(t *testing.T, err error, says string) {
	t.Helper()
	if _, bad := errors.AsType[*Error](err); !bad || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v, want an *Error with %q", err, says)
	}
}

func TestBzip2Blocks(t *testing.T) {
	stored, texts := bzip2Files(t)
	var allStored, allText string
	for name := range stored {
		allStored += stored[name] + emptyStream + shortStream
		allText += texts[name] + twoLines
	}
	if got, err := unpacked(allStored, "f"); err != nil || got != allText {
		t.Errorf("got %d bytes and %v, want %d", len(got), err, len(allText))
	}
}

func TestBzip2Padding(t *testing.T) {
	for _, zeros := range []int{1, maxPiece + 1} {
		padding := strings.Repeat("\x00", zeros)
		if got, err := unpacked(shortStream+padding, "f"); err != nil || got != twoLines {
			t.Errorf("with %d zeros: got %q, %v", zeros, got, err)
		}
		_, err := unpacked(shortStream+padding+shortStream, "f")
		checkBad(t, err, "damaged")
	}
	_, err := unpacked(strings.Repeat("\x00", 100), "f.bz2")
	checkBad(t, err, "damaged")
}

// checkAsInOrder lets the standard library, which reads in order, say what is sound.
func checkAsInOrder(t *testing.T, stored []byte) {
	t.Helper()
	want, wantErr := io.ReadAll(bzip2.NewReader(bytes.NewReader(stored)))
	got, err := unpacked(string(stored), "f.bz2")
	if wantErr != nil {
		checkBad(t, err, "offset")
	} else if err != nil || got != string(want) {
		t.Errorf("%q: got %d bytes and %v, want %d", stored, len(got), err, len(want))
	}
}

// Equal streams have equal checksums, so those alone would not tell that one is lost.
func TestBzip2EveryFlippedBit(t *testing.T) {
	sound := strings.ReplaceAll(shortStream+shortStream+emptyStream, "BZh9", "BZh1")
	for bit := range 8 * len(sound) {
		damaged := []byte(sound)
		damaged[bit/8] ^= 1 << (bit % 8)
		if got, err := unpacked(string(damaged), "f.bz2"); err != nil || got != twoLines+twoLines {
			checkBad(t, err, "offset")
		}
	}
}

func TestBzip2DamageInAnyBlock(t *testing.T) {
	stored, _ := bzip2Files(t)
	for _, name := range []string{"blocks", "false-marks"} {
		sound := stored[name]
		for i := len(sound) - 1; i > 10; i -= len(sound) / 3 {
			_, err := unpacked(sound[:i], "f.bz2")
			says := fmt.Sprintf("truncated at offset %d ", i)
			if name == "false-marks" { // A cut after a false mark looks like damage before a true one.
				says = "offset"
			}
			checkBad(t, err, says)

			damaged := []byte(sound)
			damaged[i] ^= 0x80 >> (i % 8)
			checkAsInOrder(t, damaged)
		}
	}
}

func TestBzip2BlockThatIsMissing(t *testing.T) {
	stored, _ := bzip2Files(t)
	var digits string
	for _, b := range []byte(stored["blocks"]) {
		digits += fmt.Sprintf("%08b", b)
	}
	blockMark, endMark := fmt.Sprintf("%048b", bzip2BlockMark), fmt.Sprintf("%048b", bzip2EndMark)
	last, end := strings.LastIndex(digits, blockMark), strings.LastIndex(digits, endMark)
	for says, digits := range map[string]string{
		"checksum":  digits[:last] + digits[end:end+markBits+sumBits],
		"truncated": digits[:last],
	} {
		packed := make([]byte, (len(digits)+7)/8)
		for i, digit := range []byte(digits) {
			packed[i/8] |= (digit - '0') << (7 - i%8)
		}
		_, err := unpacked(string(packed), "f.bz2")
		checkBad(t, err, says)
	}
}

func TestBzip2KeepsAFailureToRead(t *testing.T) {
	failure := fmt.Errorf("the connection broke: %w", io.EOF)
	stored := strings.Repeat(shortStream, 50)
	for _, size := range []int{len(stored) - 20, len(stored) - len(shortStream), len(stored)} {
		err := Copy(io.Discard, io.MultiReader(strings.NewReader(stored[:size]), iotest.ErrReader(failure)), "f")
		if !errors.Is(err, failure) {
			t.Errorf("after %d bytes: got %v", size, err)
		}
	}
}

// TestMain finds any goroutine that is left.
func TestCloseInTheMiddle(t *testing.T) {
	files, _ := bzip2Files(t)
	stored := strings.NewReader(strings.Repeat(files["blocks"], 4))
	content, err := Open(io.NewSectionReader(stored, 0, stored.Size()), "f")
	if err == nil {
		defer content.Close()
		_, err = io.CopyN(io.Discard, content, 2*readAheadAfter)
	}
	if err != nil {
		t.Fatal(err)
	}
}
