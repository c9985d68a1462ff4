package proc

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// A MemoryMeter measures the processes below this one, again and again. It reads
// about any other process only once, so a busy host does not make it slow.
type MemoryMeter struct {
	// ExceptUnforked leaves out the mappings that are marked MADV_DONTFORK.
	ExceptUnforked bool

	isBelow map[int]bool // for each pid of the last listing
}

// Exceeds reports whether the processes hold more than limit bytes. A page that
// several processes share is divided among them.
func (m *MemoryMeter) Exceeds(limit int64) (bool, error) {
	below, err := m.descendants()
	if err != nil {
		return false, err
	}
	// Resident sizes are cheap to read, but count a shared page each time.
	var resident int64
	for _, process := range below {
		resident += process.ResidentBytes
	}
	if resident <= limit {
		return false, nil
	}
	var held int64
	for _, process := range below {
		// Between vfork and exec, a child shows its parent's memory as its own.
		parent, known := below[process.Parent]
		if !known || parent.ResidentBytes != process.ResidentBytes {
			held += m.share(process)
		}
	}
	return held > limit, nil
}

// descendants includes a process that has lost its parent since it was first seen.
func (m *MemoryMeter) descendants() (map[int]Info, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	isBelow, candidates := map[int]bool{}, map[int]Info{}
	for _, process := range all {
		below, seen := m.isBelow[process.PID]
		isBelow[process.PID] = below
		if seen && !below {
			continue
		}
		if info, err := describe(process); err == nil { // or it has ended
			candidates[process.PID] = info
		}
	}
	self, below := os.Getpid(), map[int]Info{}
	for found := true; found; {
		found = false
		for pid, info := range candidates {
			if isBelow[pid] || isBelow[info.Parent] || info.Parent == self {
				isBelow[pid], below[pid], found = true, info, true
				delete(candidates, pid)
			}
		}
	}
	m.isBelow = isBelow
	return below, nil
}

// share returns a process's proportional set size.
func (m *MemoryMeter) share(process Info) (total int64) {
	file, err := os.Open(fmt.Sprintf("/proc/%d/smaps", process.PID))
	if os.IsPermission(err) {
		return process.ResidentBytes // It hides its mappings.
	} else if err != nil {
		return 0 // It has ended.
	}
	defer file.Close()
	var ofMapping int64
	for lines := bufio.NewScanner(file); lines.Scan(); {
		switch name, value, _ := strings.Cut(lines.Text(), ":"); name {
		case "Pss":
			kib, _ := strconv.ParseInt(strings.Trim(value, " kB"), 10, 64)
			ofMapping = kib << 10
		case "VmFlags": // a mapping's last line
			if !m.ExceptUnforked || !slices.Contains(strings.Fields(value), "dc") {
				total += ofMapping
			}
		}
	}
	return total
}
