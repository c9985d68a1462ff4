package config

import (
	"errors"
	"regexp"
)

// Settings that say how a job's output is laid out, and what it may replace.
var (
	Overwrite = define("mrmini.output.overwrite", boolean, "false",
		"replace an earlier job's output, on success only, as --overwrite does")
	IfChanged = define("mrmini.output.if.changed", boolean, "false",
		"overwrite, unless this same job made the output from this same input, as --if-changed does")

	PartitionOutput = define("mrmini.output.partition", columnName, "",
		"the first field of each output line chooses the directory NAME=VALUE, as --partition-output sets it")
)

// Quiet is the client's alone.
var Quiet = define("mrmini.quiet", boolean, "false", "print only warnings and errors, as --quiet does")

// Overwrites reports whether a job may replace its output.
func Overwrites(settings Settings) bool { return Overwrite.Get(settings) || IfChanged.Get(settings) }

// columnName needs no escaping in a path, and is not hidden from readers.
var columnName = unit[string]{"a name", func(value string) (string, error) {
	if valid, _ := regexp.MatchString(`^\pL[\pL\pN_-]{0,63}$`, value); !valid {
		return "", errors.New("want up to 64 letters, digits, _ and -, beginning with a letter")
	}
	return value, nil
}}
