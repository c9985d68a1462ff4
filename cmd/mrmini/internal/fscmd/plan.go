package fscmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/sync/errgroup"
)

// parallelFiles lets the syncs of small files overlap.
const parallelFiles = 8

// A plan is what put or get will do. It is made and checked before any work, so
// that a mistake changes nothing.
type plan struct {
	dirs  []string // to make, parents first
	files []transfer
}

type transfer struct {
	source   volume
	from, to string
	size     int64
}

func (p *plan) checkTargets(replace bool, stat func(string) (fs.FileInfo, error)) error {
	sources := map[string]string{}
	for _, t := range p.files {
		if other, taken := sources[t.to]; taken {
			return fmt.Errorf("both %s and %s would become %s", other, t.from, t.to)
		}
		sources[t.to] = t.from
		switch info, err := stat(t.to); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case info.IsDir():
			return fmt.Errorf("%s exists, and is a directory", t.to)
		case !replace && info.Mode().IsRegular():
			return fmt.Errorf("%s already exists; add -f to replace it", t.to)
		}
	}
	return nil
}

// run copies the files, shows the progress, and stops at the first error.
func (p *plan) run(
	ctx context.Context, progress io.Writer, copyFile func(context.Context, transfer, *meter) error,
) error {
	var total int64
	for _, t := range p.files {
		total += t.size
	}
	m := startMeter(progress, total)
	defer m.stop()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelFiles)
	for _, t := range p.files {
		group.Go(func() error {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			return copyFile(ctx, t, m)
		})
	}
	return group.Wait()
}
