package filestore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// In the journal, the bucket "files" has a bucket for each hash:
//
//	offset, big-endian -> Chunk
//	"size"             -> ShippedFile with only a size, once the file is whole
var (
	filesBucket = []byte("files")
	sizeKey     = []byte("size")
)

const (
	chunkSize = 64 << 10
	// Every turn of the scheduler waits for the transaction before it.
	bytesPerUpdate = 16 * chunkSize
)

// journalFiles are the files in the journal. Their grace is not stored: it starts
// again with each new leader.
type journalFiles struct {
	db     *boltfile.File
	opened time.Time

	mu   sync.Mutex // keeps sweep from removing what has just been promised
	kept map[string]time.Time
}

func newJournalFiles(db *boltfile.File) *journalFiles {
	return &journalFiles{db: db, opened: time.Now(), kept: map[string]time.Time{}}
}

func (j *journalFiles) renew(hash string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.kept[hash] = time.Now()
}

// put stores a file from its start. Two that store one hash at once write the same records.
func (j *journalFiles) put(hash string, file io.ReadSeeker) error {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	var size int64
	for whole := false; !whole; {
		data, err := io.ReadAll(io.LimitReader(file, bytesPerUpdate))
		if err != nil {
			return err
		}
		whole = len(data) < bytesPerUpdate
		j.renew(hash)
		put := func(tx *boltfile.Tx) error { return putPiece(tx, hash, size, data, whole) }
		if err := j.db.Update(put); err != nil {
			return err
		}
		size += int64(len(data))
	}
	return nil
}

func putPiece(tx *boltfile.Tx, hash string, offset int64, data []byte, last bool) error {
	files, err := tx.CreateBucketIfNotExists(filesBucket)
	if err != nil {
		return err
	}
	bucket, err := files.CreateBucketIfNotExists([]byte(hash))
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(data, chunkSize) {
		if err := boltfile.Put(bucket, offsetKey(offset), &pb.Chunk{Data: chunk}); err != nil {
			return err
		}
		offset += int64(len(chunk))
	}
	if !last {
		return nil
	}
	return boltfile.Put(bucket, sizeKey, &pb.ShippedFile{Size: offset})
}

func offsetKey(offset int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(offset)) }

// get reads one of a file's records.
func (j *journalFiles) get(hash string, key []byte, record proto.Message) error {
	return j.db.View(func(tx *boltfile.Tx) error {
		var value []byte
		if files := tx.Bucket(filesBucket); files != nil && files.Bucket([]byte(hash)) != nil {
			value = files.Bucket([]byte(hash)).Get(key)
		}
		if value == nil {
			return fmt.Errorf("%s: %w", hash, fs.ErrNotExist)
		}
		return boltfile.Decode(key, value, record)
	})
}

func (j *journalFiles) keep(hash string) (size int64, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	var file pb.ShippedFile
	if err := j.get(hash, sizeKey, &file); err != nil {
		return 0, err
	}
	j.kept[hash] = time.Now()
	return file.Size, nil
}

func (j *journalFiles) open(hash string) (io.ReadCloser, error) {
	var file pb.ShippedFile
	if err := j.get(hash, sizeKey, &file); err != nil {
		return nil, err
	}
	return io.NopCloser(&chunkReader{files: j, hash: hash, size: file.Size}), nil
}

// A chunkReader holds no transaction between reads, which would hold up changes.
type chunkReader struct {
	files        *journalFiles
	hash         string
	size, offset int64
	unread       []byte
}

func (r *chunkReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if r.offset == r.size {
			return 0, io.EOF
		}
		var chunk pb.Chunk
		if err := r.files.get(r.hash, offsetKey(r.offset), &chunk); err != nil {
			return 0, err
		}
		r.unread = chunk.Data
		r.offset += int64(len(chunk.Data))
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (j *journalFiles) sweep(used map[string]bool) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	maps.DeleteFunc(j.kept, func(_ string, at time.Time) bool { return time.Since(at) > grace })
	if time.Since(j.opened) <= grace {
		return nil
	}
	var unused [][]byte
	err := j.db.View(func(tx *boltfile.Tx) error {
		files := tx.Bucket(filesBucket)
		if files == nil {
			return nil
		}
		return files.ForEachBucket(func(hash []byte) error {
			if !used[string(hash)] && j.kept[string(hash)].IsZero() {
				unused = append(unused, slices.Clone(hash))
			}
			return nil
		})
	})
	for _, hash := range unused {
		remove := func(tx *boltfile.Tx) error { return tx.Bucket(filesBucket).DeleteBucket(hash) }
		err = errors.Join(err, j.db.Update(remove))
	}
	return err
}
