package script

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/placeholder"
	"github.com/mrmini/mrmini/worker/internal/badrecord"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// mapEach is Map for "mrmini each". The output of each stored file is a side file, or a directory of them.
func (p *program) mapEach(engineTask *engine.Task, in *engine.Records) error {
	for more := in.NextFile(); more; {
		file := in.File()
		saved, err := engineTask.TakeSaved(file.Name)
		if err != nil {
			return err
		}
		if saved != nil {
			in.Next()
			more = in.NextFile()
			continue
		}
		out, err := p.newFileOutput(engineTask, string(file.Range.OutputName))
		if err != nil {
			return err
		}
		// The members of an archive come one after another.
		for ; more && bytes.Equal(in.File().Range.Path, file.Range.Path); more = err == nil && in.NextFile() {
			err = out.add(in)
		}
		if err := out.finish(err); err != nil {
			return err
		}
	}
	return nil
}

// eachDirs serve all the files of an attempt, since to make and remove directories costs as much as
// a quick command. They and the working directory are cleared after each file, so that no output
// depends on the files that share its task. The tracker removes them.
type eachDirs struct {
	attempt   id.Attempt
	temp, out string
	env       variables
	parents   map[string]bool // the directories that have been made for an {out}
}

// A fileOutput is the output of one stored file.
type fileOutput struct {
	*task
	name, path string // in the job's output, and here
	starts     int
}

func (p *program) newFileOutput(engineTask *engine.Task, name string) (_ *fileOutput, err error) {
	t := p.newTask(engineTask)
	if p.each == nil || p.each.attempt != engineTask.Attempt {
		dirs := &eachDirs{attempt: engineTask.Attempt, parents: map[string]bool{}}
		newDir := func() (string, error) { return os.MkdirTemp("", "") } // The engine's would go with this file.
		if t.sideDir, err = newDir(); err != nil {
			return nil, err
		}
		dirs.out, dirs.temp = t.sideDir, t.sideDir+".tmp"
		if dirs.env, err = t.environment(dirs.temp, newDir); err != nil {
			return nil, err
		}
		p.each = dirs
	}
	t.sideDir, t.env = p.each.out, p.each.env
	o := &fileOutput{task: t, name: name, path: filepath.Join(t.sideDir, name)}
	for dir := filepath.Dir(o.path); dir != t.sideDir; dir = filepath.Dir(dir) {
		p.each.parents[dir] = true
	}
	return o, cmp.Or(os.MkdirAll(p.each.temp, 0o700), os.MkdirAll(filepath.Dir(o.path), 0o777), os.RemoveAll(o.path))
}

// add runs the command on the current file.
func (o *fileOutput) add(in *engine.Records) error {
	file := in.File()
	switch {
	case file.Open == nil:
		return o.startOnRecords(in)
	case !in.Next():
		return nil
	case file.Unpack != nil:
		return in.Within(o.engine, func(within *engine.Records) (err error) {
			for err == nil && within.NextFile() {
				err = o.startOnRecords(within)
			}
			return err
		})
	case !o.placeholders.HasIn:
		return o.start(o.commandFor(file), func(w *lineWriter) error { return o.copyFile(w, file) })
	}
	cmd, noInput := o.commandFor(file), func(*lineWriter) error { return nil }
	if o.engine.IsOnThisHost(file.Name) {
		cmd.env[placeholder.InVariable] = file.Name
		err := o.start(cmd, noInput)
		return cmp.Or(file.CheckUnchanged(o.engine.Context()), err)
	}
	dir, err := o.engine.TempDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) // The engine would keep it until the task's end.
	fetched := filepath.Join(dir, filepath.Base(file.Name))
	if err := appendTo(fetched, func(w io.Writer) error { return o.copyFile(w, file) }); err != nil {
		return err
	}
	// Some programs, such as gzip, put the file's time into their output.
	if err := os.Chtimes(fetched, time.Time{}, time.Unix(0, file.Range.FileModifiedNs)); err != nil {
		return err
	}
	cmd.env[placeholder.InVariable], cmd.copied = fetched, fetched
	return o.start(cmd, noInput)
}

func (o *fileOutput) commandFor(file *input.File) command {
	cmd := *o.mapper
	cmd.env, cmd.file = fileVariables(file), file.Name
	return cmd
}

func (o *fileOutput) startOnRecords(in *engine.Records) error {
	cmd := o.commandFor(in.File())
	cmd.cursor = in.Cursor
	return o.start(cmd, func(w *lineWriter) error { return o.feedWithHeader(w, in) })
}

func (o *fileOutput) start(cmd command, feed func(*lineWriter) error) error {
	if o.starts++; !o.placeholders.HasOut {
		return appendTo(o.path, func(w io.Writer) error {
			cmd.stdout = w
			return o.run(cmd, feed, nil)
		})
	}
	if o.starts > 1 {
		return &engine.UserError{
			Err:  fmt.Errorf("%s is not the only member of its archive, and all would have the same {out}", printable.Line(cmd.file)),
			Hint: "print the output, which is then joined; or leave out --format, so that the command gets the archive", FailsJob: true,
		}
	}
	cmd.env[placeholder.OutVariable], cmd.stdout = o.path, o.engine.Log
	if err := o.run(cmd, feed, nil); err != nil {
		return err
	}
	if _, err := os.Stat(o.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	failure := &engine.UserError{Err: fmt.Errorf("%v left nothing at {out}", cmd), FromRecord: true, Kind: leftNothing}
	if strays := o.strays(); len(strays) > 0 {
		failure.Err = fmt.Errorf("%w, but %s beside it; move that to {out}, or make {out} a directory and write into it",
			failure.Err, printable.Line(filepath.Base(strays[0])))
	}
	return failure
}

var leftNothing = badrecord.KindOf("", "left nothing")

func appendTo(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	return cmp.Or(write(file), file.Close())
}

// strays returns the paths of what the command has left beside {out}.
func (o *fileOutput) strays() []string {
	return slices.DeleteFunc(entriesOf(filepath.Dir(o.path)), func(path string) bool { return path == o.path || o.each.parents[path] })
}

func entriesOf(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // A command may remove it.
	for _, entry := range entries {
		paths = append(paths, filepath.Join(dir, entry.Name()))
	}
	return paths
}

// finish publishes the output, unless the command has failed, and clears the directories.
func (o *fileOutput) finish(failure error) error {
	left, strays := o.leftFiles(), o.strays()
	if failure == nil && len(strays) > 0 {
		o.engine.WarnOnce("dropped", fmt.Sprintf("%v left %s beside {out}, and that was dropped; to keep several files, "+
			"make {out} a directory and write into it", o.mapper, printable.Line(filepath.Base(strays[0]))))
	} else if failure == nil && len(left) > 0 && !o.printed && !o.placeholders.HasOut {
		o.engine.WarnOnce("dropped", fmt.Sprintf("%v printed nothing, and %s, which it left in its working directory, "+
			"was dropped; have it write to {out}", o.mapper, printable.Line(left[0])))
	}
	if failure != nil {
		strays = append(strays, o.path)
	} else if o.starts > 0 { // An archive may have no members.
		failure = o.publish(o.path, o.name, o.name)
	}
	for _, path := range slices.Concat(left, strays, entriesOf(o.each.temp)) {
		makeWritable(path)
		failure = cmp.Or(failure, os.RemoveAll(path))
	}
	return failure
}
