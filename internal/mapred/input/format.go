package input

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/input/list"
	"github.com/mrmini/mrmini/internal/mapred/input/parquet"
	"github.com/mrmini/mrmini/internal/mapred/input/record"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/unpack"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Extension returns that of a file's name, in lower case and less any codec's.
func Extension(name string) string {
	for unpack.Named(name).IsCodec() {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return strings.ToLower(path.Ext(name))
}

// IsNamedTable reports whether a file is named as CSV or TSV.
func IsNamedTable(name string) bool {
	extension := Extension(name)
	return extension == ".csv" || extension == ".tsv"
}

// formatOf chooses a file's format: in the planner or, for a member of an archive, when
// the member is met.
func (in *Input) formatOf(name string) string {
	switch isTable := IsNamedTable(name); {
	case in.format == byName && isTable:
		return Extension(name)[1:]
	case in.format == "" && in.forCommands && (isTable || isSaved(name)):
		return record.PlainRows
	case in.format == "" && in.forCommands:
		return record.Plain
	case in.format == "" || in.format == byName:
		return record.Lines
	}
	return in.format
}

// Range plans a part of a file.
func (in *Input) Range(file storage.Info, offset, length int64) *pb.FileRange {
	if file.Unreadable != nil {
		return &pb.FileRange{Path: []byte(file.Path), Unreadable: printable.Line(file.Unreadable.Error())}
	}
	return &pb.FileRange{
		Path: []byte(file.Path), Offset: offset, Length: length, Format: in.formatOf(file.Path),
		FileSize: file.Size, FileModifiedNs: file.Modified.UnixNano(),
		FileVersionTag: []byte(file.Version.Tag), FileVersionScope: file.Version.Scope,
	}
}

// List is list.Files for this job.
func (in *Input) List(ctx context.Context, patterns []string) (files []storage.Info, warnings []string, err error) {
	if files, warnings, err = list.Files(ctx, in.fsys, patterns, in.listing); err != nil {
		return nil, nil, err
	}
	for _, file := range files {
		if err := in.checkName(file.Path); err != nil {
			return nil, nil, fmt.Errorf("cannot read input %s: %w", printable.Line(file.Path), err)
		}
	}
	return files, warnings, nil
}

// checkName keeps a line of JSON from being taken for a header.
func (in *Input) checkName(name string) error {
	extension := Extension(name)
	isJSON := extension == ".json" || extension == ".jsonl" || extension == ".ndjson"
	if isJSON && (in.format == record.CSV || in.format == record.TSV) {
		return record.Errorf("it is named as JSON, and the job has --format %s; "+
			"--format auto reads each file by its name", in.format)
	}
	return nil
}

// refuseByName finds before any work some of the files that tasks would refuse by their content.
func (in *Input) refuseByName(ctx context.Context, file storage.Info) error {
	if unpack.Named(file.Path).Refusal() == nil {
		return nil
	}
	_, err := in.Cutting(ctx, file)
	if refusal, refused := errors.AsType[*unpack.Error](err); refused {
		return refusal
	}
	return nil
}

// open opens content in its format, unless its first bytes show that it is Parquet.
func (in *Input) open(format string, packing *unpack.Packing, content record.Content, options *record.Options,
) (record.Records, error) {
	isParquet := packing == unpack.Parquet
	content.Saved = isSaved(content.Name)
	switch {
	case isParquet && in.format != "" && in.format != byName && in.format != record.Lines:
		return nil, record.Errorf("it is Parquet, whose rows are read as lines of JSON; leave out --format " +
			"and --record-lines, or give --format auto")
	case isParquet:
		return parquet.Open(content, options)
	case options.Columns != nil && in.format != byName && !content.Saved:
		return nil, record.Errorf("it is not Parquet, so --columns cannot apply; " +
			"to read such files beside Parquet, give --format auto")
	}
	return record.Formats[format](content, options)
}

// Cutting tells from a file's start where it may be cut. It unpacks nothing.
func (in *Input) Cutting(ctx context.Context, file storage.Info) (record.Cutting, error) {
	planned := in.Range(file, 0, 0)
	if file.Unreadable != nil || planned.Format == record.WholeFile {
		return record.Never, nil
	}
	source, err := openSource(ctx, in.fsys, planned)
	if err != nil {
		return record.Never, err
	}
	defer source.file.Close()
	buffered := bufio.NewReaderSize(source.stored(), unpack.HeadSize)
	head, err := buffered.Peek(int(min(unpack.HeadSize, file.Size)))
	packing := unpack.Detect(head, file.Path)
	switch {
	case err != nil:
		return record.Never, err
	case packing.Refusal() != nil:
		return record.Never, &BadFileError{file.Path, packing.Refusal()}
	case packing == unpack.Zip:
		return record.BetweenMembers, nil
	case packing != nil && packing.HasCheckpoints:
		return record.AtCheckpoints, nil
	// Only the end of a file that is named as a zip tells whether one follows the text.
	case packing != nil && packing != unpack.Parquet, unpack.Named(file.Path) == unpack.Zip:
		return record.Never, nil
	}
	content := record.Content{Reader: buffered, Name: file.Path, Head: head, To: math.MaxInt64, Warn: func(string, string) {}}
	records, err := in.open(planned.Format, packing, withStored(content, source.stored()), &in.records)
	if _, bad := errors.AsType[*record.Error](err); bad {
		err = &BadFileError{file.Path, err}
	}
	if err != nil {
		return record.Never, err
	}
	defer records.Close()
	return records.Layout().Cutting, nil
}
