package runfile

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

type record struct {
	partition  int
	key, value string
}

func write(t rapid.TB, path string, partitions int, records []record) Summary {
	return writeAs(t, path, partitions, false, records)
}

func writeAs(t rapid.TB, path string, partitions int, compress bool, records []record) Summary {
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	w := NewWriter(file, partitions, compress)
	for _, r := range records {
		if err := w.Add(r.partition, []byte(r.key), []byte(r.value)); err != nil {
			t.Fatal(err)
		}
	}
	summary, err := w.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

func encode(t testing.TB, partitions int, records []record) []byte {
	path := filepath.Join(t.TempDir(), "run")
	write(t, path, partitions, records)
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func merge(segments ...Segment) (records []record, err error) {
	var m Merger
	for m.Reset(segments); m.Next(); {
		records = append(records, record{segments[0].Partition, string(m.Key()), string(m.Value())})
	}
	return records, m.Err()
}

// visit stores data at path, and calls f with each segment until an error.
func visit(t testing.TB, path string, data []byte, f func(Segment) error) error {
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	defer os.Remove(path)
	file, err := Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for p := range file.partitions {
		segment, err := file.Segment(p)
		if err == nil {
			err = f(segment)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// wantCorrupt requires both ways of reading data to refuse it, and no record to
// be shown but the first ones of the original.
func wantCorrupt(t *testing.T, path, what string, data []byte, original []record) {
	t.Helper()
	var shown []record
	err := visit(t, path, data, func(s Segment) error {
		records, err := merge(s)
		shown = append(shown, records...)
		return err
	})
	if !errors.Is(err, ErrCorrupt) {
		t.Fatalf("%s: merge: got %v, want ErrCorrupt", what, err)
	}
	if len(shown) > len(original) || !slices.Equal(shown, original[:len(shown)]) {
		t.Fatalf("%s: a wrong record was shown", what)
	}
	err = visit(t, path, data, func(s Segment) error { return s.Copy(io.Discard, s.Bytes()) })
	if !errors.Is(err, ErrCorrupt) {
		t.Fatalf("%s: Copy: got %v, want ErrCorrupt", what, err)
	}
}

var sample = []record{{0, "", ""}, {0, "a", "1"}, {0, "a", strings.Repeat("v", 130)}, {2, "a long enough key", "2"}}

func TestDamageAtEveryByte(t *testing.T) {
	path, data := filepath.Join(t.TempDir(), "run"), encode(t, 4, sample)
	for i := range data {
		for _, flip := range []byte{0x01, 0x80} {
			data[i] ^= flip
			wantCorrupt(t, path, fmt.Sprintf("byte %d changed", i), data, sample)
			data[i] ^= flip
		}
		wantCorrupt(t, path, fmt.Sprintf("cut at byte %d", i), data[:i], sample)
		wantCorrupt(t, path, fmt.Sprintf("byte %d missing", i), slices.Delete(slices.Clone(data), i, i+1), sample)
	}
}

func TestDamageInLaterAndLargeFrames(t *testing.T) {
	records := []record{{0, "a", strings.Repeat("1", 40000)}, {0, "b", strings.Repeat("2", 40000)}, {0, "c", strings.Repeat("3", 150000)}, {0, "d", ""}}
	path, data := filepath.Join(t.TempDir(), "run"), encode(t, 1, records)
	for i := 0; i < len(data); i += 2503 {
		data[i] ^= 4
		wantCorrupt(t, path, fmt.Sprintf("byte %d changed", i), data, records)
		data[i] ^= 4
	}
	const frame = frameHeaderSize + 4 + 1 + 40000
	wantCorrupt(t, path, "frames swapped", slices.Concat(data[frame:2*frame], data[:frame], data[2*frame:]), records)
}

func TestIntactFramesFromElsewhere(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run")
	records := []record{{0, "k", "a"}, {1, "k", "b"}}
	data, other := encode(t, 2, records), encode(t, 2, []record{{0, "k", "x"}, {1, "k", "b"}})
	const frame = frameHeaderSize + 4
	wantCorrupt(t, path, "partitions swapped", slices.Concat(data[frame:2*frame], data[:frame], data[2*frame:]), records)
	wantCorrupt(t, path, "another file's frame", slices.Concat(other[:frame], data[frame:]), records)
	wantCorrupt(t, path, "another file's trailer", slices.Concat(other[:len(other)-trailerSize], data[len(data)-trailerSize:]), records)
}

func TestRecordCountIsChecked(t *testing.T) {
	err := visit(t, filepath.Join(t.TempDir(), "run"), encode(t, 4, sample), func(s Segment) error {
		s.Records++
		return s.Check()
	})
	if !errors.Is(err, ErrCorrupt) || !strings.Contains(err.Error(), "has 3 records, and was written with 4") {
		t.Errorf("got %v, want the two counts", err)
	}
}

func TestNewerFormatIsNamed(t *testing.T) {
	data := encode(t, 4, sample)
	trailer := data[len(data)-trailerSize:]
	trailer[4] = 3
	le.PutUint32(trailer[28:], checksum(0, trailer[:28]))
	err := visit(t, filepath.Join(t.TempDir(), "run"), data, Segment.Check)
	if err == nil || !strings.Contains(err.Error(), "has format 3") {
		t.Errorf("got %v, want the format named", err)
	}
}

// A job that goes on after an upgrade has such files, with the digests that its journal names.
func TestAFileOfFormat1IsRead(t *testing.T) {
	data, _ := hex.DecodeString("04000000c204d561010161310400000017f5279b01016232" +
		"00000000000000000c000000000000000100000000000000c204d561f4588211" +
		"0c000000000000000c00000000000000010000000000000017f5279be6d08296" +
		"6d72756e01000000020000006fc86f00ab62b4bd780000000000000001436f09")
	var got []record
	err := visit(t, filepath.Join(t.TempDir(), "run"), data, func(s Segment) error {
		records, err := merge(s)
		got = append(got, records...)
		return errors.Join(err, s.Copy(io.Discard, s.Bytes()))
	})
	if want := []record{{0, "a", "1"}, {1, "b", "2"}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}

// A smallDisk fails all writes but the first few.
type smallDisk struct{ writes int }

func (d *smallDisk) Write(data []byte) (int, error) {
	if d.writes--; d.writes < 0 {
		return len(data) - 1, io.ErrShortWrite
	}
	return len(data), nil
}

func TestCopyWritesManyFramesAtOnceAndTellsOfAFailure(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run")
	writeAs(t, path, 1, true, wordy(0, 5000))
	err := visit(t, path, readFile(t, path), func(s Segment) error {
		if err := s.Copy(&smallDisk{}, s.Bytes()); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("got %v, want the disk's error", err)
		}
		return s.Copy(&smallDisk{writes: 1}, s.Bytes())
	})
	if err != nil {
		t.Error(err)
	}
}

func TestCopyTakesAnyPiecesAndNoMore(t *testing.T) {
	err := visit(t, filepath.Join(t.TempDir(), "run"), encode(t, 4, sample), func(s Segment) error {
		want, _ := io.ReadAll(s.Bytes())
		var got bytes.Buffer
		src := bytes.NewBuffer(append(slices.Clone(want), "next"...))
		if err := s.Copy(&got, iotest.OneByteReader(src)); err != nil {
			return err
		}
		if !bytes.Equal(got.Bytes(), want) || src.String() != "next" {
			return fmt.Errorf("copied %q and left %q", &got, src)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestDigestTellsOutputsApart(t *testing.T) {
	outputs := [][]record{
		nil,
		{{0, "", ""}},
		{{1, "", ""}},
		{{0, "", ""}, {0, "", ""}},
		{{0, "ab", ""}},
		{{0, "a", "b"}},
		{{0, "a", "1"}, {0, "a", "2"}},
		{{0, "a", "2"}, {0, "a", "1"}},
		{{0, "a", "1"}, {1, "a", "2"}},
		{{0, "a", strings.Repeat("1", 300000)}},
		{{0, "a", strings.Repeat("1", 299999) + "2"}},
	}
	path, seen := filepath.Join(t.TempDir(), "run"), map[uint64]int{}
	for i, records := range outputs {
		digest := write(t, path, 2, records).Digest
		if again := write(t, path, 2, records).Digest; again != digest {
			t.Errorf("output %d has digests %x and %x", i, digest, again)
		}
		if j, ok := seen[digest]; ok {
			t.Errorf("outputs %d and %d have one digest", j, i)
		}
		seen[digest] = i
	}
}

func TestMergeIsAStableSort(t *testing.T) {
	dir := t.TempDir()
	// Lengths lie around the edges of a prefix, a length byte, a chunk and a frame.
	padding := rapid.SampledFrom([]int{0, 0, 0, 5, 6, 7, 126, 16<<10 - 1, frameSize - 12, frameSize - 5, frameSize, 2 * frameSize})
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat("k", padding.Draw(t, "padding")) + rapid.StringOfN(rapid.RuneFrom([]rune("\x00kz")), 0, 2, -1).Draw(t, "end")
	})
	byKey := func(a, b record) int { return cmp.Compare(a.key, b.key) }
	rapid.Check(t, func(t *rapid.T) {
		var segments []Segment
		var want []record
		for i := range rapid.IntRange(0, 7).Draw(t, "segments") {
			records := make([]record, rapid.IntRange(0, 8).Draw(t, "records"))
			for j := range records {
				records[j] = record{0, text.Draw(t, "key"), fmt.Sprint(i, j, text.Draw(t, "value"))}
			}
			slices.SortStableFunc(records, byKey)
			path := filepath.Join(dir, fmt.Sprint(i))
			writeAs(t, path, 1, rapid.Bool().Draw(t, "compress"), records)
			file, err := Open(path)
			if err != nil {
				t.Fatal(err)
			}
			defer file.Close()
			os.Remove(path)
			segment, err := file.Segment(0)
			if err != nil {
				t.Fatal(err)
			}
			segments, want = append(segments, segment), append(want, records...)
		}
		slices.SortStableFunc(want, byKey)
		if got, err := merge(segments...); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %d records and %v, want these %d in order: %.12v", len(got), err, len(want), want)
		}
	})
}

// FuzzFile reads its input as a file, and as the payload of a frame whose
// checksum is right, which the fuzzer would never find by itself.
func FuzzFile(f *testing.F) {
	f.Add(encode(f, 4, sample))
	f.Add(new(packer).pack(AppendRecord(nil, []byte("key"), make([]byte, 1000))))
	f.Add(slices.Concat(packedMark, []byte("\xff\xff\xff\xff\x07")))
	f.Add(AppendRecord(nil, []byte("key"), []byte("value")))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x01"))
	path := filepath.Join(f.TempDir(), "run")
	f.Fuzz(func(t *testing.T, data []byte) {
		check := func(s Segment) error {
			records, err := merge(s)
			if err != nil {
				return err
			}
			if err := s.Copy(io.Discard, s.Bytes()); err != nil || int64(len(records)) != s.Records {
				t.Errorf("merged %d of %d records, and Copy says %v", len(records), s.Records, err)
			}
			return nil
		}
		sum := checksum(0, data)
		frame := append(le.AppendUint32(le.AppendUint32(nil, uint32(len(data))), sum), data...)
		if err := check(Segment{Source: bytes.NewReader(frame), Length: int64(len(frame)), Records: 1, Checksum: sum}); err != nil && !errors.Is(err, ErrCorrupt) {
			t.Errorf("as a frame: got %v, want ErrCorrupt", err)
		}
		_ = visit(t, path, data, check) // any error will do
	})
}
