package fscmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// sourcesAndLast parts the arguments. With only one, the destination is ".".
func (c *call) sourcesAndLast() ([]string, string) {
	if len(c.args) == 1 {
		return c.args, "."
	}
	return c.args[:len(c.args)-1], c.args[len(c.args)-1]
}

func (c *call) cp(ctx context.Context) error {
	_, last := c.sourcesAndLast()
	destination, err := c.locateDestination(ctx, last)
	if err != nil {
		return err
	}
	return c.eachTarget(ctx, c.expand, destination, c.copyTree)
}

func (c *call) get(ctx context.Context) error {
	_, last := c.sourcesAndLast()
	destination, err := locateLocal(last)
	if err != nil {
		return err
	}
	return c.eachTarget(ctx, c.expand, destination, c.copyTree)
}

func (c *call) mv(ctx context.Context) error {
	_, last := c.sourcesAndLast()
	destination, err := c.locateDestination(ctx, last)
	if err != nil {
		return err
	}
	return c.eachTarget(ctx, c.expand, destination, func(ctx context.Context, source item, to location) error {
		if source.on != to.on {
			return pathFault{source.shown(), "Does not match target filesystem"}
		}
		if _, err := to.stat(ctx); err == nil {
			return pathFault{to.shown(), fileExists}
		}
		return source.on.Rename(ctx, source.path, to.path)
	})
}

// put is also moveFromLocal.
func (c *call) put(ctx context.Context) error {
	sources, last := c.sourcesAndLast()
	destination, err := c.locateDestination(ctx, last)
	switch {
	case err != nil:
		return err
	case len(sources) == 1 && sources[0] == standardStream:
		return c.putStdin(ctx, destination)
	case c.name == "moveFromLocal":
		return c.eachTarget(ctx, localSource, destination, c.moveIn)
	}
	return c.eachTarget(ctx, localSource, destination, c.copyTree)
}

// localSource is Shell.expand for a source of put, which is no glob.
func localSource(ctx context.Context, arg string) ([]item, error) {
	l, err := locateLocal(arg)
	if err != nil {
		return nil, err
	}
	info, err := l.find(ctx)
	switch {
	case err != nil:
		return nil, err
	case info == nil:
		return nil, pathFault{arg, noSuchFile}
	}
	return []item{{FileInfo: info, location: l}}, nil
}

// moveIn removes its source only once all of it is copied.
func (c *call) moveIn(ctx context.Context, source item, to location) error {
	if old, err := to.stat(ctx); err == nil && (old.IsDir() || os.SameFile(old, source.FileInfo)) {
		return pathFault{to.shown(), fileExists}
	}
	if err := c.copyTree(ctx, source, to); err != nil {
		return err
	}
	return source.on.RemoveAll(ctx, source.path)
}

func (c *call) putStdin(ctx context.Context, to location) error {
	if err := c.checkParent(ctx, to.shown(), to); err != nil {
		return err
	}
	if old, err := to.stat(ctx); err == nil && old.IsDir() {
		return pathFault{to.shown(), isDirectory}
	} else if err == nil && !c.has("f") {
		return pathFault{to.shown(), fileExists}
	}
	stdin := interruptible(ctx, c.Stdin)
	defer stdin.Close()
	return to.on.write(ctx, to.path, c.has("f"), func(w io.Writer) error {
		_, err := io.Copy(w, stdin)
		return err
	})
}

// locateDestination also takes a glob that has one match.
func (c *call) locateDestination(ctx context.Context, arg string) (location, error) {
	switch matches, _ := c.match(ctx, arg); len(matches) { // With no match it is a new name.
	case 0:
		return c.locateNew(ctx, arg)
	case 1:
		return matches[0].location, nil
	}
	return location{}, pathFault{arg, "Too many matches"}
}

