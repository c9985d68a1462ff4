package input

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"go.uber.org/goleak"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage/memfs"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

var quickGzip = gzipAt(gzip.HuffmanOnly)

func TestRecordsAreTheSameWhenReadAhead(t *testing.T) {
	text := randomLines(3, readAheadAfter+2*chunkSize)
	stored := quickGzip(text)
	fsys := memfs.New()
	got, err := readRange(t, fsys, whole(put(t, fsys, "/f", stored+stored)), nil)
	if err != nil || !slices.Equal(got, wantRecords(text+text, "\n")) {
		t.Errorf("got %d records and %v", len(got), err)
	}
	cut := len(stored) - 100
	_, err = readRange(t, fsys, whole(put(t, fsys, "/cut", stored[:cut])), nil)
	checkError(t, err, errBadFile, "/cut", "truncated", fmt.Sprintf("offset %d ", cut))
}

func TestStorageFailureAheadIsNoBadFile(t *testing.T) {
	stored := quickGzip(randomLines(4, readAheadAfter+chunkSize))
	failure := errors.New("the disk has failed")
	fsys := memfs.New()
	file := put(t, fsys, "/f", stored)
	failing := wrappedFS{fsys, func(r io.Reader) io.Reader {
		return io.MultiReader(io.LimitReader(r, file.Size-100), iotest.ErrReader(failure))
	}}
	if _, err := readRange(t, failing, whole(file), nil); !errors.Is(err, failure) || isBadFile(err) {
		t.Errorf("got %v, want the failure of storage", err)
	}
}

// The reading goes on after a bad member, while a chunk is being filled.
func TestBadMemberWhenReadAhead(t *testing.T) {
	text := randomLines(5, readAheadAfter+chunkSize/2)
	tooLong := strings.Repeat("a", 4000) + "\n"
	entries := []entry{
		{name: "a", content: text + tooLong + text},
		{name: "b.gz", content: quickGzip(text + tooLong + text)},
		{name: "c", content: text},
	}
	settings := config.Settings{config.RecordLimit.Name: "2KiB"}
	tar := tarred(t, entries...)
	for path, stored := range map[string]string{"/tar": tar, "/tgz": quickGzip(tar), "/zip": zipped(t, entries...)} {
		fsys := memfs.New()
		found, err := FindBadFiles(t.Context(), fsys, []*pb.FileRange{whole(put(t, fsys, path, stored))}, settings, 5)
		if err != nil || len(found) != 2 || found[0].Name != path+"/a" || found[1].Name != path+"/b.gz" {
			t.Errorf("%s: got %v and %v, want its members a and b.gz", path, found, err)
		}
	}
}

func TestCloseEndsTheBackground(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	stored, _ := bzip2Files(t)
	fsys := memfs.New()
	reader, err := open(t.Context(), fsys, whole(put(t, fsys, "/f", strings.Repeat(stored["blocks"], 4))), nil)
	must(t, err)
	defer reader.Close()
	for reader.Record().Offset < 2*readAheadAfter {
		if !reader.Next() {
			t.Fatalf("the file ended with %v", reader.Err())
		}
	}
}
