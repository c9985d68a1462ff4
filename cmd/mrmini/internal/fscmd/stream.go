package fscmd

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/mrmini/mrmini/internal/rpc"
)

// standardStream is the argument that stands for stdin or stdout.
const standardStream = "-"

func (c *call) putStdin(ctx context.Context, arg string) error {
	to, err := c.locateDestination(ctx, arg)
	if err != nil {
		return err
	}
	switch old, err := to.find(ctx); {
	case err != nil:
		return err
	case old != nil && old.IsDir(), c.wantsDirectory(arg):
		return c.errorf(needsName, to)
	case old != nil && !c.mayReplace(old):
		return c.errorf(needsForce, to)
	}
	if err := c.needParent(ctx, to.String(), to); err != nil {
		return err
	}
	return c.writeWithProgress(ctx, to, 0, func(w io.Writer) error { return copyStream(ctx, w, c.Stdin) })
}

func (c *call) writeWithProgress(ctx context.Context, to location, size int64, fill func(io.Writer) error) error {
	return c.showProgress(size, func(progress io.Writer) error {
		return to.on.write(ctx, to.path, c.has("force"), func(w io.Writer) error {
			return fill(io.MultiWriter(w, progress))
		})
	})
}

func (c *call) getmerge(ctx context.Context) error {
	sources, last := c.sourcesAndLast()
	var files []item
	var total int64
	err := c.eachItem(ctx, sources, func(top item) error {
		items, err := c.contents(ctx, top)
		for _, i := range items {
			if !i.IsDir() {
				files, total = append(files, i), total+i.Size()
			}
		}
		return err
	})
	to, badName := locateLocal(last)
	if err := cmp.Or(badName, err); err != nil {
		return err
	}
	join := func(w io.Writer) error {
		for _, file := range files {
			err := file.copyOut(ctx, w)
			if err == nil && c.has("nl") && (file.Size() > 0 || !c.has("skip-empty-file")) {
				_, err = io.WriteString(w, "\n")
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	if last == standardStream && !c.hadoop {
		return join(c.Stdout)
	}
	if old, _ := to.find(ctx); old != nil && old.IsDir() {
		return c.errorf(isDirectory, last)
	}
	if err := to.on.MkdirAll(ctx, to.parent().path); err != nil {
		return err
	}
	return c.writeWithProgress(ctx, to, total, join)
}

func (i item) copyOut(ctx context.Context, w io.Writer) error {
	file, err := i.on.open(ctx, i.path)
	if err != nil {
		return err
	}
	defer file.Close()
	if !i.Mode().IsRegular() {
		return copyStream(ctx, w, file)
	}
	// An os.File's own WriteTo reads 32 KiB at a time, which the store would have to gather.
	if i.isLocal() && i.Size() >= rpc.ChunkSize {
		_, err = io.CopyBuffer(w, struct{ io.Reader }{file}, make([]byte, rpc.ChunkSize))
		return err
	}
	_, err = io.Copy(w, file)
	return err
}

// copyStream is io.Copy for a pipe or a terminal. It fails when ctx ends, even
// while the source blocks. Its goroutine ends with the source's next read.
func copyStream(ctx context.Context, w io.Writer, source io.Reader) error {
	out, in := io.Pipe()
	defer out.Close()
	defer context.AfterFunc(ctx, func() { in.CloseWithError(errors.New("interrupted")) })()
	go func() {
		_, err := io.Copy(in, source)
		in.CloseWithError(err)
	}()
	_, err := io.Copy(w, out)
	return err
}
