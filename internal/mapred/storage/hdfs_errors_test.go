package storage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"testing"

	"github.com/mrmini/mrmini/hdfsmini"
)

func TestHDFSErrorsGetTheirKindAndKeepTheirWords(t *testing.T) {
	for cause, kind := range map[error]error{
		hdfsmini.ErrCorrupt:     ErrCorrupt,
		hdfsmini.ErrUnavailable: ErrUnavailable,
		fs.ErrNotExist:          fs.ErrNotExist,
	} {
		err := fromHDFS(&fs.PathError{Op: "read", Path: "/f", Err: fmt.Errorf("block 1: %w", cause)})
		if want := "read hdfs:///f: block 1: " + cause.Error(); !errors.Is(err, kind) || err.Error() != want {
			t.Errorf("got %q, want %q of the kind %q", err, want, kind)
		}
	}
	if err := fromHDFS(io.EOF); err != io.EOF { //nolint:errorlint // readers compare it directly
		t.Errorf("got %#v, want io.EOF itself", err)
	}
}
