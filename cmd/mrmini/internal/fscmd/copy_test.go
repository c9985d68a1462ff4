package fscmd

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// localCall makes files that hold their own names, and a call that works among them.
func localCall(t *testing.T, d dialect, line string, files ...string) *call {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, name := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(name), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	words := strings.Fields(line)
	return &call{Shell: &Shell{LocalByDefault: true, Stderr: io.Discard}, dialect: d, name: words[0], args: words[1:]}
}

func checkUntouched(t *testing.T, files ...string) {
	t.Helper()
	for _, name := range files {
		if got, err := os.ReadFile(name); string(got) != name {
			t.Errorf("%s: got %q and %v, want it as it was", name, got, err)
		}
	}
}

// A watchedVolume calls a function after each file that it writes.
type watchedVolume struct {
	localVolume
	written func()
}

func (v *watchedVolume) write(ctx context.Context, name string, replace bool, fill func(io.Writer) error) error {
	defer v.written()
	return v.localVolume.write(ctx, name, replace, fill)
}

func TestAMoveThatLeavesDataBehindRemovesNothing(t *testing.T) {
	for _, d := range []dialect{ownDialect, hadoopDialect} {
		for _, move := range []struct{ source, writtenMeanwhile string }{
			{"tree", "tree/late"}, {"tree", "tree/log"}, {"tree/log", "tree/log"}, {"tree", ""},
		} {
			c := localCall(t, d, "moveFromLocal "+move.source+" moved", "tree/a", "tree/b", "tree/log")
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			target := &watchedVolume{written: func() { _ = os.WriteFile(move.writtenMeanwhile, []byte("more"), 0o600) }}
			if move.writtenMeanwhile == "" {
				target.written = interrupt
			}
			locate := func(_ context.Context, arg string) (location, error) {
				l, err := locateLocal(arg)
				l.on = target
				return l, err
			}
			if err := c.transfer(ctx, c.localSource, locate, c.moveTrees); err == nil {
				t.Errorf("%+v, %+v: the move succeeded", d, move)
			}
			checkUntouched(t, "tree/a", "tree/b")
		}
	}
}

func TestCopiesAtOnceMayNotReplaceTheirOwnSources(t *testing.T) {
	files := []string{"x/x/f", "x/x/x/f"}
	c := localCall(t, ownDialect, "cp x/x .", files...)
	c.flags = map[string]string{"force": ""}
	if err := c.cp(t.Context()); err == nil || !strings.Contains(err.Error(), "while it is copied") {
		t.Errorf("got %v, want a refusal", err)
	}
	checkUntouched(t, files...)
}

// Such a file says that it is empty, and gives only what its first read takes.
func TestAFileOfTheKernelIsCopiedWhole(t *testing.T) {
	const name = "/proc/sys/kernel/pid_max"
	want, err := os.ReadFile(name)
	if err != nil {
		t.Skip(err)
	}
	from, located := locateLocal(name)
	info, err := from.find(t.Context())
	var got strings.Builder
	err = errors.Join(located, err, item{FileInfo: info, location: from}.copyOut(t.Context(), &got))
	if err != nil || got.String() != string(want) {
		t.Errorf("got %q, %v; want %q", got.String(), err, want)
	}
}
