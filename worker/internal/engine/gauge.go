package engine

import (
	"fmt"
	"math"
	"os"
	"sync/atomic"
	"syscall"
	"unsafe"
)

// A gauge shows a running call to those who watch it: the goroutine that
// reports progress, and a supervising process, which can still read it after a
// crash. It lives in mapped memory, outside Go's heap.
//
// The plain words are written for every record, so they are written with plain
// stores and only read atomically. Watchers can bear a stale value, and a lost
// increment still changes the word.
type gauge struct {
	reads     uint64 // records and values read
	itemsRead int64  // by the program
	rejected  int64  // of those
	fraction  uint64 // of the input, as the bits of a float64
	filesDone int64  // the most that a pass has been through

	_ [128]byte // A script's reader and writer run on different cores.

	ticks   uint64       // every other sign of progress
	waiting atomic.Int64 // calls that now wait for storage or map output
}

const gaugeSize = int(unsafe.Sizeof(gauge{}))

// newGauge returns a gauge, and the file through which a child can share it.
func newGauge() (*gauge, *os.File, error) {
	file, err := namelessFile()
	if err != nil {
		return nil, nil, err
	}
	if err := file.Truncate(int64(gaugeSize)); err != nil {
		return nil, nil, err
	}
	gauge, err := mapGauge(file)
	return gauge, file, err
}

// mapGauge maps the gauge in a file, for as long as the process lives.
func mapGauge(file *os.File) (*gauge, error) {
	memory, err := syscall.Mmap(int(file.Fd()), 0, gaugeSize, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map the progress gauge: %w", err)
	}
	return (*gauge)(unsafe.Pointer(&memory[0])), nil
}

func (g *gauge) activity() uint64 { return atomic.LoadUint64(&g.reads) + atomic.LoadUint64(&g.ticks) }

// rewind readies the gauge for another attempt. Of the other words only changes count.
func (g *gauge) rewind() { g.itemsRead, g.fraction, g.filesDone = 0, 0, 0 }

func (g *gauge) setFraction(done, total int64) {
	g.fraction = math.Float64bits(min(1, float64(done)/float64(max(1, total))))
}

func (g *gauge) loadFraction() float32 {
	return float32(math.Float64frombits(atomic.LoadUint64(&g.fraction)))
}

// worthMeasuring reports whether to update the fraction at the nth read: always
// at first, in case records are few and slow, and then seldom.
func worthMeasuring(n int64) bool { return n < 1024 || n%64 == 0 }
