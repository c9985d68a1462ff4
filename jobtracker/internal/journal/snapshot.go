package journal

import (
	"io"
	"maps"
	"slices"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/mapred/id"
)

// Snapshot returns a consistent copy of the file, and the hashes of the shipped
// files of the jobs that have not ended in it.
func (j *Journal) Snapshot() (content io.ReadCloser, shipped []string, err error) {
	needed := map[string]bool{}
	err = j.db.View(func(tx *boltfile.Tx) error {
		err := j.eachJob(tx, func(_ id.Job, bucket *boltfile.Bucket) error {
			if bucket.Get(statusKey) != nil {
				return nil
			}
			plan, err := readPlan(bucket)
			for _, file := range plan.Job.GetSpec().ShippedFiles() {
				needed[file.Sha256] = true
			}
			return err
		})
		if err == nil {
			content, err = tx.Snapshot()
		}
		return err
	})
	return content, slices.Sorted(maps.Keys(needed)), err
}
