package script

import (
	"cmp"

	"github.com/mrmini/mrmini/internal/mapred/input/record"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// A task is one call of the program's Map or Reduce.
type task struct {
	*program
	engine  *engine.Task
	env     variables // of every command
	sideDir string    // where commands write files for the job's output
	// sideFiles has, for each such file's name, what the start that wrote it was for.
	sideFiles map[string]string
	printed   bool // a command has written on stdout

	// See header.go.
	header     []byte // of the task's output, once it has one
	passHeader func(line []byte) error

	// See fields.go.
	rowCells   *record.Cells // set while the lines to be ordered are rows of the input
	rowFields  []byte        // a buffer for fieldsOf
	fieldsNote string
}

func (p *program) newTask(engineTask *engine.Task) *task {
	p.readOptions(engineTask)
	return &task{program: p, engine: engineTask, sideFiles: map[string]string{}}
}

// runTask does some work with directories and an environment of its own.
func (p *program) runTask(engineTask *engine.Task, work func(*task) error) (err error) {
	t := p.newTask(engineTask)
	if t.sideDir, err = engineTask.TempDir(); err != nil {
		return err
	}
	tempDir, err := engineTask.TempDir()
	if err != nil {
		return err
	}
	if t.env, err = t.environment(tempDir, engineTask.TempDir); err != nil {
		return err
	}
	if err := work(t); err != nil {
		return err
	}
	t.noteLeftFiles()
	return nil
}

func (t *task) reduce(in *engine.Groups, emit pairFunc) error {
	header, err := headerIn(in.Notes)
	switch err = cmp.Or(err, t.order.checkFieldsExist(in.Notes)); {
	case err != nil:
		return err
	case t.aggregates:
		return t.aggregate(in, emit)
	case t.reducer == nil:
		return cmp.Or(t.setHeader(header), t.eachPair(in, emit))
	}
	feed := func(w *lineWriter) error {
		if err := w.writeHeader(header); err != nil {
			return err
		}
		return t.eachPair(in, func(key, tail []byte) error {
			if err := w.beginItem(); err != nil {
				return err
			}
			return w.writeForReducer(key, tail)
		})
	}
	cmd := *t.reducer
	cmd.cursor = in.Cursor
	return t.runWithHeader(cmd, header, record.Dialect{}, feed,
		func(line []byte) error { return emit(t.reduceOutput.split(line)) })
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
