package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/config/keyfield"
)

// Settings of a script job's commands.
var (
	ExitOK = forScripts("mrmini.exit.ok", exitCodes, "0",
		"exit codes that mean success, from any stage of any script")
	ExitIsFailure = forScripts("stream.non.zero.exit.is.failure", boolean, "true",
		"if false, every exit code of a script means success")
	BackgroundTimeout = forScripts("mrmini.background.timeout", delay, "20s",
		"how long a process may hold an exited command's stdout before the attempt fails")
	CommandTimeout = forScripts("mrmini.command.timeout", seconds, "0",
		"how long one start of a command may take, whatever it prints")
	ReporterPrefix = forScripts("stream.stderr.reporter.prefix", text, "reporter:",
		"the start of a script's counter and status lines")
	HadoopTasks = forScripts("mrmini.hadoop.tasks", boolean, "false",
		"start a mapper for an empty file, let a combiner change keys, and give commands Hadoop's variables and "+
			"a hadoop command; hadoop jar turns it on")
)

// The variables by which the hadoop command in a task finds the cluster's store.
const (
	TaskNameNodeVariable = "MRMINI_TASK_NAMENODE"
	TaskKeyFileVariable  = "MRMINI_TASK_KEY_FILE"
)

// Settings of a script job's lines.
var (
	KeyValueSeparator = forScripts("key.value.separator.in.input.line", separator, "\t",
		"its first byte ends the key of a record of key-value input",
		"mapreduce.input.keyvaluelinerecordreader.key.value.separator")
	IgnoreInputKey = forScripts("stream.map.input.ignoreKey", boolean, "",
		"give the mapper no keys (offsets, or those of key-value input); by default true for text input only")
	MapInputSeparator = forScripts("stream.map.input.field.separator", text, "\t",
		"separates key and value in a mapper's input")
	MapOutputSeparator = forScripts("stream.map.output.field.separator", separator, "\t",
		"separates fields in a mapper's output")
	MapKeyFields = forScripts("stream.num.map.output.key.fields", atLeast(1), "1",
		"fields of a mapper's output that make the key")
	ReduceInputSeparator = forScripts("stream.reduce.input.field.separator", text, "\t",
		"separates key and value in a reducer's or combiner's input")
	ReduceOutputSeparator = forScripts("stream.reduce.output.field.separator", separator, "\t",
		"separates fields in a reducer's or combiner's output")
	ReduceKeyFields = forScripts("stream.num.reduce.output.key.fields", atLeast(1), "1",
		"fields of a reducer's or combiner's output that make the key")
	OutputSeparator = forScripts("mapred.textoutputformat.separator", text, "\t",
		"separates key and value in a script job's part files", "mapreduce.output.textoutputformat.separator")
)

// Settings that say whether the lines of a command's stream have values (streaming's -io).
var (
	MapInput     = forScripts("stream.map.input", lineForms, "text", "keyonlytext gives the mapper only keys")
	MapOutput    = forScripts("stream.map.output", lineForms, "text", "keyonlytext makes each line of the mapper a key")
	ReduceInput  = forScripts("stream.reduce.input", lineForms, "text", "the same for a reducer's or combiner's input")
	ReduceOutput = forScripts("stream.reduce.output", lineForms, "text", "the same for its output")
)

// KeyOnly is the choice of those settings for lines with no value.
const KeyOnly = "keyonlytext"

var lineForms = oneOf("text", KeyOnly)

// KeyField is the choice of Partitioner and of Comparator that uses key specs.
const KeyField = "key-field"

