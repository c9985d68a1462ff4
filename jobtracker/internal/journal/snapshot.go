package journal

import (
	"io"
	"maps"
	"slices"
)

// Snapshot returns a consistent copy of the file, and the hashes of the shipped
// files of the jobs that have not ended in it.
func (j *Journal) Snapshot() (content io.ReadCloser, shipped []string, err error) {
	shipped, err = view(j, func(r *reader) []string {
		needed := map[string]bool{}
		for _, bucket := range r.jobs() {
			if r.final(bucket) == nil {
				addShipped(needed, r.plan(bucket))
			}
		}
		if r.err == nil {
			content, r.err = r.tx.Snapshot()
		}
		return slices.Sorted(maps.Keys(needed))
	})
	return content, shipped, err
}
