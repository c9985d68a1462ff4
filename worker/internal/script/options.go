package script

import (
	"bytes"
	"cmp"
	"time"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/placeholder"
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

// options are all that a job's script and settings say, read once.
type options struct {
	mapper, combiner, reducer *command // nil if the job has none
	aggregates                bool     // in place of a reducer
	order                     order
	sortMemory                int64
	// placeholders is nil unless the job is one of "mrmini each", whose command is the mapper.
	placeholders *placeholder.Command

	// hadoopTasks means that commands get Hadoop's variables, and a combiner may change keys.
	hadoopTasks       bool
	reporterPrefix    string
	backgroundTimeout time.Duration
	commandTimeout    time.Duration // 0 is none
	anyExitIsOK       bool
	okExitCodes       []int

	settingVariables []string
	taskVariables    map[id.Kind][]string // the items of mapreduce.map.env and its like

	// hadoopLines means that a bare CR ends a line, and that a key with no value is
	// written with a separator.
	hadoopLines bool
	lineLimit   int

	keepHeader bool

	keyValueInput     *keyRule // nil unless the input has keys of its own
	showInputKey      bool
	mapInputSeparator []byte

	mapsKeysOnly, reducesKeysOnly bool // the command gets no values

	mapOutput, combineOutput, reduceOutput keyRule

	reduceInputSeparator, mapPartSeparator, reducePartSeparator []byte
}

func newOptions(script *pb.Script, settings config.Settings) *options {
	o := &options{
		mapper:            newCommand("mapper", script.Mapper),
		combiner:          newCommand("combiner", script.Combiner),
		reducer:           newCommand("reducer", script.Reducer),
		aggregates:        script.Aggregate,
		order:             newOrder(script, settings),
		sortMemory:        config.SortMemory.Get(settings),
		hadoopTasks:       config.HadoopTasks.Get(settings),
		reporterPrefix:    config.ReporterPrefix.Get(settings),
		backgroundTimeout: config.BackgroundTimeout.Get(settings),
		commandTimeout:    config.CommandTimeout.Get(settings),
		anyExitIsOK:       !config.ExitIsFailure.Get(settings),
		okExitCodes:       config.ExitOK.Get(settings),
		hadoopLines:       script.HadoopLines,
		lineLimit:         int(config.RecordLimit.Get(settings)),
		taskVariables:     map[id.Kind][]string{id.Map: settings.MapVariables(), id.Reduce: settings.ReduceVariables()},
	}
	o.settingVariables, _ = settings.Environment() // Submit has told of those that do not fit.
	o.readInputSettings(settings)
	if config.IsEach(settings) {
		o.placeholders, _ = placeholder.Parse(o.mapper.argv) // The planner has refused what this would.
		written := o.mapper
		o.mapper = newCommand("command", pb.NewCommand(o.placeholders.Argv))
		o.mapper.shown = written.shown
	}

	// Without Hadoop's rules a line changes only on request, so a separator that
	// is not set is the one that the line already has.
	separator := func(setting config.Setting[string], current string) string {
		if o.hadoopLines || setting.IsSet(settings) {
			return setting.Get(settings)
		}
		return current
	}
	mapOutput := config.MapOutputSeparator.Get(settings)
	reduceInput := separator(config.ReduceInputSeparator, mapOutput)
	reduceOutput := separator(config.ReduceOutputSeparator, cmp.Or(reduceInput, mapOutput))
	keyFields := max(config.MapKeyFields.Get(settings), orderingFields(settings).LastField())
	o.mapOutput = keyRule{[]byte(mapOutput), keyFields}
	o.reduceOutput = keyRule{[]byte(reduceOutput), config.ReduceKeyFields.Get(settings)}
	o.reduceInputSeparator = []byte(reduceInput)
	o.mapPartSeparator = []byte(separator(config.OutputSeparator, mapOutput))
	o.reducePartSeparator = []byte(separator(config.OutputSeparator, reduceOutput))

	o.readKeyOnlySettings(settings)

	// A combiner's lines are read like a reducer's, but must give back whole keys.
	o.combineOutput = o.reduceOutput
	if reduceOutput == mapOutput {
		o.combineOutput = o.mapOutput
	}
	return o
}

func (o *options) readInputSettings(settings config.Settings) {
	o.mapInputSeparator = []byte(config.MapInputSeparator.Get(settings))
	o.keepHeader = config.Header.Get(settings) == "keep"
	switch config.InputFormat.Get(settings) {
	case "key-value":
		firstByte := config.KeyValueSeparator.Get(settings)[:1]
		o.keyValueInput = &keyRule{separator: []byte(firstByte), fields: 1}
		o.showInputKey = true
	case "n-line":
		o.showInputKey = o.hadoopLines
	}
	if config.IgnoreInputKey.IsSet(settings) {
		o.showInputKey = !config.IgnoreInputKey.Get(settings)
	}
}

func (o *options) readKeyOnlySettings(settings config.Settings) {
	o.mapsKeysOnly = config.MapInput.Get(settings) == config.KeyOnly
	o.reducesKeysOnly = config.ReduceInput.Get(settings) == config.KeyOnly
	wholeLine := keyRule{separator: []byte("\n"), fields: 1}
	mapsToKeys := config.MapOutput.Get(settings) == config.KeyOnly
	if mapsToKeys {
		o.mapOutput, o.mapPartSeparator = wholeLine, nil
	}
	if o.reducer == nil && mapsToKeys || o.reducer != nil && config.ReduceOutput.Get(settings) == config.KeyOnly {
		o.reduceOutput, o.reducePartSeparator = wholeLine, nil
	}
}

// splitCombined cuts a combiner's line. Under Hadoop's rules a key with too few
// fields was given to it with a separator, which is no part of the key.
func (o *options) splitCombined(line []byte) (key, tail []byte) {
	key, tail = o.combineOutput.split(line)
	if o.hadoopLines && len(tail) == 0 {
		key = bytes.TrimSuffix(key, o.reduceInputSeparator)
	}
	return key, tail
}

// appendLine appends a pair as a line without its end.
func (o *options) appendLine(line, key, tail, separator []byte) []byte {
	line = append(line, key...)
	if len(tail) > 0 || o.hadoopLines {
		line = append(line, separator...)
	}
	return append(line, valueOf(tail)...)
}
