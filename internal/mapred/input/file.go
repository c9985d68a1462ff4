package input

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/input/record"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A File is a file as a program sees it: a stored file, or a member of an archive.
type File struct {
	// Name is the path. A member's is ARCHIVE/MEMBER.
	Name string
	// Range is the part of the stored file that the task reads.
	Range *pb.FileRange
	// Header is the row that names the cells, or nil.
	Header []byte
	// Dialect is nil unless the records are rows of cells.
	Dialect *record.Dialect
	// StartsAtCut says that the range begins at a line in the middle of the file, which
	// the program might not take for the start of a record.
	StartsAtCut bool
	// Open is set if the file is one record. It gives the stored bytes, which a program
	// gets in place of the record's data.
	Open func(context.Context) (io.ReadCloser, error)
	// CheckUnchanged is set with Open, for a program that opens the file itself.
	CheckUnchanged func(context.Context) error
	// Unpack is set with Open if the file has a format too, and reads the records within it.
	Unpack func(context.Context) *Reader
}

func (in *Input) newFile(name string, planned *pb.FileRange) *File {
	file := &File{Name: name, Range: planned}
	hasRecords := in.plannedFormat(planned) != record.WholeFile
	if hasRecords && !in.wholeFiles {
		return file
	}
	file.Open = func(ctx context.Context) (io.ReadCloser, error) {
		source, err := openSource(ctx, in.fsys, planned)
		if err != nil {
			return nil, err
		}
		return wholeSource{source, source.stored()}, nil
	}
	file.CheckUnchanged = func(ctx context.Context) error {
		return (&source{ctx: ctx, fsys: in.fsys, planned: planned}).statAndCompare()
	}
	if hasRecords {
		file.Unpack = func(ctx context.Context) *Reader {
			within := *in
			within.wholeFiles = false
			return within.NewReader(ctx, planned)
		}
	}
	return file
}

// Marshal returns the file as UnmarshalFile takes it, in any process of the job.
func (f *File) Marshal() ([]byte, error) {
	copied := &pb.CopiedFile{Name: []byte(f.Name), Range: f.Range, Header: f.Header, StartsAtCut: f.StartsAtCut}
	if d := f.Dialect; d != nil {
		copied.Delimiter, copied.Quoted, copied.Escape = d.Delimiter, d.Quoted, uint32(d.Escape)
	}
	return proto.Marshal(copied)
}

// UnmarshalFile undoes File.Marshal.
func (in *Input) UnmarshalFile(encoded []byte) (*File, error) {
	copied := &pb.CopiedFile{}
	if err := proto.Unmarshal(encoded, copied); err != nil {
		return nil, err
	}
	file := in.newFile(string(copied.Name), copied.Range)
	file.Header, file.StartsAtCut = copied.Header, copied.StartsAtCut
	if copied.Delimiter != nil {
		file.Dialect = &record.Dialect{Delimiter: copied.Delimiter, Quoted: copied.Quoted, Escape: byte(copied.Escape)}
	}
	return file, nil
}

// LineNumbers returns the numbers, from 1, of the lines at which some records of a range
// start, by their ascending offsets. It reads the file up to the last of them.
func (in *Input) LineNumbers(ctx context.Context, part *pb.FileRange, offsets []int64) (numbers []int64, err error) {
	whole := proto.CloneOf(part)
	whole.Offset, whole.Length, whole.LinesBefore, whole.Packed = 0, whole.FileSize, 0, nil
	r := in.NewReader(ctx, whole)
	defer r.Close()
	r.NextFile()
	for _, offset := range offsets {
		if !r.Find(offset) {
			return nil, fmt.Errorf("count the lines of %s: %w", printable.Line(part.Path), cmp.Or(r.err, io.ErrUnexpectedEOF))
		}
		numbers = append(numbers, r.record.Line)
	}
	return numbers, nil
}
