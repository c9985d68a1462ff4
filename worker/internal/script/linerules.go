package script

import (
	"bytes"
	"cmp"

	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A record is a line, cut after its key.
type record struct {
	key []byte
	// tail is empty if the line had no separator after its key. Otherwise it is
	// one byte that stands for the separator, and then the value. So "key" and
	// "key<TAB>" stay apart, and a tail is a slice of its line.
	tail []byte
}

func (r record) value() []byte { return r.tail[min(1, len(r.tail)):] }

// A keyRule ends a line's key at the nth separator, or else at the line's end.
type keyRule struct {
	separator []byte
	n         int
}

func (k *keyRule) split(line []byte) record {
	end := 0
	for range k.n {
		length := bytes.Index(line[end:], k.separator)
		if length < 0 {
			return record{key: line}
		}
		end += length + len(k.separator)
	}
	return record{key: line[:end-len(k.separator)], tail: line[end-1:]}
}

// A format is a job's rules for turning records into lines and back.
type format struct {
	order

	// hadoop means that a bare CR ends a line, and that a key with no value is
	// written with a separator.
	hadoop    bool
	lineLimit int

	keyValueInput     *keyRule // nil unless the input has keys of its own
	showInputKey      bool
	mapInputSeparator []byte

	mapOutput, combineOutput, reduceOutput keyRule

	reduceInputSeparator, mapPartSeparator, reducePartSeparator []byte
}

func newFormat(script *pb.Script, settings config.Settings) *format {
	f := &format{
		order:     newOrder(script, settings),
		hadoop:    script.HadoopLines,
		lineLimit: int(config.RecordLimit.Get(settings)),
	}
	f.readInputSettings(settings)

	// Without Hadoop's rules a line changes only on request, so a separator that
	// is not set is the one that the line already has.
	separator := func(setting config.Setting[string], current string) string {
		if f.hadoop || setting.IsSet(settings) {
			return setting.Get(settings)
		}
		return current
	}
	mapOutput := config.MapOutputSeparator.Get(settings)
	reduceInput := separator(config.ReduceInputSeparator, mapOutput)
	reduceOutput := separator(config.ReduceOutputSeparator, cmp.Or(reduceInput, mapOutput))
	f.mapOutput = keyRule{[]byte(mapOutput), config.MapKeyFields.Get(settings)}
	f.reduceOutput = keyRule{[]byte(reduceOutput), config.ReduceKeyFields.Get(settings)}
	f.reduceInputSeparator = []byte(reduceInput)
	f.mapPartSeparator = []byte(separator(config.OutputSeparator, mapOutput))
	f.reducePartSeparator = []byte(separator(config.OutputSeparator, reduceOutput))

	// A combiner's lines are read like a reducer's, but must give back whole keys.
	f.combineOutput = f.reduceOutput
	if reduceOutput == mapOutput {
		f.combineOutput = f.mapOutput
	}
	return f
}

func (f *format) readInputSettings(settings config.Settings) {
	f.mapInputSeparator = []byte(config.MapInputSeparator.Get(settings))
	switch config.InputFormat.Get(settings) {
	case "key-value":
		f.keyValueInput = &keyRule{[]byte(config.KeyValueSeparator.Get(settings))[:1], 1}
		f.showInputKey = true
	case "n-line":
		f.showInputKey = f.hadoop
	}
	if config.IgnoreInputKey.IsSet(settings) {
		f.showInputKey = !config.IgnoreInputKey.Get(settings)
	}
}

// splitCombined cuts a combiner's line. Under Hadoop's rules a key with too few
// fields was given to it with a separator, which is no part of the key.
func (f *format) splitCombined(line []byte) record {
	r := f.combineOutput.split(line)
	if f.hadoop && len(r.tail) == 0 {
		r.key = bytes.TrimSuffix(r.key, f.reduceInputSeparator)
	}
	return r
}

// appendLine appends r as a line without its end.
func (f *format) appendLine(line []byte, r record, separator []byte) []byte {
	line = append(line, r.key...)
	if len(r.tail) > 0 || f.hadoop {
		line = append(line, separator...)
	}
	return append(line, r.value()...)
}
