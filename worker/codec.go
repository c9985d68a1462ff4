package worker

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
)

// A Codec turns a job's values into bytes and back.
type Codec[V any] interface {
	// Append appends the form in which a value travels to its reducer.
	Append(dst []byte, value V) ([]byte, error)
	// Decode reverses Append. The value may refer to data.
	Decode(data []byte) (V, error)
	// AppendText appends the form in which a value is written to the output.
	AppendText(dst []byte, value V) ([]byte, error)
}

// The ready codecs. Numbers are written in decimal, with the fewest digits that
// read back the same, and bytes and strings as they are.
var (
	Int64   Codec[int64]   = int64Codec{}
	Float64 Codec[float64] = float64Codec{}
	Bytes   Codec[[]byte]  = rawCodec[[]byte]{}
	String  Codec[string]  = rawCodec[string]{}

	// None is for jobs that need only keys, which are written with no tab.
	None Codec[struct{}] = noneCodec{}
)

// JSON returns a codec that uses encoding/json, so only exported fields reach
// the reducer. A string that is not UTF-8 is an error, since JSON cannot hold it.
func JSON[V any]() Codec[V] { return jsonCodec[V]{} }

type int64Codec struct{}

func (int64Codec) Append(dst []byte, value int64) ([]byte, error) {
	return binary.AppendVarint(dst, value), nil
}

func (int64Codec) Decode(data []byte) (int64, error) {
	value, size := binary.Varint(data)
	if size <= 0 || size != len(data) {
		return 0, fmt.Errorf("%.20x is not an encoded int64", data)
	}
	return value, nil
}

func (int64Codec) AppendText(dst []byte, value int64) ([]byte, error) {
	return strconv.AppendInt(dst, value, 10), nil
}

type float64Codec struct{}

func (float64Codec) Append(dst []byte, value float64) ([]byte, error) {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(value)), nil
}

func (float64Codec) Decode(data []byte) (float64, error) {
	if len(data) != 8 {
		return 0, fmt.Errorf("%.20x is not an encoded float64", data)
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(data)), nil
}

func (float64Codec) AppendText(dst []byte, value float64) ([]byte, error) {
	return strconv.AppendFloat(dst, value, 'f', -1, 64), nil
}

type rawCodec[V string | []byte] struct{}

func (rawCodec[V]) Append(dst []byte, value V) ([]byte, error) { return append(dst, value...), nil }

func (rawCodec[V]) Decode(data []byte) (V, error) { return V(data), nil }

func (c rawCodec[V]) AppendText(dst []byte, value V) ([]byte, error) { return c.Append(dst, value) }

type noneCodec struct{}

func isNone(codec any) bool {
	_, none := codec.(noneCodec)
	return none
}

func (noneCodec) Append(dst []byte, _ struct{}) ([]byte, error) { return dst, nil }

func (noneCodec) Decode([]byte) (struct{}, error) { return struct{}{}, nil }

func (noneCodec) AppendText(dst []byte, _ struct{}) ([]byte, error) { return dst, nil }
