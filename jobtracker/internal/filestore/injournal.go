package filestore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/rpc"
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

// copyToJournal stores a file from its start. Two that store one hash at once write the same records.
func (s *Store) copyToJournal(hash string, file io.ReadSeeker) error {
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
		s.mu.Lock()
		s.kept[hash] = time.Now()
		s.mu.Unlock()
		put := func(tx *boltfile.Tx) error { return putPiece(tx, hash, size, data, whole) }
		if err := s.journal.Update(put); err != nil {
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
func (s *Store) get(hash string, key []byte, record proto.Message) error {
	return s.journal.View(func(tx *boltfile.Tx) error {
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

func (s *Store) sizeInJournal(hash string) (int64, error) {
	var file pb.ShippedFile
	err := s.get(hash, sizeKey, &file)
	return file.Size, err
}

// readInJournal holds no transaction while use runs, which would hold up changes. It joins
// chunks, since a leader asks the other masters before each message that it sends.
func (s *Store) readInJournal(hash string, use func([]byte) error) error {
	size, err := s.sizeInJournal(hash)
	var piece []byte
	for offset := int64(0); err == nil && offset < size; offset += chunkSize {
		var chunk pb.Chunk
		if err := s.get(hash, offsetKey(offset), &chunk); err != nil {
			return err
		}
		if piece = append(piece, chunk.Data...); len(piece) >= rpc.ChunkSize || offset+chunkSize >= size {
			err, piece = use(piece), nil
		}
	}
	return err
}

func (s *Store) sweepJournal(used map[string]bool) error {
	maps.DeleteFunc(s.kept, func(_ string, at time.Time) bool { return time.Since(at) > grace })
	if time.Since(s.opened) <= grace {
		return nil
	}
	var unused [][]byte
	err := s.journal.View(func(tx *boltfile.Tx) error {
		files := tx.Bucket(filesBucket)
		if files == nil {
			return nil
		}
		return files.ForEachBucket(func(hash []byte) error {
			if !used[string(hash)] && s.kept[string(hash)].IsZero() {
				unused = append(unused, slices.Clone(hash))
			}
			return nil
		})
	})
	for _, hash := range unused {
		remove := func(tx *boltfile.Tx) error { return tx.Bucket(filesBucket).DeleteBucket(hash) }
		err = errors.Join(err, s.journal.Update(remove))
	}
	return err
}
