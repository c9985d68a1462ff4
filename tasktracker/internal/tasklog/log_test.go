package tasklog

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mrmini/mrmini/internal/testutil/proptest"
)

func openLog(t *testing.T, limit int) (log *Log, onDisk func() string) {
	path := filepath.Join(t.TempDir(), "log")
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	return New(file, int64(limit)), func() string {
		content, _ := os.ReadFile(path)
		return string(content)
	}
}

func headAndTail(text string, limit int) string {
	if limit == 0 || len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s\n[... %d bytes left out ...]\n%s", text[:limit-limit/2], len(text)-limit, text[len(text)-limit/2:])
}

func TestLogKeepsHeadAndTail(t *testing.T) {
	random := proptest.Random(0)
	for _, limit := range []int{0, 1, 2, 101, 5000, 20_000} {
		log, onDisk := openLog(t, limit)
		var printed string
		for i := 0; len(printed) < 60_000; i++ {
			piece := strings.Repeat(fmt.Sprint(i, " "), random.IntN(1<<random.IntN(11)))
			printed += piece
			fmt.Fprint(log, piece)
			if now, _ := io.ReadAll(log.Snapshot(strings.NewReader(onDisk()))); string(now) != headAndTail(printed, limit) {
				t.Fatalf("limit %d: the snapshot after %d bytes is wrong", limit, len(printed))
			}
		}
		log.Close()
		if got, want := onDisk(), headAndTail(printed, limit); got != want {
			t.Errorf("limit %d: the file has %d bytes, and differs from the %d wanted", limit, len(got), len(want))
		}
	}
}

func TestTailIsSavedWithoutClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, onDisk := openLog(t, 4)
		defer log.Close()
		fmt.Fprint(log, "abcdefghij")
		time.Sleep(2 * saveDelay)
		if got, want := onDisk(), "ab\n[... 6 bytes left out ...]\nij"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestExcerptIsWholeLines(t *testing.T) {
	log, _ := openLog(t, 10)
	defer log.Close()
	line := strings.Repeat("x", 999) + "\n"
	fmt.Fprint(log, strings.Repeat(line, 20))
	if got := string(log.Excerpt()); got != strings.Repeat(line, 4) {
		t.Errorf("got %d bytes, want the last four lines", len(got))
	}
}
