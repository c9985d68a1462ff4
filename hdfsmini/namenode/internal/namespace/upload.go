package namespace

import (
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

// vacancy returns the slot for a new file.
func (t Tx) vacancy(name string, replace bool) (slot, error) {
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
	if _, err := t.vacancy(name, replace); err != nil {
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
	if value := bucket.Get(key); value != nil {
		if err := boltfile.Decode(key, value, latest); err != nil {
			return 0, err
		}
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
	value := t.tx.Bucket(uploadsBucket).Get(idKey(id))
	if value == nil {
		return nil, 0, ErrNoUpload
	}
	file = &hdfspb.Entry{}
	if err := boltfile.Decode(idKey(id), value, file); err != nil {
		return nil, 0, err
	}
	target, err := t.vacancy(name, replace)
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
