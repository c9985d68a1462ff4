package fscmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"
)

// parallelFiles lets the syncs of small files overlap.
const parallelFiles = 8

// moveTrees removes the sources only once all of them are copied, and only those that
// are still as they were.
func (c *call) moveTrees(ctx context.Context, tops []transfer) error {
	for _, t := range tops {
		if old, _ := t.to.find(ctx); old != nil && (!old.Mode().IsRegular() || os.SameFile(old, t.from.FileInfo)) {
			return c.errorf(exists, t.to)
		}
	}
	plan, err := c.plan(ctx, tops)
	if err := c.carryOut(ctx, plan, err); err != nil {
		return err
	}
	copied := map[string]item{}
	for _, t := range plan {
		copied[t.from.path] = t.from
	}
	return each(ctx, tops, func(t transfer) (err error) {
		if t.from.FileInfo, err = t.from.on.Stat(ctx, t.from.path); err != nil {
			return err
		}
		var late error
		err = c.walk(ctx, t.from, func(now item) {
			then, known := copied[now.path]
			if !known || now.Mode().IsRegular() && (now.Size() != then.Size() || !now.ModTime().Equal(then.ModTime())) {
				late = fmt.Errorf("%s was written during the copy, so %s is not removed", now, t.from)
			}
		})
		if err := cmp.Or(err, late); err != nil {
			return err
		}
		return t.from.on.RemoveAll(ctx, t.from.path)
	})
}

// copyTrees copies files and directories whose new names are in one directory.
func (c *call) copyTrees(ctx context.Context, tops []transfer) error {
	plan, err := c.plan(ctx, tops)
	return c.carryOut(ctx, plan, err)
}

// carryOut makes the copies of a plan, given the errors of the planning.
func (c *call) carryOut(ctx context.Context, plan []transfer, err error) error {
	if !c.checkFirst {
		err = errors.Join(err, each(ctx, plan, func(t transfer) error { return c.copyOne(ctx, t, io.Discard) }))
	} else if err == nil {
		err = c.copyAtOnce(ctx, plan)
	}
	// Directories come last, since filling one changes its time.
	for _, t := range slices.Backward(plan) {
		if err == nil && t.from.IsDir() {
			err = c.preserve(t)
		}
	}
	return err
}

// plan returns what of some trees can be copied, parents first. Under checkFirst
// it stops at the first error.
func (c *call) plan(ctx context.Context, tops []transfer) (plan []transfer, _ error) {
	var add func(transfer) error
	stopped := false
	add = func(t transfer) error {
		if stopped {
			return nil
		}
		children, err := c.contents(ctx, t.from)
		if err := cmp.Or(c.checkTarget(ctx, t), err); err != nil {
			stopped = c.checkFirst
			return err
		}
		if plan = append(plan, t); !t.from.IsDir() {
			return nil
		}
		return each(ctx, children, func(child item) error { return add(transfer{child, t.to.join(child.Name())}) })
	}
	err := each(ctx, tops, add)
	return plan, err
}

// checkTarget fails if one file or directory cannot be copied to its new name.
func (c *call) checkTarget(ctx context.Context, t transfer) error {
	isTop := t.from.above == nil
	switch old, err := t.to.find(ctx); {
	case err != nil:
		return err
	case !isTop && !t.from.IsDir() && !t.from.Mode().IsRegular():
		return c.errorf(specialFile, t.from)
	case old == nil, old.IsDir() && t.from.IsDir():
	case old.IsDir(), t.from.IsDir() && isTop && !c.has("force"):
		return c.errorf(exists, t.to)
	case t.from.IsDir():
		return c.errorf(notDirectory, t.to)
	case !c.mayReplace(old):
		return c.errorf(needsForce, t.to)
	}
	return nil
}

// mayReplace takes a pipe or a device for a stream, which loses nothing by a write.
func (c *call) mayReplace(old os.FileInfo) bool {
	return c.has("force") || !c.hadoop && !old.Mode().IsRegular()
}

// copyAtOnce copies several files at a time, shows the progress, and stops at the first error.
func (c *call) copyAtOnce(ctx context.Context, plan []transfer) error {
	files := slices.DeleteFunc(slices.Clone(plan), func(t transfer) bool { return t.from.IsDir() })
	if err := checkApart(files); err != nil {
		return err
	}
	err := c.needParent(ctx, plan[0].to.String(), plan[0].to)
	var total int64
	for _, t := range plan {
		if !t.from.IsDir() {
			total += t.from.Size()
		} else if err == nil {
			err = c.copyOne(ctx, t, io.Discard)
		}
	}
	if err != nil {
		return err
	}
	return c.showProgress(total, func(progress io.Writer) error {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(parallelFiles)
		for _, t := range files {
			group.Go(func() error {
				if err := context.Cause(ctx); err != nil {
					return err
				}
				return c.copyOne(ctx, t, progress)
			})
		}
		return group.Wait()
	})
}

// checkApart fails if the result of some copies would depend on their order.
func checkApart(files []transfer) error {
	writers := map[string]transfer{}
	for _, t := range files {
		target := t.to.realURI()
		if other, taken := writers[target]; taken {
			return fmt.Errorf("both %s and %s would become %s", other.from, t.from, t.to)
		}
		writers[target] = t
	}
	for _, t := range files {
		if other, taken := writers[t.from.realURI()]; taken && other.to != t.to {
			return fmt.Errorf("%s would be replaced by %s while it is copied", t.from, other.from)
		}
	}
	return nil
}

// copyOne copies a file, or makes a directory.
func (c *call) copyOne(ctx context.Context, t transfer, progress io.Writer) error {
	if t.from.IsDir() {
		return t.to.on.MkdirAll(ctx, t.to.path)
	}
	err := t.to.on.write(ctx, t.to.path, c.has("force"), func(w io.Writer) error {
		return t.from.copyOut(ctx, io.MultiWriter(w, progress))
	})
	if err != nil {
		return err
	}
	return c.preserve(t)
}

// preserve does what -p asks for, where it can be done.
func (c *call) preserve(t transfer) error {
	if !c.has("preserve") || !t.to.isLocal() {
		return nil
	}
	when := t.from.ModTime()
	return errors.Join(os.Chmod(t.to.path, t.from.Mode().Perm()), os.Chtimes(t.to.path, when, when))
}
