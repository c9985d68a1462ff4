package input

import (
	"errors"

	"github.com/mrmini/mrmini/internal/config"
)

// CheckSettings refuses settings of the input that make no sense together.
func CheckSettings(settings config.Settings) error {
	format := config.RecordFormat.Get(settings)
	hasRows := format == "csv" || format == "tsv"
	recordEnd := config.RecordDelimiter.Get(settings)
	endsLines := recordEnd == "" || recordEnd == "\n" || recordEnd == "\r\n"
	switch {
	case config.Header.IsSet(settings) && !hasRows:
		return errors.New("--header is for --format csv or tsv; " +
			"to leave out first lines of other text, use --skip-lines")
	case config.CellDelimiter.IsSet(settings) && format != "csv":
		return errors.New("--delimiter is for --format csv")
	case config.RecordLines.IsSet(settings) && format != "lines":
		return errors.New("--record-lines says what a record is, and so does --format " + format + ": choose one")
	case format == "file" && recordEnd != "", !endsLines && (hasRows || config.RecordLines.Get(settings) > 1):
		return errors.New(config.RecordDelimiter.Name +
			" says where a record ends, and so do --format and --record-lines: choose one")
	case format != "lines" && config.InputFormat.Get(settings) == "key-value":
		return errors.New("key-value input is made of lines, and does not go with --format " + format)
	case format == "file" && (config.SkipLines.IsSet(settings) || config.Encoding.IsSet(settings)):
		return errors.New("--format file gives a file's bytes unchanged, so --skip-lines and --encoding do not apply")
	case format == "file" && config.InputFormat.Get(settings) == "n-line":
		return errors.New("n-line input is made of lines, and does not go with --format file")
	}
	_, err := statedEncoding(settings)
	return err
}
