package pipes

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/input/record"
	"github.com/mrmini/mrmini/internal/mapred/skipreport"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/unpack"
)

var partName = regexp.MustCompile(`^(part|_header)-\d{5,}(\.gz|\.zst|\.deflate)?$`)

// Print writes the parts of the output in order, under one header. The rest of it goes with
// the spool, so Print first shows on stderr what was skipped, and fails if there is anything else.
//
// A write to a stalled reader cannot be interrupted. So when ctx ends, Print
// returns, and leaves the writing goroutine to end with the process.
func (s *Spool) Print(ctx context.Context, stdout, stderr io.Writer, warn func(string)) error {
	entries, err := s.files.ReadDir(ctx, s.OutputDir())
	if err != nil {
		return err
	}
	var headers, parts []string
	for _, entry := range entries {
		switch _, name := storage.Split(entry.Path); {
		case partName.MatchString(name) && name[0] == '_':
			headers = append(headers, entry.Path)
		case partName.MatchString(name) && !entry.Dir:
			parts = append(parts, entry.Path)
		case name != "_SUCCESS" && name != skipreport.Dir:
			return fmt.Errorf("the job also wrote %s, which --output - cannot print; give --output DIR",
				printable.Line(name))
		}
	}
	if err := cmp.Or(s.printSkipped(ctx, stderr, warn), s.checkHeaders(ctx, headers)); err != nil {
		return err
	}
	// part-100000 comes after part-99999.
	slices.SortStableFunc(parts, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	parts = slices.Concat(headers[:min(1, len(headers))], parts)
	printed := make(chan error, 1)
	go func() { printed <- s.printFiles(ctx, stdout, parts...) }()
	select {
	case err := <-printed:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// checkHeaders refuses parts that cannot be printed under one header.
func (s *Spool) checkHeaders(ctx context.Context, paths []string) error {
	var first []byte
	for _, path := range paths {
		var stored, header bytes.Buffer
		if err := cmp.Or(s.printFiles(ctx, &stored, path), unpack.Copy(&header, &stored, path)); err != nil {
			return err
		}
		if first == nil {
			first = header.Bytes()
		} else if !record.SameHeader(first, header.Bytes()) {
			return fmt.Errorf("the parts have different headers, %s and %s, which --output - cannot join; give --output DIR",
				printable.Short(bytes.TrimSpace(first), 200), printable.Short(bytes.TrimSpace(header.Bytes()), 200))
		}
	}
	return nil
}

func (s *Spool) printFiles(ctx context.Context, stdout io.Writer, paths ...string) error {
	for _, path := range paths {
		file, err := s.files.Open(ctx, path)
		if err != nil {
			return err
		}
		_, err = io.Copy(stdout, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// printSkipped keeps the promise that an output shows what it lacks. If the input was a pipe,
// it prints the only copy of the skipped records.
func (s *Spool) printSkipped(ctx context.Context, stderr io.Writer, warn func(string)) error {
	saved, err := s.files.ReadDir(ctx, storage.Join(s.OutputDir(), skipreport.Dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var report strings.Builder
	for _, file := range saved {
		if _, name := storage.Split(file.Path); strings.HasSuffix(file.Path, skipreport.Name) {
			err = errors.Join(err, s.printFiles(ctx, &report, file.Path))
		} else {
			warn("the skipped " + name + " follow")
			err = errors.Join(err, s.printFiles(ctx, stderr, file.Path))
		}
	}
	for row := range strings.Lines(report.String()) {
		warn("left out: " + strings.TrimSuffix(row, "\n"))
	}
	return err
}
