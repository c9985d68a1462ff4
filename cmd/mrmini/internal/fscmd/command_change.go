package fscmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// find returns the file at a location, or nil if there is none.
func (l location) find(ctx context.Context) (fs.FileInfo, error) {
	info, err := l.stat(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return info, err
}

// locateNew reads the name of something to make. It makes the user's home if the
// name is relative, since no administrator is there to do that.
func (c *call) locateNew(ctx context.Context, arg string) (location, error) {
	l, err := c.locate(arg)
	if err == nil && !l.isLocal() && l.base != "" {
		err = l.on.MkdirAll(ctx, l.base)
	}
	return l, err
}

// checkParent fails unless something can be made at l.
func (c *call) checkParent(ctx context.Context, arg string, l location) error {
	parent, err := l.parent().find(ctx)
	if err == nil && (parent == nil || !parent.IsDir()) {
		return pathFault{arg, fmt.Sprintf("%s: `%s'", noSuchFile, c.uri(l))}
	}
	return err
}

func (c *call) mkdir(ctx context.Context) error {
	return each(ctx, c.args, func(arg string) error {
		l, err := c.locateNew(ctx, arg)
		if err != nil {
			return err
		}
		info, err := l.find(ctx)
		switch {
		case err != nil:
			return err
		case info != nil && !info.IsDir():
			return pathFault{arg, notDirectory}
		case info != nil && !c.has("p"):
			return pathFault{arg, fileExists}
		case !c.has("p") && errors.As(c.checkParent(ctx, arg, l), &pathFault{}):
			return pathFault{c.uri(l.parent()), noSuchFile}
		}
		return l.on.MkdirAll(ctx, l.path)
	})
}

const noteOnTimes = "hdfsmini has no permissions, and a file's time is that of its writing"

// touch is also touchz.
func (c *call) touch(ctx context.Context) (err error) {
	when := time.Now()
	if c.has("t") {
		when, err = time.ParseInLocation("20060102:150405", c.flags["t"], time.Local)
		if err != nil {
			return UsageError("Unable to parse the specified timestamp " + c.flags["t"] +
				". The expected format is yyyyMMdd:HHmmss")
		}
	}
	return each(ctx, c.args, func(arg string) error {
		l, err := c.locateNew(ctx, arg)
		if err != nil {
			return err
		}
		info, err := l.find(ctx)
		switch {
		case err != nil || info == nil && c.has("c"):
			return err
		case info == nil:
			err = c.checkParent(ctx, arg, l)
			if err == nil {
				err = l.on.write(ctx, l.path, false, func(io.Writer) error { return nil })
			}
			if err != nil || !c.has("t") {
				return err
			}
		case c.name == "touchz" && info.IsDir():
			return pathFault{arg, isDirectory}
		case c.name == "touchz" && info.Size() > 0:
			return pathFault{arg, "Not a zero-length file"}
		case c.name == "touchz":
			return nil
		}
		return c.setTimes(l, when)
	})
}

func (c *call) setTimes(l location, when time.Time) error {
	switch {
	case !l.isLocal():
		c.note(noteOnTimes)
		return nil
	case c.has("a") && !c.has("m"):
		return os.Chtimes(l.path, when, time.Time{})
	case c.has("m") && !c.has("a"):
		return os.Chtimes(l.path, time.Time{}, when)
	}
	return os.Chtimes(l.path, when, when)
}

func (c *call) rm(ctx context.Context) error {
	return each(ctx, c.args, func(arg string) error {
		items, err := c.expand(ctx, arg)
		if c.has("f") && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return errors.Join(err, each(ctx, items, func(i item) error {
			if i.IsDir() && !c.has("r") && !c.has("R") {
				return pathFault{i.shown(), isDirectory}
			}
			if err := i.on.RemoveAll(ctx, i.path); err != nil {
				return err
			}
			_, err := fmt.Fprintln(c.Stdout, "Deleted", i.shown())
			return err
		}))
	})
}

func (c *call) rmdir(ctx context.Context) error {
	return c.eachItem(ctx, c.args, func(i item) error {
		if !i.IsDir() {
			return pathFault{i.shown(), notDirectory}
		}
		children, err := c.children(ctx, i)
		switch {
		case err != nil || len(children) > 0 && c.has("-ignore-fail-on-non-empty"):
			return err
		case len(children) > 0:
			return pathFault{i.shown(), "Directory is not empty"}
		}
		return i.on.Remove(ctx, i.path)
	})
}

func (c *call) setrep(ctx context.Context) error {
	replication, err := strconv.Atoi(c.args[0])
	if err != nil || replication < 1 {
		return UsageError("replication must be >= 1")
	}
	return c.eachItem(ctx, c.args[1:], func(top item) error {
		if !top.isLocal() {
			if err := c.SetReplication(ctx, []string{scheme + top.path}, replication, c.has("w")); err != nil {
				return err
			}
		}
		return c.walk(ctx, top, func(i item) {
			if !i.IsDir() {
				fmt.Fprintf(c.Stdout, "Replication %d set: %s\n", replication, i.shown())
			}
		})
	})
}

var modePattern = regexp.MustCompile(`^([01]?[0-7]{3}|([ugoa]*[-+=][rwxXt]*,?)+)$`)

// changePermissions is chmod, chown and chgrp. Like Hadoop, it leaves a local file
// to the system's command of that name.
func (c *call) changePermissions(ctx context.Context) error {
	if c.name == "chmod" && !modePattern.MatchString(c.args[0]) {
		return UsageError(fmt.Sprintf("chmod : mode '%s' does not match the expected pattern.", c.args[0]))
	}
	inStore := false
	err := c.eachItem(ctx, c.args[1:], func(i item) error {
		if !i.isLocal() {
			inStore = true
			return nil
		}
		args := []string{"--", c.args[0], i.path}
		if c.has("R") {
			args = append([]string{"-R"}, args...)
		}
		if said, err := exec.CommandContext(ctx, c.name, args...).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, strings.TrimSpace(string(said)))
		}
		return nil
	})
	if inStore {
		c.note("hdfsmini has no owners or permissions, so nothing is changed")
	}
	return err
}
