package script

import (
	"bytes"
	"cmp"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A pairFunc takes a pair: a line, cut into its key and its tail.
//
// The tail is empty if the line had no separator after its key. Otherwise it is one
// byte that stands for the separator, and then the value. So "key" and "key<TAB>"
// stay apart, and a tail is a slice of its line.
//
// The two are no struct, since Go would not keep that in registers, and copying it
// costs a job with short lines a tenth of its time.
type pairFunc func(key, tail []byte) error

func valueOf(tail []byte) []byte { return tail[min(1, len(tail)):] }

// A keyRule ends a line's key after so many fields, or else at the line's end.
type keyRule struct {
	separator []byte
	fields    int
}

func (k *keyRule) split(line []byte) (key, tail []byte) {
	end := 0
	for range k.fields {
		length := bytes.Index(line[end:], k.separator)
		if length < 0 {
			return line, nil
		}
		end += length + len(k.separator)
	}
	return line[:end-len(k.separator)], line[end-1:]
}

// lineRules are a job's rules for turning pairs into lines and back.
type lineRules struct {
	order order

	// hadoop means that a bare CR ends a line, and that a key with no value is
	// written with a separator.
	hadoop    bool
	lineLimit int

	wholeFiles, keepHeader bool

	keyValueInput     *keyRule // nil unless the input has keys of its own
	showInputKey      bool
	mapInputSeparator []byte

	mapOutput, combineOutput, reduceOutput keyRule

	reduceInputSeparator, mapPartSeparator, reducePartSeparator []byte
}

func newLineRules(script *pb.Script, settings config.Settings) *lineRules {
	r := &lineRules{
		order:     newOrder(script, settings),
		hadoop:    script.HadoopLines,
		lineLimit: int(config.RecordLimit.Get(settings)),
	}
	r.readInputSettings(settings)

	// Without Hadoop's rules a line changes only on request, so a separator that
	// is not set is the one that the line already has.
	separator := func(setting config.Setting[string], current string) string {
		if r.hadoop || setting.IsSet(settings) {
			return setting.Get(settings)
		}
		return current
	}
	mapOutput := config.MapOutputSeparator.Get(settings)
	reduceInput := separator(config.ReduceInputSeparator, mapOutput)
	reduceOutput := separator(config.ReduceOutputSeparator, cmp.Or(reduceInput, mapOutput))
	keyFields := max(config.MapKeyFields.Get(settings), orderingFields(settings).LastField())
	r.mapOutput = keyRule{[]byte(mapOutput), keyFields}
	r.reduceOutput = keyRule{[]byte(reduceOutput), config.ReduceKeyFields.Get(settings)}
	r.reduceInputSeparator = []byte(reduceInput)
	r.mapPartSeparator = []byte(separator(config.OutputSeparator, mapOutput))
	r.reducePartSeparator = []byte(separator(config.OutputSeparator, reduceOutput))

	// A combiner's lines are read like a reducer's, but must give back whole keys.
	r.combineOutput = r.reduceOutput
	if reduceOutput == mapOutput {
		r.combineOutput = r.mapOutput
	}
	return r
}

func (r *lineRules) readInputSettings(settings config.Settings) {
	r.mapInputSeparator = []byte(config.MapInputSeparator.Get(settings))
	r.wholeFiles, r.keepHeader = input.IsWholeFile(settings), config.Header.Get(settings) == "keep"
	switch config.InputFormat.Get(settings) {
	case "key-value":
		firstByte := config.KeyValueSeparator.Get(settings)[:1]
		r.keyValueInput = &keyRule{separator: []byte(firstByte), fields: 1}
		r.showInputKey = true
	case "n-line":
		r.showInputKey = r.hadoop
	}
	if config.IgnoreInputKey.IsSet(settings) {
		r.showInputKey = !config.IgnoreInputKey.Get(settings)
	}
}

// splitCombined cuts a combiner's line. Under Hadoop's rules a key with too few
// fields was given to it with a separator, which is no part of the key.
func (r *lineRules) splitCombined(line []byte) (key, tail []byte) {
	key, tail = r.combineOutput.split(line)
	if r.hadoop && len(tail) == 0 {
		key = bytes.TrimSuffix(key, r.reduceInputSeparator)
	}
	return key, tail
}

// appendLine appends a pair as a line without its end.
func (r *lineRules) appendLine(line, key, tail, separator []byte) []byte {
	line = append(line, key...)
	if len(tail) > 0 || r.hadoop {
		line = append(line, separator...)
	}
	return append(line, valueOf(tail)...)
}
