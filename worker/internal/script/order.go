package script

import (
	"encoding/binary"
	"fmt"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/config/keyfield"
	"github.com/mrmini/mrmini/internal/mapred/shuffle"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// keyField is the choice of partitioner and of comparator that uses key specs.
const keyField = "key-field"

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
	if config.Partitioner.Get(settings) == keyField {
		specs := config.PartitionerOptions.Get(settings)
		if config.PartitionFields.IsSet(settings) {
			specs = keyfield.FirstFields(config.PartitionFields.Get(settings))
		}
		o.partition = func(key []byte, partitions int) int {
			return specs.Partition(key, o.fieldSeparator, partitions)
		}
	}
	if config.Comparator.Get(settings) == keyField {
		o.comparator = config.ComparatorOptions.Get(settings)
	}
	if fields := orderingFields(settings); fields != nil {
		o.comparator = fields
		o.fieldSeparator = []byte(config.MapOutputSeparator.Get(settings))
	}
	if group := config.GroupBy.Get(settings); group != nil {
		o.partition = func(key []byte, partitions int) int {
			return group.Partition(key, o.fieldSeparator, partitions)
		}
	}
	return o
}

// orderingFields returns the fields of --group-by and then of --sort-by, or nil.
func orderingFields(settings config.Settings) keyfield.Specs {
	return append(config.GroupBy.Get(settings), config.SortBy.Get(settings)...)
}

// ignoredOptions returns a warning for key specs that lack their class, and so
// have no effect here or in Hadoop.
func ignoredOptions(settings config.Settings) []string {
	var warnings []string
	warnIfIgnored := func(class config.Setting[string], options *config.Info) {
		if settings[options.Name] != "" && class.Get(settings) != keyField {
			warning := fmt.Sprintf("%s has no effect without -D %s=%s", options.Name, class.Name, keyField)
			warnings = append(warnings, warning)
		}
	}
	warnIfIgnored(config.Partitioner, config.PartitionerOptions.Info)
	warnIfIgnored(config.Partitioner, config.PartitionFields.Info)
	warnIfIgnored(config.Comparator, config.ComparatorOptions.Info)
	return warnings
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
