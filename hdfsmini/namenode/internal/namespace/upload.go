package namespace

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// ErrNoUpload is the answer to a writer whose upload is over.
var ErrNoUpload = status.Errorf(codes.Aborted,
	"the upload has ended, or its writer was silent for longer than %s; write the file again",
	config.UploadLease.Name)

// freeSlot returns the slot for a new file.
func (t Tx) freeSlot(name string, replace bool) (slot, error) {
	found, err := t.find(name)
	switch {
	case err != nil:
		return slot{}, err
	case found.entry.GetDirectory():
		return slot{}, status.Error(codes.AlreadyExists, "is a directory")
	case found.entry != nil && !replace:
		return slot{}, status.Error(codes.AlreadyExists, "file exists")
	}
	return found, nil
}

// Create records an upload, if the path could take it now.
func (t Tx) Create(name string, replace bool, blockSize int64, replication uint32) (*hdfspb.Entry, error) {
	if _, err := t.freeSlot(name, replace); err != nil {
		return nil, err
	}
	id, err := t.nextFileID()
	if err != nil {
		return nil, err
	}
	upload := &hdfspb.Entry{Id: id, BlockSize: blockSize, Replication: replication}
	return upload, boltfile.Put(t.tx.Bucket(uploadsBucket), idKey(id), upload)
}

// newSeries is random, so that a namespace restored from a backup neither hands
// out the ids of files written since, nor takes them for its own.
func newSeries() uint64 { return block.Series(rand.Uint64()) }

func (t Tx) nextFileID() (uint64, error) {
	bucket, key := t.tx.Bucket(seriesBucket), idKey(t.series)
	latest := &hdfspb.Entry{Id: t.series}
	if _, err := get(bucket, key, latest); err != nil {
		return 0, err
	}
	latest.Id++
	return latest.GetId(), boltfile.Put(bucket, key, latest)
}

// LatestFileIDs calls visit with the last id handed out in each series.
func (t Tx) LatestFileIDs(visit func(id uint64)) error {
	return each(t.tx.Bucket(seriesBucket), func(latest *hdfspb.Entry) { visit(latest.GetId()) })
}

// Unused reports whether no file was ever created here.
func (t Tx) Unused() bool {
	first, _ := t.tx.Bucket(seriesBucket).Cursor().First()
	return first == nil
}

// Uploads calls visit with each upload.
func (t Tx) Uploads(visit func(*hdfspb.Entry)) error { return each(t.tx.Bucket(uploadsBucket), visit) }

// Complete gives an upload its size and name. It returns the file, and the id
// of the one that it replaced, or 0.
func (t Tx) Complete(
	id uint64, size int64, name string, replace bool,
) (file *hdfspb.Entry, replaced uint64, err error) {
	file = &hdfspb.Entry{}
	if found, err := get(t.tx.Bucket(uploadsBucket), idKey(id), file); err != nil || !found {
		return nil, 0, cmp.Or(err, ErrNoUpload)
	}
	target, err := t.freeSlot(name, replace)
	if err != nil {
		return nil, 0, err
	}
	file.Size, file.ModifiedUnixNanos = size, time.Now().UnixNano()
	if err := t.put(target.key, file); err != nil {
		return nil, 0, err
	}
	return file, target.entry.GetId(), t.Abandon(id)
}

// Abandon forgets an upload.
func (t Tx) Abandon(id uint64) error {
	uploads := t.tx.Bucket(uploadsBucket)
	if uploads.Get(idKey(id)) == nil {
		return ErrNoUpload
	}
	return uploads.Delete(idKey(id))
}

// ResetFileIDs readies a backup for use, so that it has no block deleted.
//
// A replica counts as garbage if its file's id was handed out here and the file is
// gone. But an upload in the backup may have become a file since, and would be taken
// for abandoned. So the uploads are dropped, and every series is set back to having
// handed out nothing. No series is drawn twice, so no id is used again.
func (t Tx) ResetFileIDs() error {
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
