package script

import (
	"fmt"
	"io"
	"regexp"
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
		lines := (&format{hadoop: hadoop, lineLimit: len(text)}).newLineSplitter(func(line []byte) error {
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
	"reporter:counter:g,n,1,2\nreporter:counter:g,n,x\nreporter:other\nreporter:status: half, way \nreporter:counter:g,n,+7"

func TestReporterLines(t *testing.T) {
	long := "reporter:status:" + strings.Repeat("x", longestReport) + "\n"
	told, logged := filterStderr(t, long+sampleStderr, 255)
	if want := (reports{"My Group/a name=-5", "warning", "warning", "status half, way", "g/n=7"}); !slices.Equal(told, want) {
		t.Errorf("got reports %q, want %q", told, want)
	}
	want := "plain\nreport\n reporter:status:indented\nreporter:counter:g,n,1,2\nreporter:counter:g,n,x\nreporter:other\n"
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
