package script

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// writeInPieces writes text a few bytes at a time.
func writeInPieces(t *testing.T, w io.Writer, text string, size uint8) {
	t.Helper()
	for piece := range slices.Chunk([]byte(text), int(size)+1) {
		if _, err := w.Write(piece); err != nil {
			t.Fatal(err)
		}
	}
}

func FuzzLineSplitter(f *testing.F) {
	for size := range uint8(4) {
		f.Add("a\r\n\r\r\n\nlong line\rb\n\rend", size, true)
		f.Add("a\r\n\nb\r", size, false)
	}
	f.Fuzz(func(t *testing.T, text string, size uint8, hadoop bool) {
		var got []string
		lines := newSplitter(&options{hadoopLines: hadoop, lineLimit: len(text)}, func(line []byte) error {
			got = append(got, string(line))
			return nil
		})
		writeInPieces(t, lines, text, size)
		if err := lines.finish(); err != nil {
			t.Fatal(err)
		}
		if hadoop {
			text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
		}
		var want []string
		for line := range strings.Lines(text) {
			want = append(want, strings.TrimSuffix(line, "\n"))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// reports is a reporter that keeps what it is told.
type reports []string

func (r *reports) Count(group, name string, n int64) error {
	*r = append(*r, fmt.Sprint(group, "/", name, "=", n))
	return nil
}

func (r *reports) SetStatus(status string) { *r = append(*r, "status "+status) }

func (r *reports) Warn(string) { *r = append(*r, "warning") }

func filterStderr(t *testing.T, text string, size uint8) (told reports, logged string) {
	t.Helper()
	var log strings.Builder
	filter := newStderrFilter(&told, &log, "reporter:")
	writeInPieces(t, filter, text, size)
	if err := filter.finish(); err != nil {
		t.Fatal(err)
	}
	return told, log.String()
}

const sampleStderr = "reporter:counter: My Group,a name,-5 \r\nplain\nreport\n reporter:status:indented\n" +
	"reporter:counter:g,n,1,2\nreporter:counter:g,n,x\nreporter:other\n" +
	"reporter:status: half, way \nreporter:counter:g,n,+7"

func TestReporterLines(t *testing.T) {
	long := "reporter:status:" + strings.Repeat("x", longestReport) + "\n"
	told, logged := filterStderr(t, long+sampleStderr, 255)
	wantTold := reports{"My Group/a name=-5", "warning", "warning", "status half, way", "g/n=7"}
	if !slices.Equal(told, wantTold) {
		t.Errorf("got reports %q, want %q", told, wantTold)
	}
	want := "plain\nreport\n reporter:status:indented\n" +
		"reporter:counter:g,n,1,2\nreporter:counter:g,n,x\nreporter:other\n"
	if logged != long+want {
		t.Errorf("logged %q, want the long line and %q", strings.TrimPrefix(logged, long), want)
	}
}

// FuzzStderrFilter checks that only reporter lines are kept from the log, and
// that it does not matter how the text arrives.
func FuzzStderrFilter(f *testing.F) {
	for size := range uint8(20) {
		f.Add(sampleStderr, size)
	}
	reporterLine := regexp.MustCompile(`^reporter:(status|counter):`)
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		var wantTold reports
		var wantLogged string
		for line := range strings.Lines(text) {
			told, logged := filterStderr(t, line, 255)
			if logged != line && (logged != "" || len(told) != 1 || !reporterLine.MatchString(line)) {
				t.Errorf("%q is logged as %q and reports %q", line, logged, told)
			}
			wantTold, wantLogged = append(wantTold, told...), wantLogged+logged
		}
		if told, logged := filterStderr(t, text, size); !slices.Equal(told, wantTold) || logged != wantLogged {
			t.Errorf("got %q and %q, want %q and %q", told, logged, wantTold, wantLogged)
		}
	})
}

// allocatedBy returns the bytes that f allocates.
func allocatedBy(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestLongLinesAreWrittenInOrderWithoutACopy(t *testing.T) {
	long := strings.Repeat("x", 4<<20)
	key, tail, tab := []byte(long), []byte("\t"+long), []byte("\t")
	want := "a\tb\n" + long + "\n" + "c\t" + long + "\n" + long + "\td\n" + "0\t" + long + "\n"
	got := bytes.NewBuffer(make([]byte, 0, len(want)))
	w := &lineWriter{options: &options{}, Writer: bufio.NewWriterSize(got, batchSize)}
	var err error
	allocated := allocatedBy(func() {
		err = errors.Join(w.writePair([]byte("a"), []byte("\tb"), tab), w.writePair(key, nil, tab),
			w.writePair([]byte("c"), tail, tab), w.writePair(key, []byte("\td"), tab),
			w.writeLine([]byte("0\t"), key), w.Flush())
	})
	if err != nil || got.String() != want || w.lines != 5 {
		t.Errorf("got %d lines of %d bytes and %v, want 5 of %d", w.lines, got.Len(), err, len(want))
	}
	if allocated >= len(long) {
		t.Errorf("allocated %d bytes, want less than a line of %d", allocated, len(long))
	}
}

func TestHugeLineIsGatheredInFewSteps(t *testing.T) {
	const size = 64 << 20
	piece := bytes.Repeat([]byte("x"), batchSize)
	var got int
	lines := newSplitter(&options{lineLimit: size}, func(line []byte) error {
		got = bytes.Count(line, []byte("x"))
		return nil
	})
	var err error
	allocated := allocatedBy(func() {
		for range size / len(piece) {
			_, writeErr := lines.Write(piece)
			err = errors.Join(err, writeErr)
		}
		err = errors.Join(err, lines.finish())
	})
	if err != nil || got != size || allocated > 2*size {
		t.Errorf("got %d bytes and %v after allocating %d, want %d after at most twice that", got, err, allocated, size)
	}
}

func newSplitter(o *options, take func(line []byte) error) *lineSplitter {
	return &lineSplitter{options: o, take: take}
}
