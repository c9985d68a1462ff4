package engine

import (
	"fmt"
	"os"
	"syscall"
	"unsafe"
)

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
