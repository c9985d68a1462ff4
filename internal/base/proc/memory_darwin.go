package proc

import "errors"

// A MemoryMeter measures the processes below this one, on Linux.
type MemoryMeter struct {
	ExceptUnforked bool
}

// Exceeds always fails.
func (*MemoryMeter) Exceeds(int64) (bool, error) { return false, errors.New("that needs Linux") }
