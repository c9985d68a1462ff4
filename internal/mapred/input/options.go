package input

import (
	"errors"

	"golang.org/x/text/encoding"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// An Input lists, plans and reads the files of one job.
type Input struct {
	fsys storage.FS
	Options
}

// Options are what a job's settings say of its input.
type Options struct {
	Format          string // lines, csv, tsv or file
	Dialect         Dialect
	Header          string // keep, drop or none
	RecordLines     int
	RecordDelimiter []byte // empty for LF, CRLF and CR
	RecordLimit     int
	SkipLines       int
	Encoding        encoding.Encoding // or nil

	Recursive, ReadPartitions bool

	SplitSize, MinSplitSize int64 // 0 unless set
	LinesPerMap             int   // 0 unless the input is n-line
	// CutsAreStated says that the job tells where files may be cut, whatever their names.
	CutsAreStated bool
	// HadoopTasks gives an empty file a map too.
	HadoopTasks bool

	SkipsFiles, SkipsRecords bool
}

// New returns the Input of a job whose settings have passed CheckSettings.
func New(fsys storage.FS, settings config.Settings) *Input {
	stated, err := statedEncoding(settings)
	if err != nil {
		panic("input: unchecked settings: " + err.Error())
	}
	options := Options{
		Format:          config.RecordFormat.Get(settings),
		Dialect:         DialectOf(settings),
		Header:          config.Header.Get(settings),
		RecordLines:     config.RecordLines.Get(settings),
		RecordDelimiter: []byte(config.RecordDelimiter.Get(settings)),
		RecordLimit:     int(config.RecordLimit.Get(settings)),
		SkipLines:       config.SkipLines.Get(settings),
		Encoding:        stated,
		Recursive:       config.Recursive.Get(settings),
		ReadPartitions:  config.ReadPartitions.Get(settings),
		SplitSize:       config.SplitSize.Get(settings),
		MinSplitSize:    config.MinSplitSize.Get(settings),
		CutsAreStated:   cutsAreStated(settings),
		HadoopTasks:     config.HadoopTasks.Get(settings),
		SkipsFiles:      config.SkipFiles.Get(settings) > 0,
		SkipsRecords:    config.SkipMapRecords.Get(settings) > 0,
	}
	if config.InputFormat.Get(settings) == "n-line" {
		options.LinesPerMap = config.LinesPerMap.Get(settings)
	}
	return &Input{fsys, options}
}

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
