package config

import (
	"errors"
	"math"
	"strings"
	"unicode/utf8"
)

// Hadoop's default for the length of a line stands for no limit. It is stored as the
// largest limit, a value that a job compiled against any release can parse.
const (
	hadoopsNoRecordLimit = "2147483647"
	largestRecordLimit   = "1GiB"
)

// Settings of a job's input.
var (
	SplitSize = define("mrmini.split.size", size(1, 1, anySize), "",
		"input bytes per map; by default from 1 MiB to 128 MiB")
	MinSplitSize = define("mapred.min.split.size", size(1, 0, math.MaxInt64), "0",
		"least default split size; a file of up to this size is never cut",
		"mapreduce.input.fileinputformat.split.minsize")
	Recursive = define("mapred.input.dir.recursive", boolean, "false",
		"read the subdirectories of input directories", "mapreduce.input.fileinputformat.input.dir.recursive")
	InputFormat = define("mrmini.input.format", inputFormats, "text",
		"how input is split and shown to a script, as streaming's -inputformat sets it",
		"mapred.input.format.class", "mapreduce.job.inputformat.class")
	LinesPerMap = define("mapred.line.input.format.linespermap", atLeast(1), "1",
		"records per map for n-line input", "mapreduce.input.lineinputformat.linespermap")
	RecordFormat = define("mrmini.input.records", oneOf("lines", "csv", "tsv", "file"), "lines",
		"what a record is, as --format sets it")
	Header = define("mrmini.input.header", oneOf("keep", "drop", "none"), "keep",
		"whether each start of a mapper gets the header of CSV or TSV, or there is none, as --header sets it")
	CellDelimiter = define("mrmini.input.delimiter", character, ",",
		"what parts the cells of CSV, as --delimiter sets it")
	SkipLines = define("mrmini.input.skip.lines", atLeast(0), "0",
		"lines to leave out at the start of each file, as --skip-lines sets it")
	RecordLines = define("mrmini.input.record.lines", atLeast(1), "1",
		"lines in a record, as --record-lines sets it")
	Encoding = define("mrmini.input.encoding", text, "",
		"the encoding from which input is converted to UTF-8, as --encoding sets it")
	ReadPartitions = define("mrmini.input.partitions", boolean, "true",
		"read a directory such as _region=eu although its name is hidden; streaming turns it off")
	RecordDelimiter = define("textinputformat.record.delimiter", text, "",
		"bytes that end a record, in place of LF, CRLF and CR")
	RecordLimit = define("mrmini.record.limit", size(1, 1, 1<<30), "64MiB",
		"largest record, key or value; a larger one is an error",
		"mapred.linerecordreader.maxlength", "mapreduce.input.linerecordreader.line.maxlength")
)

var character = unit[string]{"a character", func(value string) (string, error) {
	if value == `\t` {
		return "\t", nil
	}
	if utf8.RuneCountInString(value) != 1 || strings.ContainsAny(value, "\"\r\n") {
		return "", errors.New(`give one character other than a quote or a line end, or \t for a tab`)
	}
	return value, nil
}}
