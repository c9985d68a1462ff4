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
	fields         keyfield.Specs // the comparator, if it is from --group-by and --sort-by
	sparesEmptyKey bool           // for notes
	breakTies      bool           // by the whole key, so that a group has one key
	fieldSeparator []byte
}

func newOrder(script *pb.Script, settings config.Settings) order {
	o := order{
		partition:      shuffle.HashPartition,
		breakTies:      script.Aggregate,
		sparesEmptyKey: config.HasRows(settings),
		fieldSeparator: []byte(config.KeyFieldSeparator.Get(settings)),
	}
	if config.Comparator.Get(settings) == config.KeyField {
		o.comparator = config.ComparatorOptions.Get(settings)
	}
	if o.fields = orderingFields(settings); o.fields != nil {
		o.comparator = o.fields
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

// shuffleTo returns a function that adds a pair to a shuffle, which knows only byte order.
// With a comparator the key is a sort key, and the value holds the whole pair, so that keys
// that tie keep their own bytes.
func (t *task) shuffleTo(add func(partition int, key, value []byte) error, partitions int) pairFunc {
	o := &t.order
	var sortKey, pair []byte
	return func(key, tail []byte) (err error) {
		fields := key
		if o.fields != nil {
			if fields, err = t.fieldsOf(key, tail); err != nil {
				return err
			}
		}
		partition := o.partition(fields, partitions)
		switch {
		case o.comparator != nil:
			if sortKey = o.comparator.AppendSortKey(sortKey[:0], fields, o.fieldSeparator); o.breakTies {
				sortKey = append(sortKey, key...)
			}
			pair = binary.AppendUvarint(pair[:0], uint64(len(key)))
			pair = append(append(pair, key...), tail...)
			return add(partition, sortKey, pair)
		case o.sparesEmptyKey && (len(key) == 0 || key[0] == 0):
			// A NUL before the keys that sort first leaves the empty key to notes, and all in order.
			sortKey = append(append(sortKey[:0], 0), key...)
			return add(partition, sortKey, tail)
		}
		return add(partition, key, tail)
	}
}

// fromShuffle undoes shuffleTo.
func (o *order) fromShuffle(shuffleKey, value []byte) (key, tail []byte) {
	if o.comparator == nil {
		if o.sparesEmptyKey && len(shuffleKey) > 0 && shuffleKey[0] == 0 {
			return shuffleKey[1:], value
		}
		return shuffleKey, value
	}
	keyLength, start := binary.Uvarint(value)
	keyAndTail := value[start:]
	return keyAndTail[:keyLength], keyAndTail[keyLength:]
}
