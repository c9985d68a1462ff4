package input

import (
	"errors"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input/list"
	"github.com/mrmini/mrmini/internal/mapred/input/record"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// An Input lists and reads the files of one job.
type Input struct {
	// FirstHeader, if set, is the header that every file must have. See FindFirstHeader.
	FirstHeader *pb.Header

	fsys    storage.FS
	listing list.Options
	records record.Options
	// format is the name of a record format, byName, or "" if the job has not said.
	format string
	// forCommands says that the records go to the commands of "mrmini run".
	forCommands bool
	// wholeFiles makes each file one record, whatever its format. See File.Unpack.
	wholeFiles bool
}

const byName = "auto"

// New returns the Input of a job whose settings have passed CheckSettings. A Go job
// has no script.
func New(fsys storage.FS, settings config.Settings, script *pb.Script) *Input {
	encoding, err := record.EncodingNamed(config.Encoding.Get(settings))
	if err != nil {
		panic("input: unchecked settings: " + err.Error())
	}
	in := &Input{fsys: fsys, forCommands: script != nil && !script.HadoopLines, wholeFiles: config.FilesAreRecords(settings)}
	in.listing = list.Options{
		Recursive:             config.Recursive.Get(settings),
		IgnoresSubdirectories: config.IgnoreSubdirectories.Get(settings),
		RecursiveFlag:         "--recursive",
		HidesUnderscore:       !config.ReadUnderscore.Get(settings),
		SkipsFiles:            config.SkipFiles.Get(settings) > 0,
		Refuse:                in.refuseByName,
	}
	if config.IsEach(settings) {
		in.listing.MostFiles = config.MaxEachFiles
	}
	header := config.Header.Get(settings)
	hidesHeader := header == "drop" || header == "keep" && script != nil && script.Mapper == nil
	in.records = record.Options{
		Limit:         int(config.RecordLimit.Get(settings)),
		Columns:       config.Columns.Get(settings),
		Encoding:      encoding,
		SkipLines:     config.SkipLines.Get(settings),
		Terminator:    []byte(config.RecordDelimiter.Get(settings)),
		GroupSize:     config.RecordLines.Get(settings),
		Dialect:       record.Dialect{Quoted: true, Escape: config.CellEscape.Get(settings)},
		HasHeader:     header != "none",
		HeaderMustFit: config.HasRows(settings) && hidesHeader,
	}
	if config.CellDelimiter.IsSet(settings) {
		in.records.Dialect.Delimiter = []byte(config.CellDelimiter.Get(settings))
	}
	if script.GetHadoopLines() {
		in.records.EndsAtCR, in.listing.RecursiveFlag = true, "-D "+config.Recursive.Name+"=true"
	}
	switch {
	case in.records.GroupSize > 1:
		in.format = record.LineGroups
	case config.RecordFormat.IsSet(settings) || len(in.records.Terminator) > 0:
		in.format = config.RecordFormat.Get(settings)
	}
	return in
}

// CheckSettings refuses settings of the input that make no sense together.
func CheckSettings(settings config.Settings) error {
	format := config.RecordFormat.Get(settings)
	hasRows, hasCSV := config.HasRows(settings), format == record.CSV || format == byName
	recordEnd := config.RecordDelimiter.Get(settings)
	endsLines := recordEnd == "" || recordEnd == "\n" || recordEnd == "\r\n"
	hasGroups, isWhole := config.RecordLines.Get(settings) > 1, format == record.WholeFile
	switch {
	case config.Header.IsSet(settings) && !hasRows:
		return errors.New("--header is for --format csv, tsv or auto; " +
			"to leave out first lines of other text, use --skip-lines")
	case (config.CellDelimiter.IsSet(settings) || config.CellEscape.IsSet(settings)) && !hasCSV:
		return errors.New(`--delimiter and --escape are for --format csv or auto; for tabs, give --format csv --delimiter '\t'`)
	case string(config.CellEscape.Get(settings)) == config.CellDelimiter.Get(settings):
		return errors.New("--escape and --delimiter must be different characters")
	case config.Columns.IsSet(settings) && (hasGroups || format != record.Lines && format != byName):
		return errors.New("--columns is for Parquet, which needs no --format, or --format auto beside other files")
	case config.RecordLines.IsSet(settings) && format != record.Lines:
		return errors.New("--record-lines says what a record is, and so does --format " + format + ": choose one")
	case isWhole && recordEnd != "", !endsLines && (hasRows || hasGroups):
		return errors.New(config.RecordDelimiter.Name +
			" says where a record ends, and so do --format and --record-lines: choose one")
	case format != record.Lines && config.InputFormat.Get(settings) == "key-value":
		return errors.New("key-value input is made of lines, and does not go with --format " + format)
	case isWhole && (config.SkipLines.IsSet(settings) || config.Encoding.IsSet(settings)):
		return errors.New("--format file gives a file's bytes unchanged, so --skip-lines and --encoding do not apply")
	case isWhole && config.InputFormat.Get(settings) == "n-line":
		return errors.New("n-line input is made of lines, and does not go with --format file")
	}
	_, err := record.EncodingNamed(config.Encoding.Get(settings))
	return err
}
