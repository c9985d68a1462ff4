package input_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/storage/memfs"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// largeTable has a header, and rows of one or two lines that end in CRLF.
func largeTable() (text string, rows []item, offsets []int64) {
	var b strings.Builder
	b.WriteString("id,note\r\n")
	random := rand.New(rand.NewPCG(1, 2))
	for line := int64(2); b.Len() < 3*mib/2; line++ {
		row := fmt.Sprintf("%d,%s", line, strings.Repeat(fmt.Sprint(random.Uint32()), 8))
		rows, offsets = append(rows, item{line: line}), append(offsets, int64(b.Len()))
		if random.IntN(3) == 0 {
			row = fmt.Sprintf("%d,\"%d\n%d,\"\"a\"\"\"", line, random.Uint64(), line+1)
			line++
		}
		rows[len(rows)-1].data = row
		b.WriteString(row + "\r\n")
	}
	return b.String(), rows, offsets
}

func gzipAt(level int) func(string) string {
	return func(text string) string {
		var packed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&packed, level)
		fmt.Fprint(w, text)
		w.Close()
		return packed.String()
	}
}

func zstdFrame(text string) string {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	return string(w.EncodeAll([]byte(text), nil))
}

func bzip2Stream(text string) string {
	var packed bytes.Buffer
	w, _ := bzip2.NewWriter(&packed, &bzip2.WriterConfig{Level: 1})
	fmt.Fprint(w, text)
	w.Close()
	return packed.String()
}

func inPieces(size int, between string, pack func(string) string) func(string) string {
	return func(text string) (stored string) {
		for piece := range slices.Chunk([]byte(text), size) {
			stored += pack(string(piece)) + between
		}
		return stored
	}
}

var packers = map[string]func(string) string{
	"gzip":          gzipAt(gzip.BestSpeed),
	"stored gzip":   gzipAt(gzip.NoCompression),
	"gzip members":  inPieces(50_001, gzipped(""), gzipAt(gzip.DefaultCompression)),
	"zstd frames":   inPieces(100_001, "\x50\x2a\x4d\x18\x02\x00\x00\x00ab", zstdFrame),
	"bzip2 streams": inPieces(700_001, "", bzip2Stream),
}

func TestMapsShareACompressedFile(t *testing.T) {
	text, rows, offsets := largeTable()
	for name, pack := range packers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fsys, j := memfs.New(), job{settings: asCSV}.splitAt(200_000)
			file := put(t, fsys, "/f", pack(text))
			splits := j.plan(t, fsys, file)
			if len(splits) < 5 {
				t.Fatalf("got %d splits", len(splits))
			}
			if again := j.plan(t, fsys, file); !slices.EqualFunc(splits, again, func(a, b *pb.Split) bool { return proto.Equal(a, b) }) {
				t.Error("a second plan differs")
			}
			n := 0
			for _, split := range splits {
				reader := j.input(fsys).NewReader(t.Context(), split.Ranges...)
				for reader.NextFile(); reader.Next(); n++ {
					got := reader.Record()
					if string(got.Data) != rows[n].data || got.Line != rows[n].line || got.Offset != offsets[n] ||
						string(reader.File().Header) != "id,note" {
						t.Fatalf("got %q at line %d and offset %d, want %+v at %d", got.Data, got.Line, got.Offset, rows[n], offsets[n])
					}
				}
				must(t, reader.Err())
				reader.Close()
			}
			if n != len(rows) {
				t.Errorf("got %d rows of %d", n, len(rows))
			}
		})
	}
}

func TestAMapUnpacksLittleBesideItsShare(t *testing.T) {
	text, _, _ := largeTable()
	fsys, j := memfs.New(), job{}.splitAt(200_000)
	file := put(t, fsys, "/f", gzipAt(gzip.NoCompression)(strings.Repeat(text, 4)))
	splits := j.plan(t, fsys, file)
	var read bytes.Buffer
	must(t, readRanges(t, j.input(countReads(fsys, &read)), splits[len(splits)-1].Ranges...).err)
	if read.Len() > 600_000 {
		t.Errorf("the last of %d maps read %d of %d bytes", len(splits), read.Len(), file.Size)
	}
}