// Settings of a script job's partitions and order.
var (
	GroupBy = forScripts("mrmini.group.by", groupFields, "",
		"the fields of a mapper's lines that choose the reducer, and order them first")
	SortBy = forScripts("mrmini.sort.by", sortFields, "",
		"the fields that order lines next, as in 2nr,3: n as a number, r reversed")
	Partitioner = forScripts("mapred.partitioner.class", partitioners, "hash",
		"how a script job's keys are spread over reducers (streaming's -partitioner)",
		"mapreduce.job.partitioner.class")
	PartitionerOptions = forScripts("mapred.text.key.partitioner.options", keySpecs, "",
		"the fields that the key-field partitioner hashes, such as -k1,1", "mapreduce.partition.keypartitioner.options")
	PartitionFields = forScripts("num.key.fields.for.partition", atLeast(1), "",
		"N stands for the partitioner options -k1,N, and wins over them")
	Comparator = forScripts("mapred.output.key.comparator.class", comparators, "bytes",
		"how a script job's keys are ordered", "mapreduce.job.output.key.comparator.class")
	ComparatorOptions = forScripts("mapred.text.key.comparator.options", keySpecs, "",
		"the order of the key-field comparator, such as -k1,1 -k2,2nr", "mapreduce.partition.keycomparator.options")
	KeyFieldSeparator = forScripts("map.output.key.field.separator", separator, "\t",
		"separates fields inside a key, for the key-field partitioner and comparator",
		"mapreduce.map.output.key.field.separator")
)

var scriptOnly = map[string]bool{}

// forScripts is define for a setting that a Go job would ignore.
func forScripts[T any](name string, unit unit[T], fallback, help string, aliases ...string) Setting[T] {
	scriptOnly[name] = true
	return define(name, unit, fallback, help, aliases...)
}

var separator = unit[string]{"text", func(value string) (string, error) {
	if value == "" {
		return "", errors.New("want at least one byte")
	}
	return value, nil
}}

var keySpecs = unit[keyfield.Specs]{"key fields", keyfield.Parse}

var groupFields, sortFields = fields(false), fields(true)

func fields(ordered bool) unit[keyfield.Specs] {
	return unit[keyfield.Specs]{"comma list", func(value string) (keyfield.Specs, error) {
		return keyfield.ParseFields(value, ordered)
	}}
}

var exitCodes = unit[[]int]{"comma list", func(value string) ([]int, error) {
	var codes []int
	for item := range strings.SplitSeq(value, ",") {
		code, err := count(0, 255).parse(item)
		if err != nil {
			return nil, errors.New("want exit codes from 0 to 255, such as 0,1")
		}
		codes = append(codes, code)
	}
	return codes, nil
}}

var (
	partitioners = classes(map[string]string{"HashPartitioner": "hash", "KeyFieldBasedPartitioner": "key-field"})
	comparators  = classes(map[string]string{"Text$Comparator": "bytes", "KeyFieldBasedComparator": "key-field"})
	inputFormats = classes(map[string]string{
		"TextInputFormat": "text", "KeyValueTextInputFormat": "key-value", "NLineInputFormat": "n-line",
	})
	codecs = classes(map[string]string{
		"DefaultCodec": "deflate", "DeflateCodec": "deflate", "GzipCodec": "gzip", "ZStandardCodec": "zstd",
	})
)

// classes is a choice that can also be made with the name of a Hadoop class.
func classes(choiceOf map[string]string) unit[string] {
	choices := slices.Compact(slices.Sorted(maps.Values(choiceOf)))
	name := strings.Join(choices, " or ")
	return unit[string]{name + ", or Hadoop's class", func(value string) (string, error) {
		if slices.Contains(choices, value) {
			return value, nil
		}
		if choice, ok := choiceOf[HadoopClass(value)]; ok {
			return choice, nil
		}
		return "", fmt.Errorf("mrmini runs no Java classes; want %s, or one of Hadoop's %s",
			name, strings.Join(slices.Sorted(maps.Keys(choiceOf)), ", "))
	}}
}

// HadoopClass takes the package off the name of one of Hadoop's own classes.
// A user's class keeps its package, so that it cannot pass for Hadoop's.
func HadoopClass(name string) string {
	name = strings.TrimSpace(name)
	if strings.HasPrefix(name, "org.apache.hadoop.") {
		return name[strings.LastIndexByte(name, '.')+1:]
	}
	return name
}
