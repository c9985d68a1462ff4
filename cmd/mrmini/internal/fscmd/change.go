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
	"strings"
	"time"
)

// eachNew calls do with each argument as a name that is no glob, and with what is
// there already, if anything.
func (c *call) eachNew(ctx context.Context, do func(arg string, l location, old fs.FileInfo) error) error {
	return each(ctx, c.args, func(arg string) error {
		l, err := c.locateNew(ctx, arg)
		if err != nil {
			return err
		}
		old, err := l.find(ctx)
		if err != nil {
			return err
		}
		return do(arg, l, old)
	})
}

func (c *call) mkdir(ctx context.Context) error {
	return c.eachNew(ctx, func(arg string, l location, old fs.FileInfo) error {
		switch {
		case old != nil && !old.IsDir():
			return c.errorf(notDirectory, arg)
		case c.has("parents"):
		case old != nil:
			return c.errorf(exists, arg)
		case !c.makeParents && errors.As(c.needParent(ctx, arg, l), &noMatch{}):
			return c.errorf(missing, l.parent().uri())
		}
		return l.on.MkdirAll(ctx, l.path)
	})
}

func (c *call) makeEmptyFile(ctx context.Context, arg string, l location) error {
	if err := c.needParent(ctx, arg, l); err != nil {
		return err
	}
	return l.on.write(ctx, l.path, false, func(io.Writer) error { return nil })
}

func (c *call) touchz(ctx context.Context) error {
	return c.eachNew(ctx, func(arg string, l location, old fs.FileInfo) error {
		switch {
		case old == nil:
			return c.makeEmptyFile(ctx, arg, l)
		case old.IsDir():
			return c.errorf(isDirectory, arg)
		case old.Size() > 0:
			return c.errorf(notEmptyFile, arg)
		}
		return nil
	})
}

const noteOnTimes = "hdfsmini has no permissions, and a file's time is that of its writing"

func (c *call) touch(ctx context.Context) (err error) {
	when := time.Now()
	if stamp, given := c.flags["time"]; given {
		if when, err = time.ParseInLocation("20060102:150405", stamp, time.Local); err != nil {
			return usageErrorf("Unable to parse the specified timestamp %s. The expected format is yyyyMMdd:HHmmss", stamp)
		}
	}
	return c.eachNew(ctx, func(arg string, l location, old fs.FileInfo) error {
		if old == nil && c.has("no-create") {
			return nil
		} else if old == nil {
			if err := c.makeEmptyFile(ctx, arg, l); err != nil || !c.has("time") {
				return err
			}
		}
		switch {
		case !l.isLocal():
			c.note(noteOnTimes)
			return nil
		case c.has("accessed") && !c.has("modified"):
			return os.Chtimes(l.path, when, time.Time{})
		case c.has("modified") && !c.has("accessed"):
			return os.Chtimes(l.path, time.Time{}, when)
		}
		return os.Chtimes(l.path, when, when)
	})
}

func (c *call) rm(ctx context.Context) error {
	return each(ctx, c.args, func(arg string) error {
		items, err := c.expand(ctx, arg)
		if c.has("force") && errors.As(err, &noMatch{}) {
			return nil
		}
		return errors.Join(err, each(ctx, items, func(i item) error {
			remove := i.on.Remove
			if c.has("recursive") || c.has("Recursive") {
				remove = i.on.RemoveAll
			} else if i.IsDir() {
				return c.errorf(needsRecurse, i)
			}
			if err := remove(ctx, i.path); err != nil || !c.hadoop {
				return err
			}
			_, err := fmt.Fprintln(c.Stdout, "Deleted", i)
			return err
		}))
	})
}

func (c *call) rmdir(ctx context.Context) error {
	return c.eachItem(ctx, c.args, func(i item) error {
		children, err := c.contents(ctx, i)
		switch {
		case !i.IsDir():
			return c.errorf(notDirectory, i)
		case err != nil || len(children) > 0 && c.has("ignore-fail-on-non-empty"):
			return err
		case len(children) > 0:
			return c.errorf(notEmpty, i)
		}
		return i.on.Remove(ctx, i.path)
	})
}

var modePattern = regexp.MustCompile(`^([01]?[0-7]{3}|([ugoa]*[-+=][rwxXt]*,?)+)$`)

// changePermissions is chmod, chown and chgrp. Like Hadoop, it leaves a local file
// to the system's command of that name.
func (c *call) changePermissions(ctx context.Context) error {
	if c.name == "chmod" && !modePattern.MatchString(c.args[0]) {
		return usageErrorf("chmod : mode '%s' does not match the expected pattern.", c.args[0])
	}
	inStore := false
	err := c.eachItem(ctx, c.args[1:], func(i item) error {
		if !i.isLocal() {
			inStore = true
			return nil
		}
		args := []string{"--", c.args[0], i.path}
		if c.has("recursive") {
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
