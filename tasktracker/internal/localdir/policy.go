package localdir

import (
	"cmp"
	"container/heap"

	"github.com/mrmini/mrmini/internal/mapred/id"
)

// A policy chooses each attempt's home. It is guarded by the Set's lock.
type policy interface {
	// choose is called only while some disk has no problem.
	choose(kind id.Kind) *disk
	// update is called after a disk's usage or problem has changed.
	update(*disk)
}

func newPolicy(name string, disks []*disk) policy {
	if name == "round-robin" {
		return &roundRobin{disks: disks}
	}
	byUse := &leastUsed{}
	for _, d := range disks {
		heap.Push(byUse, d)
	}
	return byUse
}

// roundRobin keeps a turn for each kind of task, so that reduces cannot take
// every other turn and leave all map output on one disk.
type roundRobin struct {
	disks []*disk
	turn  [2]int
}

func (r *roundRobin) choose(kind id.Kind) *disk {
	for {
		d := r.disks[r.turn[kind]]
		r.turn[kind] = (r.turn[kind] + 1) % len(r.disks)
		if d.problem == nil {
			return d
		}
	}
}

func (*roundRobin) update(*disk) {}

// usage is what the tracker has put on a disk. Free space would not tell apart
// directories that share a volume.
type usage struct {
	bytes     int64 // map output held, and expected of running attempts
	leases    int   // attempts that have had their home here
	heapIndex int
}

// leastUsed is a min-heap of disks, in which those with a problem come last.
type leastUsed []*disk

func (h *leastUsed) choose(id.Kind) *disk { return (*h)[0] }

func (h *leastUsed) update(d *disk) { heap.Fix(h, d.heapIndex) }

func (h *leastUsed) Len() int { return len(*h) }

func (h *leastUsed) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	if (a.problem == nil) != (b.problem == nil) {
		return a.problem == nil
	}
	return cmp.Or(cmp.Compare(a.bytes, b.bytes), cmp.Compare(a.leases, b.leases)) < 0
}

func (h *leastUsed) Swap(i, j int) {
	disks := *h
	disks[i], disks[j] = disks[j], disks[i]
	disks[i].heapIndex, disks[j].heapIndex = i, j
}

func (h *leastUsed) Push(d any) {
	d.(*disk).heapIndex = len(*h)
	*h = append(*h, d.(*disk))
}

func (*leastUsed) Pop() any { panic("localdir: a disk never leaves the heap") }
