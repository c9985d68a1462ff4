package config

import (
	"errors"
	"slices"
	"strings"
	"unicode"
)

// Settings that say how a job's output is laid out, and what it may replace.
var (
	Overwrite = define("mrmini.output.overwrite", boolean, "false",
		"replace an earlier job's output, on success only")
	IfChanged = define("mrmini.output.if.changed", boolean, "false",
		"overwrite, unless this same job made the output from this same input")
	OverwritePartitions = define("mrmini.output.overwrite.partitions", boolean, "false",
		"replace the partitions that this job writes, and keep the others")
	RetrySkipped = define("mrmini.output.retry.skipped", boolean, "false",
		"run again the files that were skipped or had records skipped, even if the program has changed")
	OutputName = define("mrmini.output.name", oneLine, "",
		"for mrmini each, the name of a file's output, made of {path}, {dir}, {name} and {stem}")

	PartitionOutput = define("mrmini.output.partition", columnName, "",
		"an output line's first field chooses the directory NAME=VALUE")
	OutputCodec = define("mrmini.output.codec", oneOf("none", "gzip", "zstd", "deflate"), "none",
		"compression of the part files")
	LazyOutput = define("mrmini.output.lazy", boolean, "false",
		"write no empty part files")
	OutputHeader = define("mrmini.output.header", oneLine, "",
		"the first line of each part, and of --output - once")
	HeaderApart = define("mrmini.output.header.apart", boolean, "false",
		"write each part's header to a file of its own; --output - turns it on")
)

// Hadoop's way to ask for compressed output, from a job of any kind.
var (
	compressOutput = define("mapred.output.compress", boolean, "false",
		"compress the part files with mapred.output.compression.codec", "mapreduce.output.fileoutputformat.compress")
	compressionCodec = define("mapred.output.compression.codec", codecs, "deflate",
		"the codec for mapred.output.compress; mrmini.output.codec wins over both",
		"mapreduce.output.fileoutputformat.compress.codec")
)

// PartCodec returns the compression of a job's part files, as a value of
// OutputCodec.
func PartCodec(settings Settings) string {
	if compressOutput.Get(settings) && !OutputCodec.IsSet(settings) {
		return compressionCodec.Get(settings)
	}
	return OutputCodec.Get(settings)
}

// CodecExtensions end the names of the files that a value of OutputCodec compresses.
var CodecExtensions = map[string]string{"gzip": ".gz", "zstd": ".zst", "deflate": ".deflate"}

// Quiet is the client's alone.
var Quiet = define("mrmini.quiet", boolean, "false", "print only warnings and errors")

// Overwrites reports whether a job may replace its output.
func Overwrites(settings Settings) bool {
	return Overwrite.Get(settings) || IfChanged.Get(settings) || OverwritePartitions.Get(settings) || RetrySkipped.Get(settings)
}

// IsEach reports whether a job makes one output from each input file, as "mrmini each" does.
func IsEach(settings Settings) bool { return OutputName.IsSet(settings) }

// columnName needs no escaping in a path, and is not hidden from readers.
// Every task parses it, and a regular expression for it takes milliseconds to compile.
var columnName = unit[string]{"a name", func(value string) (string, error) {
	chars := []rune(value)
	isBarred := func(c rune) bool { return !unicode.In(c, unicode.L, unicode.N) && c != '_' && c != '-' }
	if len(chars) == 0 || len(chars) > 64 || !unicode.IsLetter(chars[0]) || slices.ContainsFunc(chars, isBarred) {
		return "", errors.New("want up to 64 letters, digits, _ and -, beginning with a letter")
	}
	return value, nil
}}

var oneLine = unit[string]{"text", func(value string) (string, error) {
	if value == "" || strings.Contains(value, "\n") {
		return "", errors.New("want one line that is not empty")
	}
	return value, nil
}}
