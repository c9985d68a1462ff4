package pipes

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// Print writes the parts of the output in order. It first passes on to warn what
// else the output holds, since that goes with the spool.
//
// A write to a stalled reader cannot be interrupted. So when ctx ends, Print
// returns, and leaves the writing goroutine to end with the process.
func (s *Spool) Print(ctx context.Context, stdout io.Writer, warn func(string)) error {
	entries, err := s.files.ReadDir(ctx, s.OutputDir())
	if err != nil {
		return err
	}
	var parts []string
	for _, entry := range entries {
		switch _, name := storage.Split(entry.Path); {
		case strings.HasPrefix(name, "part-") && !entry.Dir:
			parts = append(parts, entry.Path)
		case name != "_SUCCESS" && name != "_skipped":
			warn("the job also wrote " + name + ", which is not printed; --output DIR keeps it")
		}
	}
	if err := s.reportSkipped(ctx, warn); err != nil {
		return err
	}
	// part-100000 comes after part-99999.
	slices.SortStableFunc(parts, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	printed := make(chan error, 1)
	go func() { printed <- s.printFiles(ctx, stdout, parts) }()
	select {
	case err := <-printed:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Spool) printFiles(ctx context.Context, stdout io.Writer, paths []string) error {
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

// reportSkipped keeps the promise that an output shows what it lacks.
func (s *Spool) reportSkipped(ctx context.Context, warn func(string)) error {
	report, err := s.files.Open(ctx, storage.Join(s.OutputDir(), "_skipped/report.jsonl"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer report.Close()
	const longestRow = 4 << 20
	rows := bufio.NewScanner(report)
	rows.Buffer(nil, longestRow)
	for rows.Scan() {
		warn("left out: " + rows.Text())
	}
	return rows.Err()
}