// eachTarget calls do with each source that is there, and the name that it is to have.
func (c *call) eachTarget(ctx context.Context, expand func(context.Context, string) ([]item, error),
	destination location, do func(context.Context, item, location) error,
) error {
	args, written := c.sourcesAndLast()
	var sources []item
	missing := each(ctx, args, func(arg string) error {
		items, err := expand(ctx, arg)
		sources = append(sources, items...)
		return err
	})
	// A source that is missing counts too, or the one that is left would take the directory's name.
	several := len(args) > 1 || len(sources) > 1
	info, err := destination.find(ctx)
	inside := info != nil && info.IsDir()
	switch {
	case err != nil || inside:
	case several && info == nil:
		err = pathFault{written, noSuchFile}
	case several:
		err = pathFault{destination.shown(), notDirectory}
	case len(sources) == 0:
		err = missing
	case info != nil && !c.has("f"):
		err = pathFault{destination.shown(), fileExists}
	case info == nil && strings.HasSuffix(written, "/"):
		err = pathFault{written, fmt.Sprintf("%s: `%s'", noSuchFile, c.uri(destination))}
	default:
		err = c.checkParent(ctx, written, destination)
	}
	if err != nil {
		return err
	}
	if c.has("p") && !destination.isLocal() {
		c.note(noteOnTimes)
	}
	return errors.Join(missing, each(ctx, sources, func(source item) error {
		target := destination
		if inside {
			target = destination.join(path.Base(source.path))
		}
		if err := checkOutside(source, target); err != nil {
			return err
		}
		return do(ctx, source, target)
	}))
}

// checkOutside fails if a directory is to go onto or into itself.
func checkOutside(source item, target location) error {
	if !source.IsDir() || source.on != target.on {
		return nil
	}
	from := source.realPath()
	to := target.realPath()
	switch {
	case from == to:
		return fmt.Errorf("`%s' to `%s': are identical", source.shown(), target.shown())
	case strings.HasPrefix(to, strings.TrimSuffix(from, "/")+"/"):
		return fmt.Errorf("`%s' to `%s': is a subdirectory of itself", source.shown(), target.shown())
	}
	return nil
}

// realPath follows the symbolic links in as much of a path as exists.
func (l location) realPath() string {
	if !l.isLocal() || l.path == "/" {
		return l.path
	}
	if resolved, err := filepath.EvalSymlinks(l.path); err == nil {
		return resolved
	}
	return path.Join(l.parent().realPath(), path.Base(l.path))
}

// copyTree goes on after a file that fails, as Hadoop does.
func (c *call) copyTree(ctx context.Context, source item, to location) error {
	old, err := to.find(ctx)
	switch {
	case err != nil:
	case source.IsDir() && old != nil && !old.IsDir():
		err = pathFault{to.shown(), notDirectory}
	case source.IsDir():
		err = c.copyDirectory(ctx, source, to)
	case old != nil && (old.IsDir() || !c.has("f")):
		err = pathFault{to.shown(), fileExists}
	case source.above != nil && !source.Mode().IsRegular():
		err = pathFault{source.shown(), "Is neither a file nor a directory"}
	default:
		err = to.on.write(ctx, to.path, c.has("f"), func(w io.Writer) error { return source.copyOut(ctx, w) })
	}
	if err != nil || !c.has("p") || !to.isLocal() {
		return err
	}
	return errors.Join(os.Chmod(to.path, source.Mode().Perm()), os.Chtimes(to.path, source.ModTime(), source.ModTime()))
}

func (c *call) copyDirectory(ctx context.Context, source item, to location) error {
	children, err := c.children(ctx, source)
	if err == nil {
		err = to.on.MkdirAll(ctx, to.path)
	}
	if err != nil {
		return err
	}
	return each(ctx, children, func(child item) error { return c.copyTree(ctx, child, to.join(child.Name())) })
}

func (c *call) getmerge(ctx context.Context) error {
	sources, last := c.sourcesAndLast()
	to, err := locateLocal(last)
	if err != nil {
		return err
	}
	if old, err := to.stat(ctx); err == nil && old.IsDir() {
		return pathFault{last, isDirectory}
	}
	files, _, err := c.mergeSources(ctx, sources)
	if err == nil {
		err = to.on.MkdirAll(ctx, to.parent().path)
	}
	if err != nil {
		return err
	}
	return writeLocal(to.path, func(w io.Writer) error {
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
	})
}
