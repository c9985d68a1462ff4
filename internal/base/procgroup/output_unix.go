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
	readEnds       []*os.File
	copying        sync.WaitGroup
}

func newOutput(stdout, stderr io.Writer) (*output, error) {
	o := &output{}
	var err error
	o.stdout, err = o.pipeTo(stdout)
	o.stderr = o.stdout
	if err == nil && stderr != stdout {
		o.stderr, err = o.pipeTo(stderr)
	}
	if err != nil {
		o.finish()
		return nil, err
	}
	return o, nil
}

func (o *output) pipeTo(destination io.Writer) (*os.File, error) {
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o.readEnds = append(o.readEnds, readEnd)
	o.copying.Go(func() {
		// When the destination fails, closing the pipe tells the group.
		defer readEnd.Close()
		destination := cmp.Or(destination, io.Discard)
		if _, err := io.Copy(destination, readEnd); errors.Is(err, os.ErrDeadlineExceeded) {
			drain(destination, readEnd)
		}
	})
	return writeEnd, nil
}

// finish delivers what is in the pipes by now, and closes them.
func (o *output) finish() {
	o.stdout.Close()
	o.stderr.Close()
	for _, readEnd := range o.readEnds {
		_ = readEnd.SetReadDeadline(time.Now()) // It fails if the copy has ended.
	}
	o.copying.Wait()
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
