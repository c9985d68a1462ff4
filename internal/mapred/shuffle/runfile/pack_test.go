package runfile

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// wordy returns records that compress well.
func wordy(partition, n int) (records []record) {
	for i := range n {
		records = append(records, record{partition, fmt.Sprintf("key %08d", i), strings.Repeat("the same words ", 6)})
	}
	return records
}

// noisy returns records that do not compress.
func noisy(partition, n int) (records []record) {
	random := rand.NewChaCha8([32]byte{})
	for i := range n {
		value := make([]byte, 1000)
		_, _ = random.Read(value) // never fails
		records = append(records, record{partition, fmt.Sprintf("key %08d", i), string(value)})
	}
	return records
}

func readFile(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestCompressionChangesOnlyTheSize(t *testing.T) {
	large := []record{{1, "large", strings.Repeat("v", 2*frameSize)}}
	for name, c := range map[string]struct {
		records     []record
		mostPercent int64
	}{
		"words":             {wordy(0, 5000), 20},
		"noise":             {noisy(0, 300), 100},
		"words after noise": {slices.Concat(noisy(0, 100), large, wordy(2, 100_000)), 40},
	} {
		path := filepath.Join(t.TempDir(), "run")
		plain := writeAs(t, path, 3, false, c.records)
		packed := writeAs(t, path, 3, true, c.records)
		if packed.Digest != plain.Digest || 100*packed.Bytes > c.mostPercent*plain.Bytes {
			t.Errorf("%s: got %+v, want the digest and at most %d%% of the bytes of %+v",
				name, packed, c.mostPercent, plain)
		}
		var got []record
		err := visit(t, path, readFile(t, path), func(s Segment) error {
			records, err := merge(s)
			got = append(got, records...)
			return err
		})
		if err != nil || !slices.Equal(got, c.records) {
			t.Errorf("%s: got %d records and %v, want the %d written", name, len(got), err, len(c.records))
		}
	}
}

func TestDamageAtEveryByteOfAPackedFile(t *testing.T) {
	path, records := filepath.Join(t.TempDir(), "run"), slices.Concat(wordy(0, 10), wordy(1, 10))
	writeAs(t, path, 2, true, records)
	data := readFile(t, path)
	for i := range data {
		data[i] ^= 1
		wantCorrupt(t, path, fmt.Sprintf("byte %d changed", i), data, records)
		data[i] ^= 1
	}
}
