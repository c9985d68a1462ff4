package boltfile

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"google.golang.org/protobuf/proto"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Put stores a record under key.
func Put(bucket *Bucket, key []byte, record proto.Message) error {
	value, err := Encode(key, record)
	if err != nil {
		return err
	}
	return bucket.Put(key, value)
}

// Encode returns the value that Put stores: the record, then a CRC-32C of the
// key and the record.
func Encode(key []byte, record proto.Message) ([]byte, error) {
	body, err := proto.Marshal(record)
	return binary.BigEndian.AppendUint32(body, checksum(key, body)), err
}

// Decode reads a stored value. The record shares no memory with it.
func Decode(key, value []byte, record proto.Message) error {
	body, err := unseal(key, value)
	if err != nil {
		return err
	}
	return proto.Unmarshal(body, record)
}

func unseal(key, value []byte) ([]byte, error) {
	end := len(value) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(value[end:]) != checksum(key, value[:end]) {
		return nil, fmt.Errorf("%w: record %.80q fails its checksum", ErrDamaged, key)
	}
	return value[:end], nil
}

func checksum(key, body []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, body)
}
