package input

import (
	"context"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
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
	if formatIsStated(settings) || config.SplitSize.IsSet(settings) {
		return "", false
	}
	flag, uncut = flagsByExtension[strings.ToLower(path.Ext(file))]
	return flag, uncut
}

// NamedRows returns "csv" or "tsv" if a file that is read as lines, for want of a
// stated format, has such a name, compressed or not. Otherwise it returns "".
func NamedRows(file string, settings config.Settings) string {
	if named := containerNamed(file); named != nil && named.decompress != nil {
		file = strings.TrimSuffix(file, path.Ext(file))
	}
	extension := strings.ToLower(path.Ext(file))
	recordsAreStated := formatIsStated(settings) || config.RecordDelimiter.Get(settings) != ""
	if recordsAreStated || extension != ".csv" && extension != ".tsv" {
		return ""
	}
	return extension[1:]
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

func howStored(ctx context.Context, fsys storage.FS, file storage.Info, settings config.Settings) (storedAs, error) {
	if file.Unreadable != nil {
		return asStream, nil
	}
	head, err := readHead(ctx, fsys, file)
	if err != nil {
		return asStream, ignoreBadFile(err) // Its map will report it, and the job may tolerate that.
	}
	stated, err := statedEncoding(settings)
	switch found := containerOf(head, file.Path); {
	case found == zipArchive:
		return asZip, err
	case found == nil && encodingOf(head, stated) == nil:
		return asPlainText, err
	}
	return asStream, err
}

func readHead(ctx context.Context, fsys storage.FS, file storage.Info) ([]byte, error) {
	head := make([]byte, min(headSize, file.Size))
	source, err := openSource(ctx, fsys, fileRange(file, 0, int64(len(head))))
	if err != nil {
		return nil, err
	}
	defer source.file.Close()
	if _, err := io.ReadFull(source, head); err != nil {
		return nil, source.failure()
	}
	return head, nil
}

// alignRanges reads a file that has been cut into ranges, and moves each cut on to
// the start of a record. It notes there how many lines came before. Ranges that
// are left with no record get a length of 0.
//
// If the file turns out bad, the first range gets all of it, so that one map meets
// the fault just as a reader of the whole file does.
func alignRanges(ctx context.Context, fsys storage.FS, file storage.Info, ranges []*pb.FileRange,
	settings config.Settings) error {
	reader := NewReader(ctx, fsys, []*pb.FileRange{fileRange(file, 0, file.Size)}, settings)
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
	for config.SkipFiles.Get(settings) > 0 && reader.NextFile() {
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
func needsAligning(ranges []*pb.FileRange, settings config.Settings) bool {
	switch {
	case config.SkipFiles.Get(settings) > 0:
		return true // A bad file can be left out only if one task has all of it.
	case ranges[0].IsZip:
		return false
	case newFormat(settings, nil).cutting() == betweenRecords:
		return true
	}
	// Each task that skips a record counts the lines before its range, which is
	// quadratic in a file of many ranges.
	return config.SkipMapRecords.Get(settings) > 0 && len(ranges) > 2*fixedSplits
}
