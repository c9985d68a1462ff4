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
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/placeholder"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/worker/internal/badrecord"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// mapEach is Map for "mrmini each". The output of each stored file is a side file, or a directory
// of them. Each finds the same empty directories, so its output does not depend on the files that
// share its task.
func (p *program) mapEach(engineTask *engine.Task, in *engine.Records) error {
	for more := in.NextFile(); more; {
		file := in.File()
		saved, err := engineTask.TakeSaved(file.Name)
		if saved != nil {
			in.Next()
			more = in.NextFile()
		} else if err == nil {
			err = p.runTask(engineTask, func(t *task) error {
				out := &fileOutput{task: t, path: filepath.Join(t.sideDir, string(file.Range.OutputName))}
				err := os.MkdirAll(filepath.Dir(out.path), 0o777)
				// The members of an archive come one after another.
				for ; err == nil && more && bytes.Equal(in.File().Range.Path, file.Range.Path); more = err == nil && in.NextFile() {
					err = out.add(in)
				}
				return out.finish(err)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A fileOutput is the output of one stored file.
type fileOutput struct {
	*task
	path   string
	starts int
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
		return o.start(o.commandFor(file), func(w *lineWriter) error { return o.copyFile(w.out, file) })
	}
	cmd, noInput := o.commandFor(file), func(*lineWriter) error { return nil }
	if storage.IsLocal(file.Name) {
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
	cmd.env[placeholder.InVariable] = fetched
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
	if others, _ := os.ReadDir(filepath.Dir(o.path)); len(others) > 0 {
		failure.Err = fmt.Errorf("%w, but %s beside it; move that to {out}, or make {out} a directory and write into it",
			failure.Err, printable.Line(others[0].Name()))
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

// finish clears the working directory and, unless the command has failed, publishes the output.
func (o *fileOutput) finish(failure error) error {
	left := o.leftFiles()
	for _, name := range left {
		failure = cmp.Or(failure, os.RemoveAll(name))
	}
	if failure != nil {
		return failure
	}
	if len(left) > 0 && !o.printed && !o.placeholders.HasOut {
		o.engine.WarnOnce("dropped", fmt.Sprintf("%v printed nothing, and %s, which it left in its working directory, "+
			"was dropped; have it write to {out}", o.mapper, printable.Line(left[0])))
	}
	return walkFiles(o.sideDir, func(name, path string) error {
		if path == o.path || strings.HasPrefix(path, o.path+"/") {
			o.engine.Publish(name, path)
		} else {
			o.engine.WarnOnce("dropped", fmt.Sprintf("%v left %s beside {out}, and that was dropped; to keep several files, "+
				"make {out} a directory and write into it", o.mapper, printable.Line(name)))
		}
		return nil
	})
}
