package input

import (
	"bytes"
	"compress/bzip2"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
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
		must(t, err)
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
	err := Unpack(&text, strings.NewReader(stored), name)
	return text.String(), err
}

func TestBzip2Blocks(t *testing.T) {
	stored, texts := bzip2Files(t)
	const empty = "BZh9\x17\x72\x45\x38\x50\x90\x00\x00\x00\x00"
	var allStored, allText string
	for name := range stored {
		allStored += stored[name] + empty + members[".bz2"]
		allText += texts[name] + twoLines
	}
	for _, padding := range []int{0, 1, maxLookAhead + 1} {
		padded := allStored + strings.Repeat("\x00", padding)
		if got, err := unpacked(padded, "f"); err != nil || got != allText {
			t.Errorf("with %d zeros: got %d bytes and %v, want %d", padding, len(got), err, len(allText))
		}
	}
	if _, err := unpacked(stored["blocks"]+"\x00"+members[".bz2"], "f"); err == nil {
		t.Error("a stream after zeros gave no error")
	}
}

func TestEveryBzip2MarkIsFound(t *testing.T) {
	stored, _ := bzip2Files(t)
	for name, least := range map[string]int{"blocks": 10, "false-marks": 24} {
		var digits strings.Builder
		for _, b := range []byte(stored[name]) {
			fmt.Fprintf(&digits, "%08b", b)
		}
		blockMark, endMark := fmt.Sprintf("%048b", bzip2BlockMark), fmt.Sprintf("%048b", bzip2EndMark)
		reader := bzip2Reader{window: &window{held: []byte(stored[name]), srcEnd: io.EOF}}
		var from int64
		marks := 0
		for i := range digits.Len() {
			if rest := digits.String()[i:]; strings.HasPrefix(rest, blockMark) || strings.HasPrefix(rest, endMark) {
				if got, found := reader.findMark(from, int64(digits.Len())); !found || got != int64(i) {
					t.Fatalf("%s: the first mark from bit %d is at %d, got %d, %t", name, from, i, got, found)
				}
				from, marks = int64(i)+1, marks+1
			}
		}
		if marks < least {
			t.Errorf("%s has %d marks, want at least %d", name, marks, least)
		}
	}
}

// The library, reading the file in order, says what is sound.
func TestBzip2DamageInAnyBlock(t *testing.T) {
	stored, texts := bzip2Files(t)
	for _, name := range []string{"blocks", "false-marks"} {
		sound := stored[name]
		for i := len(sound) - 1; i > 10; i -= len(sound) / 6 {
			checkError(t, readStored(t, "/f.bz2", sound[:i], nil).err, errBadFile, "/f.bz2", "truncated",
				fmt.Sprintf("offset %d ", i))

			damaged := []byte(sound)
			damaged[i] ^= 0x80 >> (i % 8)
			_, wantErr := io.Copy(io.Discard, bzip2.NewReader(bytes.NewReader(damaged)))
			got, err := unpacked(string(damaged), "f.bz2")
			if (err == nil) != (wantErr == nil) || err == nil && got != texts[name] {
				t.Errorf("%s damaged at %d: got %d bytes and %v, want the error %v", name, i, len(got), err, wantErr)
			}
		}
	}
}

func TestBzip2BlockThatIsMissing(t *testing.T) {
	stored, _ := bzip2Files(t)
	reader := bzip2Reader{window: &window{held: []byte(stored["blocks"]), srcEnd: io.EOF}}
	size := 8 * reader.window.end()
	second, _ := reader.findMark(8*int64(len(bzip2Header))+1, size)
	withoutFirst := reader.bitsBetween(second, size).appendTo([]byte(bzip2Header))
	_, err := unpacked(string(withoutFirst), "f.bz2")
	checkError(t, err, nil, "file checksum")
}
