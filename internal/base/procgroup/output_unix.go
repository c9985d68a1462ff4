//go:build unix

package procgroup

import (
	"cmp"
	"io"
	"os"
	"sync"
	"syscall"
)

// A relay copies what a group prints on one pipe. Unlike os/exec's copying, it does not wait
// for a process that has left the group with the pipe, and it has no timer that could cut off
// a slow writer.
type relay struct {
	ours, theirs *os.File
	raw          syscall.RawConn // of ours

	mu     sync.Mutex // held from a read until its bytes are delivered
	to     io.Writer  // nil discards
	buffer [32 << 10]byte
}

// newRelay copies until close.
func newRelay(to io.Writer) (_ *relay, err error) {
	r := &relay{to: to}
	if r.ours, r.theirs, err = os.Pipe(); err != nil {
		return nil, err
	}
	r.raw, _ = r.ours.SyscallConn() // It fails only for a nil file.
	go func() {
		for r.raw.Read(r.pass) == nil { //nolint:revive // The condition does the work.
		}
	}()
	return r, nil
}

// pass delivers some of what the pipe holds, and reports whether there was any.
func (r *relay) pass(pipe uintptr) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	n, _ := syscall.Read(int(pipe), r.buffer[:])
	if n <= 0 {
		return false
	}
	if _, err := cmp.Or(r.to, io.Discard).Write(r.buffer[:n]); err != nil {
		r.to = nil
		go r.ours.Close() // That tells the group. It waits for this call to end.
	}
	return true
}

// redirect delivers what the pipe holds by now, and sends the rest elsewhere.
func (r *relay) redirect(to io.Writer) {
	const largestPipe = 1 << 20
	_ = r.raw.Control(func(pipe uintptr) { // It fails once the pipe is closed.
		for left := largestPipe; left > 0 && r.pass(pipe); {
			left -= len(r.buffer)
		}
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.to = to
}

// close delivers what the pipe holds by now, and no more.
func (r *relay) close() {
	r.redirect(nil)
	r.ours.Close()
	r.theirs.Close()
}
