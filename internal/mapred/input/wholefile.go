package input

import (
	"cmp"
	"context"
	"io"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/unpack"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// In wholeFileFormat a file is one record. That may be too large for memory, so
// the record's data is empty, and OpenWhole gives the bytes.
type wholeFileFormat struct {
	noHeader
	given bool
}

func (*wholeFileFormat) cutting() cutting { return never }

func (f *wholeFileFormat) readRecord(_ *scanner, into *Record) error {
	if f.given {
		return io.EOF
	}
	f.given = true
	*into = Record{Line: 1}
	return nil
}

// OpenWhole gives the stored bytes of a file, which are its one record under
// --format file. Reading fails in place of its end if the file has changed.
func OpenWhole(ctx context.Context, fsys storage.FS, planned *pb.FileRange) (io.ReadCloser, error) {
	source, err := openSource(ctx, fsys, planned)
	if err != nil {
		return nil, err
	}
	return wholeFile{source, source.from(0)}, nil
}

type wholeFile struct {
	source *source
	stored io.Reader
}

func (f wholeFile) Read(p []byte) (int, error) {
	n, err := f.stored.Read(p)
	if unpack.IsEnd(err) {
		err = cmp.Or(f.source.checkUnchanged(), err)
	}
	return n, err
}

func (f wholeFile) Close() error { return f.source.file.Close() }

// IsWholeFile reports whether a job's records are whole files.
func IsWholeFile(settings config.Settings) bool { return config.RecordFormat.Get(settings) == "file" }
