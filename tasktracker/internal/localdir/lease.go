package localdir

import (
	"fmt"
	"slices"

	"github.com/mrmini/mrmini/internal/mapred/id"
)

// A Lease is the directories that an attempt may write in.
type Lease struct {
	Home *Dir   // for its output, its log and its working directory
	Dirs []*Dir // for its spills: every usable directory, starting with Home

	expected int64
	setbacks []int // of each of Dirs, when the lease began
}

// Lease chooses directories for an attempt that is expected to write about the
// given number of bytes.
func (s *Set) Lease(kind id.Kind, expected int64) (*Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.noneUsable(); err != nil {
		return nil, err
	}
	home := s.policy.choose(kind)
	home.leases++
	home.bytes += expected
	s.policy.update(home)

	lease := &Lease{Home: home.dir, expected: expected}
	first := slices.Index(s.disks, home)
	for _, d := range slices.Concat(s.disks[first:], s.disks[:first]) {
		if d.problem == nil {
			lease.Dirs, lease.setbacks = append(lease.Dirs, d.dir), append(lease.setbacks, d.setbacks)
		}
	}
	return lease, nil
}

// Release ends the lease.
func (l *Lease) Release() { l.Home.Account(-l.expected) }

// Trouble checks the lease's directories now, and says which has failed or
// filled since the lease began, if any has.
func (l *Lease) Trouble() error {
	for _, dir := range l.Dirs {
		dir.check()
	}
	set := l.Home.disk.set
	set.mu.Lock()
	defer set.mu.Unlock()
	for i, dir := range l.Dirs {
		if err := dir.Err(); err != nil {
			return err
		}
		if dir.disk.setbacks != l.setbacks[i] {
			return fmt.Errorf("local directory %s has filled up", dir.Path)
		}
	}
	return nil
}

// Account records that bytes were added to the directory, or removed.
func (d *Dir) Account(bytes int64) {
	set := d.disk.set
	set.mu.Lock()
	defer set.mu.Unlock()
	if d.disk.dir == d {
		d.disk.bytes += bytes
		set.policy.update(d.disk)
	}
}
