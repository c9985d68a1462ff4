package replicate

import (
	"github.com/hashicorp/raft"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/proto/masterpb"
)

// A change is a masterpb.Change, with its place in the log.
type change struct {
	index, term uint64
	base        *boltfile.Digest
	writes      []boltfile.Write
}

// encodeChange adds a checksum, which Raft's log lacks.
func encodeChange(term uint64, base *boltfile.Digest, writes []boltfile.Write) ([]byte, error) {
	encoded := &masterpb.Change{Term: term, Base: (*uint64)(base)}
	for _, w := range writes {
		write := &masterpb.Write{Op: int32(w.Op), Bucket: w.Bucket, Key: w.Key, Value: w.Value}
		encoded.Writes = append(encoded.Writes, write)
	}
	return boltfile.Encode(nil, encoded)
}

func decodeChange(entry *raft.Log) (change, error) {
	var encoded masterpb.Change
	err := boltfile.Decode(nil, entry.Data, &encoded)
	c := change{index: entry.Index, term: encoded.Term, base: (*boltfile.Digest)(encoded.Base)}
	for _, w := range encoded.Writes {
		c.writes = append(c.writes, boltfile.Write{Op: boltfile.Op(w.Op), Bucket: w.Bucket, Key: w.Key, Value: w.Value})
	}
	return c, err
}
