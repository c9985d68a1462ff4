package input

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/unpack"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// flagsByExtension lists the files whose lines are no records by themselves, each
// with the flag that says what its records are.
var flagsByExtension = map[string]string{
	".csv": "--format csv", ".tsv": "--format tsv", ".fastq": "--record-lines 4", ".fq": "--record-lines 4",
	".fasta": "", ".fa": "", ".xml": "",
}

// UncutByName reports whether a user's program gets a file whole because of its
// name, as from "cat file | program". The flag, if any, would let it be cut.
func UncutByName(file string, settings config.Settings) (flag string, uncut bool) {
	flag, uncut = flagsByExtension[extension(file)]
	return flag, uncut && !cutsAreStated(settings)
}

// NamedRows returns "csv" or "tsv" if a file that is read as lines, for want of a
// stated format, has such a name, compressed or not. Otherwise it returns "".
func NamedRows(file string, settings config.Settings) string {
	if unpack.Named(file).IsCodec() {
		file = strings.TrimSuffix(file, path.Ext(file))
	}
	named := extension(file)
	recordsAreStated := formatIsStated(settings) || config.RecordDelimiter.Get(settings) != ""
	if recordsAreStated || named != ".csv" && named != ".tsv" {
		return ""
	}
	return named[1:]
}

func extension(file string) string { return strings.ToLower(path.Ext(file)) }

func cutsAreStated(settings config.Settings) bool {
	return formatIsStated(settings) || config.SplitSize.IsSet(settings)
}

func formatIsStated(settings config.Settings) bool {
	return config.RecordFormat.IsSet(settings) || config.RecordLines.IsSet(settings)
}

// storedAs is how a file is stored, as far as that matters to cutting it.
type storedAs int

const (
	// A file that has to be decoded, or is bad, can be read only from its start.
	asStream storedAs = iota
	asPlainText
	asZip
)

func (in *Input) howStored(ctx context.Context, file storage.Info) (storedAs, error) {
	if file.Unreadable != nil {
		return asStream, nil
	}
	head, err := in.readHead(ctx, file)
	switch found := unpack.Detect(head, file.Path); {
	case err != nil:
		return asStream, ignoreBadFile(err) // Its map will report it, and the job may tolerate that.
	case found == unpack.Zip:
		return asZip, nil
	case found != nil, encodingOf(head, in.Encoding) != nil:
		return asStream, nil
	case unpack.Named(file.Path) == unpack.Zip: // Only its end tells whether a zip follows the text.
		return asStream, nil
	}
	return asPlainText, nil
}

func (in *Input) readHead(ctx context.Context, file storage.Info) ([]byte, error) {
	head := make([]byte, min(unpack.HeadSize, file.Size))
	source, err := openSource(ctx, in.fsys, fileRange(file, 0, int64(len(head))))
	if err != nil {
		return nil, err
	}
	defer source.file.Close()
	_, err = source.ReadAt(head, 0)
	return head, err
}

// alignRanges reads a file that has been cut into ranges, and moves each cut on to
// the start of a record. It notes there how many lines came before. Ranges that
// are left with no record get a length of 0.
//
// If the file turns out bad, the first range gets all of it, so that one map meets
// the fault just as a reader of the whole file does.
func (in *Input) alignRanges(ctx context.Context, file storage.Info, ranges []*pb.FileRange) error {
	reader := in.NewReader(ctx, whole(file))
	defer reader.Close()
	starts := []*pb.FileRange{ranges[0]}
	later := ranges[1:]
	if !ranges[0].IsZip && reader.NextFile() {
		for len(later) > 0 && reader.Next() {
			record := reader.Record()
			if record.Offset < later[0].Offset {
				reader.skipTowards(later[0].Offset)
				continue
			}
			for len(later) > 1 && later[1].Offset <= record.Offset {
				later = later[1:]
			}
			later[0].Offset, later[0].LinesBefore = record.Offset, record.Line-1
			starts, later = append(starts, later[0]), later[1:]
		}
	}
	// A fault after the last cut is left to the last map, unless the whole file would have to be left out.
	for in.SkipsFiles && reader.NextFile() {
		continue
	}
	switch err := reader.Err(); {
	case isBadFile(err):
		starts = starts[:1]
	case err != nil || ranges[0].IsZip:
		return err
	}
	for _, r := range ranges {
		r.Length = 0
	}
	end := file.Size
	for _, r := range slices.Backward(starts) {
		r.Length, end = end-r.Offset, r.Offset
	}
	return nil
}

// needsAligning reports whether the planner has to read a file that it has cut.
func (in *Input) needsAligning(ranges []*pb.FileRange) bool {
	switch {
	case in.SkipsFiles:
		return true // A bad file can be left out only if one task has all of it.
	case ranges[0].IsZip:
		return false
	case in.cutting() == betweenRecords:
		return true
	}
	// Each task that skips a record counts the lines before its range, which is
	// quadratic in a file of many ranges.
	return in.SkipsRecords && len(ranges) > 2*fixedSplits
}
