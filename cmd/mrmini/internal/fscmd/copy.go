package fscmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

const (
	// standardStream is the argument that stands for stdin or stdout.
	standardStream = "-"
	// parallelFiles lets the syncs of small files overlap.
	parallelFiles = 8
)

// A transfer is a file or directory, and the name that it is to have.
type transfer struct {
	from item
	to   location
}

// sourcesAndLast parts the arguments. With only one, the destination is ".".
func (c *call) sourcesAndLast() ([]string, string) {
	if len(c.args) == 1 {
		return c.args, "."
	}
	return c.args[:len(c.args)-1], c.args[len(c.args)-1]
}

func (c *call) cp(ctx context.Context) error {
	return c.transfer(ctx, c.expand, c.locateDestination, c.copyTrees)
}

func (c *call) get(ctx context.Context) error {
	if sources, last := c.sourcesAndLast(); last == standardStream && !c.hadoop {
		c.args = sources
		return c.cat(ctx)
	}
	local := func(_ context.Context, arg string) (location, error) { return locateLocal(arg) }
	return c.transfer(ctx, c.expand, local, c.copyTrees)
}

// put is also moveFromLocal.
func (c *call) put(ctx context.Context) error {
	switch sources, last := c.sourcesAndLast(); {
	case len(sources) == 1 && sources[0] == standardStream:
		return c.putStdin(ctx, last)
	case c.name == "moveFromLocal":
		return c.transfer(ctx, c.localSource, c.locateDestination, c.moveTrees)
	}
	return c.transfer(ctx, c.localSource, c.locateDestination, c.copyTrees)
}

func (c *call) mv(ctx context.Context) error {
	c.makeParents = false
	return c.transfer(ctx, c.expand, c.locateDestination, func(ctx context.Context, tops []transfer) error {
		return each(ctx, tops, func(t transfer) error {
			if t.from.on != t.to.on {
				return c.errorf(otherVolume, t.from, t.to)
			}
			if old, _ := t.to.find(ctx); old != nil { // Rename never replaces one, but has other words.
				return c.errorf(exists, t.to)
			}
			return t.to.on.Rename(ctx, t.from.path, t.to.path)
		})
	})
}

// localSource is expand for a source of put, which is no glob.
func (c *call) localSource(ctx context.Context, arg string) ([]item, error) {
	l, err := locateLocal(arg)
	if err != nil {
		return nil, err
	}
	info, err := l.find(ctx)
	if info == nil {
		return nil, cmp.Or(err, c.errorf(missing, arg))
	}
	return []item{{FileInfo: info, location: l}}, nil
}

// locateDestination also takes a glob that has one match. Our put and mv do not,
// so that they can give a file any name.
func (c *call) locateDestination(ctx context.Context, arg string) (location, error) {
	if c.hadoop || c.name != "put" && c.name != "mv" {
		switch matches, _ := c.match(ctx, arg); { // With no match it is a new name.
		case len(matches) == 1:
			return matches[0].location, nil
		case len(matches) > 1:
			return location{}, c.errorf(tooMany, arg)
		}
	}
	return c.locateNew(ctx, arg)
}

// transfer reads a command's sources and destination, and gives do each source
// with its new name: all at once under checkFirst, and otherwise one by one.
func (c *call) transfer(
	ctx context.Context,
	expand func(context.Context, string) ([]item, error),
	locate func(context.Context, string) (location, error),
	do func(context.Context, []transfer) error,
) error {
	args, last := c.sourcesAndLast()
	destination, err := locate(ctx, last)
	if err != nil {
		return err
	}
	var tops []transfer
	failed := each(ctx, args, func(arg string) error {
		items, err := expand(ctx, arg)
		for _, source := range items {
			tops = append(tops, transfer{source, destination})
		}
		return err
	})
	if failed != nil && (c.checkFirst || len(args) == 1) {
		return failed
	}
	// A source that is missing counts too, or the one that is left would take the directory's name.
	inside, err := c.goInside(ctx, last, destination, len(args) > 1 || len(tops) > 1)
	if err != nil {
		return err
	}
	if c.has("preserve") && !destination.isLocal() {
		c.note(noteOnTimes)
	}
	var checked []transfer
	err = each(ctx, tops, func(t transfer) error {
		if inside {
			t.to = destination.join(path.Base(t.from.path))
		}
		if err := c.checkOutside(t); err != nil || c.checkFirst {
			checked = append(checked, t)
			return err
		}
		return do(ctx, []transfer{t})
	})
	if err == nil && c.checkFirst {
		return do(ctx, checked)
	}
	return errors.Join(failed, err)
}

// goInside reports whether sources go into the destination, or else take its name.
func (c *call) goInside(ctx context.Context, arg string, destination location, several bool) (bool, error) {
	info, err := destination.find(ctx)
	hasSlash := strings.HasSuffix(arg, "/")
	switch {
	case err != nil:
		return false, err
	case info != nil && info.IsDir(), info == nil && hasSlash && c.makeParents:
		return true, nil
	case info != nil && (several || c.wantsDirectory(arg)):
		return false, c.errorf(notDirectory, destination)
	case several:
		return false, c.errorf(noDirectory, arg)
	case info == nil && hasSlash:
		return false, c.errorf(missingParent, arg, destination.uri())
	case c.makeParents: // That waits until all is checked.
		return false, nil
	}
	return false, c.needParent(ctx, arg, destination)
}

// checkOutside fails if a directory is to go onto or into itself.
func (c *call) checkOutside(t transfer) error {
	if !t.from.IsDir() {
		return nil
	}
	switch from, to := t.from.realURI(), t.to.realURI(); {
	case from == to:
		return c.errorf(ontoItself, t.from, t.to)
	case strings.HasPrefix(to, strings.TrimSuffix(from, "/")+"/"):
		return c.errorf(intoItself, t.from, t.to)
	}
	return nil
}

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
