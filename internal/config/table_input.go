package config

import (
	"errors"
	"math"
	"strings"
	"unicode/utf8"
)

// Settings of a job's input.
var (
	SplitSize = define("mrmini.split.size", size(1, 1, anySize), "",
		"input bytes per map; by default from 1 MiB to 128 MiB, or 512 MiB with Combine")
	MinSplitSize = define("mapred.min.split.size", size(1, 0, math.MaxInt64), "0",
		"least default split size; a file of up to this size is never cut",
		"mapreduce.input.fileinputformat.split.minsize")
	Recursive = define("mapred.input.dir.recursive", boolean, "false",
		"read the subdirectories of input directories", "mapreduce.input.fileinputformat.input.dir.recursive")
	IgnoreSubdirectories = define("mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs", boolean,
		"false", "leave out subdirectories that are not read, which otherwise fail the job")
	InputFormat = define("mrmini.input.format", inputFormats, "text",
		"how input is split and shown to a script (streaming's -inputformat)",
		"mapred.input.format.class", "mapreduce.job.inputformat.class")
	LinesPerMap = define("mapred.line.input.format.linespermap", atLeast(1), "1",
		"records per map for n-line input", "mapreduce.input.lineinputformat.linespermap")
	RecordFormat = define("mrmini.input.records", oneOf("lines", "csv", "tsv", "auto", "file"), "lines",
		"what a record is; auto goes by each file's name")
	Header = define("mrmini.input.header", oneOf("keep", "drop", "none"), "keep",
		"whether each start of a mapper gets the header of CSV or TSV")
	CellDelimiter = define("mrmini.input.delimiter", character, ",",
		"the character between the cells of CSV")
	CellEscape = define("mrmini.input.escape", escape, "",
		"the character of CSV that takes the meaning from the next")
	Columns = define("mrmini.input.columns", list, "",
		"read only these columns of Parquet")
	SkipLines = define("mrmini.input.skip.lines", atLeast(0), "0",
		"lines to leave out at the start of each file")
	RecordLines = define("mrmini.input.record.lines", atLeast(1), "1",
		"lines in a record")
	Encoding = define("mrmini.input.encoding", text, "",
		"the encoding from which input is converted to UTF-8")
	ReadUnderscore = define("mrmini.input.partitions", boolean, "true",
		"read names that start with _, such as _region=eu, but for those that jobs write; streaming turns it off")
	RecordDelimiter = define("textinputformat.record.delimiter", text, "",
		"bytes that end a record, in place of the usual line ends")
	RecordLimit = define("mrmini.record.limit", recordSize, "64MiB",
		"largest record, key or value; a larger one is an error",
		"mapred.linerecordreader.maxlength", "mapreduce.input.linerecordreader.line.maxlength")
)

// HasRows reports whether a job reads some files as rows of cells.
func HasRows(settings Settings) bool {
	format := RecordFormat.Get(settings)
	return format == "csv" || format == "tsv" || format == "auto"
}

// FilesAreRecords reports whether a job takes each whole file as one record, which it
// may skip. "mrmini each" does so in any format, unless it is to skip the records within.
func FilesAreRecords(settings Settings) bool {
	return RecordFormat.Get(settings) == "file" || IsEach(settings) && SkipMapRecords.Get(settings) == 0
}

// recordSize reads Hadoop's default, which stands for no limit, as the largest limit.
var recordSize = unit[int64]{"size, or bytes", func(value string) (int64, error) {
	const largest = 1 << 30
	if strings.TrimSpace(value) == "2147483647" {
		return largest, nil
	}
	return size(1, 1, largest).parse(value)
}}

var character = unit[string]{"a character", func(value string) (string, error) {
	if value == `\t` {
		return "\t", nil
	}
	if utf8.RuneCountInString(value) != 1 || strings.ContainsAny(value, "\"\r\n") {
		return "", errors.New(`give one character other than a quote or a line end, or \t for a tab`)
	}
	return value, nil
}}

var escape = unit[byte]{"a character", func(value string) (byte, error) {
	if len(value) != 1 || value[0] <= ' ' || value[0] > '~' || value == `"` {
		return 0, errors.New(`give one ASCII character other than a quote, such as '\'; "" in quotes needs no escape`)
	}
	return value[0], nil
}}

// StatesRecords reports whether a job has said what a record is, so that its files may be cut.
func StatesRecords(settings Settings) bool {
	return RecordFormat.IsSet(settings) || RecordLines.IsSet(settings) ||
		SplitSize.IsSet(settings) || RecordDelimiter.Get(settings) != ""
}
