package namespace

import (
	"errors"
	"io"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// Snapshot returns a consistent copy of the file.
func (ns *Namespace) Snapshot() (content io.ReadCloser, err error) {
	err = ns.db.View(func(tx *boltfile.Tx) error {
		content, err = tx.Snapshot()
		return err
	})
	return content, err
}

// DisownUnnamed readies a backup for use, so that it has no block deleted.
//
// A replica counts as garbage if its file's id was handed out here and the file is
// gone. But an upload in the backup may have become a file since, and would be taken
// for abandoned. So the uploads are dropped, and every series is set back to having
// handed out nothing. No series is drawn twice, so no id is used again.
func (t Tx) DisownUnnamed() error {
	series := []uint64{t.series} // With one on record, the namespace is not Unused.
	if err := t.LatestFileIDs(func(id uint64) { series = append(series, block.Series(id)) }); err != nil {
		return err
	}
	for _, first := range series {
		if err := boltfile.Put(t.tx.Bucket(seriesBucket), idKey(first), &hdfspb.Entry{Id: first}); err != nil {
			return err
		}
	}
	deleted := t.tx.DeleteBucket(uploadsBucket)
	_, created := t.tx.CreateBucket(uploadsBucket)
	return errors.Join(deleted, created)
}
