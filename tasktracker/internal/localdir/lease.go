package localdir

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mrmini/mrmini/internal/mapred/id"
)

// A Lease is the directories that an attempt may write in.
type Lease struct {
	Home *Dir   // for its output, its log and its working directory
	Dirs []*Dir // for its spills: every usable directory, starting with Home

	expected int64
	fills    []int64 // of each of Dirs, when the lease began
}

// Lease chooses directories for an attempt that is expected to write about the
// given number of bytes.
//
// Each kind of task takes them in a turn of its own, so that reduces cannot leave all
// map output on one disk. Under least-used, the turn only breaks ties.
func (s *Set) Lease(kind id.Kind, expected int64) (*Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.noneUsable(); err != nil {
		return nil, err
	}
	usable := slices.Concat(s.disks[s.turn[kind]:], s.disks[:s.turn[kind]])
	usable = slices.DeleteFunc(usable, func(d *disk) bool { return d.problem != nil })
	if s.leastUsed {
		slices.SortStableFunc(usable, func(a, b *disk) int { return cmp.Compare(a.dir.used.Load(), b.dir.used.Load()) })
	}
	s.turn[kind] = slices.Index(s.disks, usable[0]) + 1

	lease := &Lease{Home: usable[0].dir, expected: expected}
	for _, d := range usable {
		lease.Dirs, lease.fills = append(lease.Dirs, d.dir), append(lease.fills, d.dir.fills.Load())
	}
	lease.Home.Account(expected)
	return lease, nil
}

// Release ends the lease.
func (l *Lease) Release() { l.Home.Account(-l.expected) }

// Trouble checks the lease's directories now, and says which has failed or
// filled since the lease began, if any has.
func (l *Lease) Trouble() error {
	for i, dir := range l.Dirs {
		if err := dir.check(); err != nil {
			return err
		}
		if dir.fills.Load() != l.fills[i] {
			return fmt.Errorf("local directory %s has filled up", dir.Path)
		}
	}
	return nil
}

// Account records that bytes were added to the directory, or removed.
func (d *Dir) Account(bytes int64) { d.used.Add(bytes) }
