package script

import (
	"cmp"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/mrmini/mrmini/worker/internal/engine"
)

// mostInFlight is more than a pipe and a batch can hold together.
const mostInFlight = 8 * batchSize

// A feedTracker tells the search for bad records how far a command had read when
// it ended.
//
// It notes where each item begins in the stream of bytes. What is left in the pipe
// then gives the last item that the command has read. That is usually some way
// past the one that it died on, since it reads a buffer at a time. In a paced run
// an item is written only once the pipe is empty, so each read gets one item, and
// a command that deals with it before it reads again shows the very one.
type feedTracker struct {
	cursor *engine.Cursor
	stdin  pipe
	before int64 // the cursor's position when the command started

	starts  []itemStart // of the items that may be unread, and one before
	written int64
}

type itemStart struct{ item, position int64 }

// beginItem must come before each line of an item is added to w.
func (t *feedTracker) beginItem(w *lineWriter) error {
	item := t.cursor.Position()
	if len(t.starts) > 0 && t.starts[len(t.starts)-1].item == item {
		return nil
	}
	t.starts = append(t.starts, itemStart{item, t.written + int64(w.Buffered())})
	first, last, paced := t.cursor.Paced()
	if !paced || item < first || item > last {
		return nil
	}
	if err := w.Flush(); err != nil {
		return err
	}
	if item == last {
		defer enlarge(t.stdin.theirs)
	}
	return waitUntilEmpty(t.stdin.ours)
}

func (t *feedTracker) Write(batch []byte) (int, error) {
	n, err := t.stdin.ours.Write(batch)
	t.written += int64(n)
	if certainlyRead := t.startsBefore(t.written - mostInFlight); certainlyRead > len(t.starts)/2 {
		t.starts = slices.Delete(t.starts, 0, certainlyRead-1)
	}
	return n, err
}

func (t *feedTracker) startsBefore(position int64) int {
	n, _ := slices.BinarySearchFunc(t.starts, position, func(s itemStart, position int64) int {
		return cmp.Compare(s.position, position)
	})
	return n
}

// report is called once the command has ended. One that has read nothing counts
// as having reached its first item.
func (t *feedTracker) report() {
	if t.cursor.Position() == t.before { // It had no items, so none of another start's is at fault.
		t.cursor.SetRead(0)
	}
	unread, err := unreadBytes(t.stdin.theirs.Fd()) // It has been blocking since the command got it.
	if err == nil && len(t.starts) > 0 {
		read := max(1, t.startsBefore(t.written-unread))
		t.cursor.SetRead(t.starts[read-1].item + 1)
	}
}

// waitUntilEmpty needs a pipe of just one buffer, since only a
// pipe that was full wakes its writer. The file's deadline ends the wait.
func waitUntilEmpty(pipe *os.File) error {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Write(func(fd uintptr) bool {
		unread, err := unreadBytes(fd)
		return err != nil || unread == 0
	})
}

// unreadBytes takes either end of a pipe.
func unreadBytes(fd uintptr) (int64, error) {
	unread, err := unix.IoctlGetUint32(int(fd), unix.TIOCINQ)
	return int64(unread), err
}
