package fscmd

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strings"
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
