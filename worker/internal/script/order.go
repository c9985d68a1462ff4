package script

import (
	"encoding/binary"
	"fmt"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/keyfield"
	"github.com/mrmini/mrmini/internal/shuffle"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// keyField is the choice of partitioner and of comparator that uses key specs.
const keyField = "key-field"

// An order says which reducer gets a record, and when.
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
	if config.Partitioner.Get(settings) == keyField {
		specs := config.PartitionerOptions.Get(settings)
		if config.PartitionFields.IsSet(settings) {
			specs = keyfield.FirstFields(config.PartitionFields.Get(settings))
		}
		o.partition = func(key []byte, partitions int) int { return specs.Partition(key, o.fieldSeparator, partitions) }
	}
	if config.Comparator.Get(settings) == keyField {
		o.comparator = config.ComparatorOptions.Get(settings)
	}
	return o
}

// ignoredOptions returns a warning for key specs that lack their class, and so
// have no effect here or in Hadoop.
func ignoredOptions(settings config.Settings) []string {
	var warnings []string
	check := func(class config.Setting[string], options *config.Info) {
		if settings[options.Name] != "" && class.Get(settings) != keyField {
			warnings = append(warnings, fmt.Sprintf("%s has no effect without -D %s=%s", options.Name, class.Name, keyField))
		}
	}
	check(config.Partitioner, config.PartitionerOptions.Info)
	check(config.Partitioner, config.PartitionFields.Info)
	check(config.Comparator, config.ComparatorOptions.Info)
	return warnings
}

// A shuffleEncoder turns records into the keys and values of the shuffle,
// which knows only byte order. With a comparator the key is a sort key, and the
// value holds the whole record, so that keys that tie keep their own bytes.
type shuffleEncoder struct {
	*format
	key, value []byte
}

// encode returns slices that are valid until its next call.
func (e *shuffleEncoder) encode(r record) (key, value []byte) {
	if e.comparator == nil {
		return r.key, r.tail
	}
	e.key = e.comparator.AppendSortKey(e.key[:0], r.key, e.fieldSeparator)
	if e.breakTies {
		e.key = append(e.key, r.key...)
	}
	e.value = binary.AppendUvarint(e.value[:0], uint64(len(r.key)))
	e.value = append(append(e.value, r.key...), r.tail...)
	return e.key, e.value
}

// fromShuffle undoes shuffleEncoder.encode.
func (o *order) fromShuffle(key, value []byte) record {
	if o.comparator == nil {
		return record{key, value}
	}
	length, start := binary.Uvarint(value)
	return record{value[start:][:length], value[start:][length:]}
}
