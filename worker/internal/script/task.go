package script

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/mrmini/mrmini/internal/base/printable"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// A task is one call of the program's Map or Reduce.
type task struct {
	*program
	engine  *engine.Task
	env     variables // of every command
	sideDir string    // where commands write files for the job's output
}

// runTask does some work, and then publishes its side files.
func (p *program) runTask(engineTask *engine.Task, work func(*task) error) (err error) {
	p.readOptions(engineTask)
	t := &task{program: p, engine: engineTask}
	if t.sideDir, err = engineTask.TempDir(); err != nil {
		return err
	}
	if t.env, err = t.environment(); err != nil {
		return err
	}
	if err := work(t); err != nil {
		return err
	}
	return t.publishSideFiles()
}

// runMapper starts the mapper once for each file, so that the variables that
// name the file are always true.
func (t *task) runMapper(in *engine.Records, emit pairFunc) error {
	var records, size int64
	take := func(line []byte) error {
		key, tail := t.mapOutput.split(line)
		records++
		size += int64(len(key) + len(valueOf(tail)))
		return emit(key, tail)
	}
	feed := func(w *lineWriter) error { return t.feedMapper(w, in) }
	for in.NextFile() {
		var err error
		if t.mapper == nil { // Do what cat would do.
			w := &lineWriter{options: t.options, out: &lineSplitter{options: t.options, take: take}}
			if err = feed(w); err == nil {
				err = w.flush()
			}
		} else {
			cmd := *t.mapper
			cmd.env, cmd.cursor, cmd.file = fileVariables(in.File()), in.Cursor, in.File().Name
			err = t.run(cmd, feed, take)
		}
		if err != nil {
			return err
		}
	}
	t.engine.Add(pb.StandardCounter_MAP_OUTPUT_RECORDS, records)
	t.engine.Add(pb.StandardCounter_MAP_OUTPUT_BYTES, size)
	return nil
}

// feedMapper writes the records of the current file.
func (t *task) feedMapper(w *lineWriter, in *engine.Records) error {
	if t.wholeFiles {
		return feedWholeFile(w, in)
	}
	// With no mapper, a header would become a record of each split.
	if header := in.File().Header; header != nil && t.keepHeader && t.mapper != nil {
		if err := w.writeText(nil, header); err != nil {
			return err
		}
	}
	var offset []byte
	sortsInputLines := t.mapper == nil && !t.hadoopLines && t.engine.Job.GetReduces() > 0
	for in.Next() {
		if sortsInputLines && bytes.IndexByte(in.Record(), '\n') >= 0 {
			sortsInputLines = false // One warning is enough.
			t.engine.WarnOnce("torn-record", printable.Line(in.File().Name)+" has a record of several lines, which "+
				"the sort takes apart; give a --mapper that prints each record as one line")
		}
		err := w.beginItem()
		switch {
		case err != nil:
		case t.keyValueInput != nil && t.showInputKey:
			key, tail := t.keyValueInput.split(in.Record())
			err = w.write(key, tail, t.mapInputSeparator)
		case t.keyValueInput != nil:
			_, tail := t.keyValueInput.split(in.Record())
			err = w.writeText(nil, valueOf(tail))
		case t.showInputKey:
			offset = strconv.AppendInt(offset[:0], in.Offset(), 10)
			offset = append(offset, t.mapInputSeparator...)
			err = w.writeText(offset, in.Record())
		default:
			err = w.writeText(nil, in.Record())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func feedWholeFile(w *lineWriter, in *engine.Records) error {
	if !in.Next() {
		return nil
	}
	file, err := in.OpenWhole()
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w.out, file)
	return err
}

// shuffleTo returns a function that adds a pair to the map's output.
func (t *task) shuffleTo(out *engine.Output) pairFunc {
	encoder := shuffleEncoder{order: &t.order}
	return func(key, tail []byte) error {
		shuffleKey, value := encoder.encode(key, tail)
		partition := t.order.partition(key, out.Partitions())
		return out.Add(partition, shuffleKey, value)
	}
}

func (t *task) reduce(in *engine.Groups, emit pairFunc) error {
	switch {
	case t.aggregates:
		return t.aggregate(in, emit)
	case t.reducer == nil:
		return t.eachPair(in, emit)
	}
	feed := func(w *lineWriter) error {
		return t.eachPair(in, func(key, tail []byte) error {
			if err := w.beginItem(); err != nil {
				return err
			}
			return w.write(key, tail, t.reduceInputSeparator)
		})
	}
	cmd := *t.reducer
	cmd.cursor = in.Cursor
	return t.run(cmd, feed, func(line []byte) error { return emit(t.reduceOutput.split(line)) })
}

func (t *task) eachPair(in *engine.Groups, visit pairFunc) error {
	for in.Next() {
		for in.NextValue() {
			if err := visit(t.order.fromShuffle(in.Key(), in.Value())); err != nil {
				return err
			}
		}
	}
	return nil
}

// publishSideFiles adds to the job's output what the commands have left in
// $mapreduce_task_output_dir.
func (t *task) publishSideFiles() error {
	return filepath.WalkDir(t.sideDir, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil // A command may remove the directory.
		}
		if err != nil || entry.IsDir() {
			return err
		}
		name, err := filepath.Rel(t.sideDir, path)
		if err != nil {
			return err
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return &engine.UserError{
				Err:  fmt.Errorf("%q in $mapreduce_task_output_dir is not a file, so it cannot be published", name),
				Hint: "keep working files in $TMPDIR",
			}
		}
		t.engine.Publish(name, path)
		return nil
	})
}