func TestACompressedFileThatCannotBeSharedGoesToOneMap(t *testing.T) {
	text, _, _ := largeTable()
	whole := quickGzip(text)
	for name, c := range map[string]struct {
		job
		stored string
		isBad  bool
	}{
		"wrong checksum": {stored: whole[:len(whole)-8] + "\x00\x00\x00\x00" + whole[len(whole)-4:], isBad: true},
		"truncated":      {stored: whole[:len(whole)-100], isBad: true},
		"one zstd frame": {stored: zstdFrame(text)},
		"packed twice":   {stored: quickGzip(whole)},
		"tar":            {stored: quickGzip(tarred(t, entry{name: "m", content: text}))},
		"converted":      {job: job{settings: config.Settings{config.Encoding.Name: "latin1"}}, stored: whole},
		"least size":     {job: job{settings: with(nil, config.MinSplitSize, len(whole))}, stored: whole},
		"streaming":      {job: job{script: streaming}, stored: whole},
	} {
		fsys, j := memfs.New(), c.splitAt(200_000)
		file := put(t, fsys, "/f", c.stored)
		splits := j.plan(t, fsys, file)
		if len(splits) != 1 || splits[0].Ranges[0].Length != file.Size {
			t.Fatalf("%s: got %d splits", name, len(splits))
		}
		if err := readRanges(t, j.input(fsys), splits[0].Ranges...).err; input.IsBadFile(err) != c.isBad {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// Within the long cell every line looks like a row, so a reader that starts there is out of step.
func TestCutsInsideALongCellOfRows(t *testing.T) {
	cell := strings.Repeat("1,2\n", 10_000)
	e := example{job: job{settings: asCSV}, name: "f.csv", header: "a,b", stored: "a,b\n", dialect: &commas}
	for i := range int64(4) {
		e.stored += "x,\"" + cell + "\"\ny,z\n"
		e.want = append(e.want, item{data: "x,\"" + cell + "\"", line: 2 + 10_002*i}, item{data: "y,z", line: 10_003 + 10_002*i})
		e.cells = append(e.cells, []string{"x", cell}, []string{"y", "z"})
	}
	for _, size := range []int{5000, 17_001, 50_000} {
		e.checkAt(t, size)
	}
}

type byteCounter struct{ atomic.Int64 }

func (c *byteCounter) Write(p []byte) (int, error) {
	c.Add(int64(len(p)))
	return len(p), nil
}

func TestCutsInsideALongRowDoNotEachReadIt(t *testing.T) {
	long := "1," + strings.Repeat("x", 8*mib)
	fsys, j := memfs.New(), job{settings: asCSV}.splitAt(200_000)
	file := put(t, fsys, "/f", "a,b\n"+long+"\n2,"+long+"\n")
	var read byteCounter
	splits := j.plan(t, wrappedFS{fsys, func(r io.Reader) io.Reader { return io.TeeReader(r, &read) }}, file)
	if len(splits) != 2 || splits[1].Ranges[0].Offset != int64(len("a,b\n"+long+"\n")) || splits[1].Ranges[0].LinesBefore != 2 {
		t.Errorf("got the splits %v", splits)
	}
	if read.Load() > 6*file.Size {
		t.Errorf("the planner read %d bytes of a file of %d", read.Load(), file.Size)
	}
}

func TestSmallGzipMembersShareADecoder(t *testing.T) {
	const members, windowSize = 10_000, 32 << 10
	fsys, j := memfs.New(), job{}.splitAt(200_000)
	file := put(t, fsys, "/f", strings.Repeat(gzipped(strings.Repeat("x", 99)+"\n"), members))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	splits := j.plan(t, fsys, file)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; len(splits) < 2 || allocated > members*windowSize/4 {
		t.Errorf("%d splits took %d bytes", len(splits), allocated)
	}
}
