package script

import (
	"encoding/binary"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/config/keyfield"
	"github.com/mrmini/mrmini/internal/mapred/shuffle"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// An order says which reducer gets a pair, and when.
type order struct {
	partition      func(key []byte, partitions int) int
	comparator     keyfield.Specs // none for byte order
	breakTies      bool           // by the whole key, so that a group has one key
	fieldSeparator []byte
}

func newOrder(script *pb.Script, settings config.Settings) order {
	o := order{
		partition:      shuffle.HashPartition,
		breakTies:      script.Aggregate,
		fieldSeparator: []byte(config.KeyFieldSeparator.Get(settings)),
	}
	if config.Comparator.Get(settings) == config.KeyField {
		o.comparator = config.ComparatorOptions.Get(settings)
	}
	if fields := orderingFields(settings); fields != nil {
		o.comparator = fields
		o.fieldSeparator = []byte(config.MapOutputSeparator.Get(settings))
	}
	var hashed keyfield.Specs
	switch {
	case config.GroupBy.IsSet(settings):
		hashed = config.GroupBy.Get(settings)
	case config.Partitioner.Get(settings) != config.KeyField:
		return o
	case config.PartitionFields.IsSet(settings):
		hashed = keyfield.FirstFields(config.PartitionFields.Get(settings))
	default:
		hashed = config.PartitionerOptions.Get(settings)
	}
	o.partition = func(key []byte, partitions int) int { return hashed.Partition(key, o.fieldSeparator, partitions) }
	return o
}

// orderingFields returns the fields of --group-by and then of --sort-by, or nil.
func orderingFields(settings config.Settings) keyfield.Specs {
	return append(config.GroupBy.Get(settings), config.SortBy.Get(settings)...)
}

// A shuffleEncoder turns pairs into the keys and values of the shuffle,
// which knows only byte order. With a comparator the key is a sort key, and the
// value holds the whole pair, so that keys that tie keep their own bytes.
type shuffleEncoder struct {
	order      *order
	key, value []byte
}

// encode returns slices that are valid until its next call.
func (e *shuffleEncoder) encode(key, tail []byte) (shuffleKey, value []byte) {
	if e.order.comparator == nil {
		return key, tail
	}
	e.key = e.order.comparator.AppendSortKey(e.key[:0], key, e.order.fieldSeparator)
	if e.order.breakTies {
		e.key = append(e.key, key...)
	}
	e.value = binary.AppendUvarint(e.value[:0], uint64(len(key)))
	e.value = append(e.value, key...)
	e.value = append(e.value, tail...)
	return e.key, e.value
}

// fromShuffle undoes shuffleEncoder.encode.
func (o *order) fromShuffle(shuffleKey, value []byte) (key, tail []byte) {
	if o.comparator == nil {
		return shuffleKey, value
	}
	keyLength, start := binary.Uvarint(value)
	keyAndTail := value[start:]
	return keyAndTail[:keyLength], keyAndTail[keyLength:]
}
