package replicate

import (
	"fmt"
	"sync/atomic"
	"time"
)

// diskTimeout is how long a write may take before the master stops.
const diskTimeout = time.Minute

// A disk watches the writes that a change must wait for.
type disk struct {
	fail  func(error)  // stops the master
	stuck atomic.Int32 // writes that have taken stallTimeout, and go on
}

// timeWrite is called before a write, and what it returns after it.
func (d *disk) timeWrite() (done func()) {
	slow := time.AfterFunc(stallTimeout, func() { d.stuck.Add(1) })
	hung := time.AfterFunc(diskTimeout, func() { d.fail(fmt.Errorf("a write to the disk has taken %v", diskTimeout)) })
	return func() {
		hung.Stop()
		if !slow.Stop() {
			d.stuck.Add(-1)
		}
	}
}

func (d *disk) isStuck() bool { return d.stuck.Load() > 0 }
