package worker

import "bytes"

// Grouped keys
//
// The shuffle knows only the byte order of keys, and a job's Group may be any part
// of a key, or no part at all. So the key of the shuffle is the group, a zero byte
// and then the job's key. To keep zero out of the group, its bytes 0 and 1 are
// written as 1 1 and 1 2, which leaves the order of groups as it was.

const groupEnd, groupEscape = 0, 1

func appendGroupedKey(dst, group, key []byte) []byte {
	for _, b := range group {
		if b <= groupEscape {
			dst = append(dst, groupEscape, b+1)
		} else {
			dst = append(dst, b)
		}
	}
	return append(append(dst, groupEnd), key...)
}

// escapedGroup returns the start of a grouped key, which all of its group share.
func escapedGroup(grouped []byte) []byte { return grouped[:bytes.IndexByte(grouped, groupEnd)] }

// appendGroup appends the group of a grouped key, as the job gave it.
func appendGroup(dst, grouped []byte) []byte {
	for i := 0; grouped[i] != groupEnd; i++ {
		b := grouped[i]
		if b == groupEscape {
			i++
			b = grouped[i] - 1
		}
		dst = append(dst, b)
	}
	return dst
}

// jobsKey returns the key that the job emitted, given that of the shuffle.
func (p *program[V]) jobsKey(shuffled []byte) []byte {
	if p.job.Group == nil {
		return shuffled
	}
	return shuffled[len(escapedGroup(shuffled))+1:]
}

// groupPartitioner makes a partitioner look only at a grouped key's group.
func (p *program[V]) groupPartitioner(partition func(key []byte) int) func(grouped []byte) int {
	if p.job.TotalOrder { // Its boundaries are keys of the shuffle.
		return func(grouped []byte) int { return partition(escapedGroup(grouped)) }
	}
	var group []byte
	return func(grouped []byte) int {
		group = appendGroup(group[:0], grouped)
		return partition(group)
	}
}

// Key returns the key with which Map emitted the value that Reduce has in hand. In a
// job with a Group function, that changes as Reduce ranges over the values. It is
// valid until the next value, and must not be changed.
func (r *Reducer[V]) Key() []byte {
	key := r.in.ValueKey()
	if key == nil {
		return nil
	}
	return clip(r.program.jobsKey(key))
}
