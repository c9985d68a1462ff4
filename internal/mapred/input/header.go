package input

import (
	"context"
	"errors"
	"fmt"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/input/record"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// ErrHeadersDiffer means that the job's rows do not all have the same columns, and that
// its program could not tell.
var ErrHeadersDiffer = errors.New("the columns of the input's files differ")

// FindFirstHeader returns the header of the first file that has one, if the job's program
// is not to see headers. Each map then compares its files with that one.
func (in *Input) FindFirstHeader(ctx context.Context, files []storage.Info) (*pb.Header, error) {
	if !in.records.HeaderMustFit {
		return nil, nil
	}
	for _, file := range files {
		if header, err := in.headerIn(ctx, file); header != nil || err != nil {
			return header, err
		}
	}
	return nil, nil
}

func (in *Input) headerIn(ctx context.Context, file storage.Info) (*pb.Header, error) {
	r := in.NewReader(ctx, in.Range(file, 0, file.Size))
	defer r.Close()
	for {
		switch found := r.NextFile(); {
		case found && r.file.Header != nil:
			return &pb.Header{File: []byte(r.file.Name), Row: r.file.Header}, nil
		case r.passOverMember(): // The job may be able to skip it.
		case !found || r.archive == nil:
			return nil, IgnoreBadFile(r.err)
		}
	}
}

func (r *Reader) checkHeader() error {
	first, header := r.input.FirstHeader, r.file.Header
	if first == nil || header == nil || record.SameHeader(first.Row, header) {
		return nil
	}
	return fmt.Errorf("%w: %s has %s, and %s has %s", ErrHeadersDiffer,
		printable.Line(first.File), printable.Short(first.Row, 200), printable.Line(r.file.Name), printable.Short(header, 200))
}
