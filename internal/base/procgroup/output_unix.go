//go:build unix

package procgroup

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// output copies what a group prints. Unlike os/exec's copying, it does not wait
// for a process that has left the group with the pipe, and it has no timer that
// could cut off a slow writer.
type output struct {
	stdout, stderr *os.File // the ends that the group writes

	mu       sync.Mutex
	readEnds []*os.File
	copying  sync.WaitGroup
}

// open makes the pipes. Call finish even if it fails.
func (o *output) open(stdout, stderr io.Writer) (err error) {
	o.stdout, err = o.pipeTo(stdout)
	o.stderr = o.stdout
	if err == nil && stderr != stdout {
		o.stderr, err = o.pipeTo(stderr)
	}
	return err
}

func (o *output) pipeTo(destination io.Writer) (*os.File, error) {
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o.readEnds = append(o.readEnds, readEnd)
	o.startCopying(destination, readEnd)
	return writeEnd, nil
}

func (o *output) startCopying(destination io.Writer, readEnd *os.File) {
	destination = cmp.Or(destination, io.Discard)
	o.copying.Go(func() {
		if _, err := io.Copy(destination, readEnd); errors.Is(err, os.ErrDeadlineExceeded) {
			drain(destination, readEnd)
		} else {
			readEnd.Close() // When the destination fails, this tells the group.
		}
	})
}

// stopCopying delivers what is in the pipes by now.
func (o *output) stopCopying() {
	for _, readEnd := range o.readEnds {
		_ = readEnd.SetReadDeadline(time.Now()) // It fails if the copy has ended.
	}
	o.copying.Wait()
}

func (o *output) redirect(destination io.Writer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stopCopying()
	for _, readEnd := range o.readEnds {
		if readEnd.SetReadDeadline(time.Time{}) == nil {
			o.startCopying(destination, readEnd)
		}
	}
}

// finish delivers what is in the pipes by now, and closes them.
func (o *output) finish() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stdout.Close()
	o.stderr.Close()
	o.stopCopying()
	for _, readEnd := range o.readEnds {
		readEnd.Close()
	}
}

// drain copies what a pipe holds, without waiting for more.
func drain(destination io.Writer, pipe *os.File) {
	const largestPipe = 1 << 20
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		var buffer [4096]byte
		for range largestPipe / len(buffer) {
			n, _ := syscall.Read(int(fd), buffer[:])
			if n <= 0 {
				return
			}
			if _, err := destination.Write(buffer[:n]); err != nil {
				return
			}
		}
	})
}
