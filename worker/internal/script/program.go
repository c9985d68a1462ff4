// Package script runs a job that is made of commands. It writes records to
// their standard input as lines, and reads their output as lines.
//
// A process that uses it must start no other children, because it adopts,
// waits for and kills everything below itself.
package script

import (
	"bufio"
	"cmp"

	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// Program returns the program that runs the pb.Script of one job.
func Program() engine.Program { return &program{input: bufio.NewWriterSize(nil, batchSize)} }

type program struct {
	*options // read on first use
	each     *eachDirs
	input    *bufio.Writer // serves each command in turn
	// backgroundFailure is the latest of any call. See judgeBackground.
	backgroundFailure struct {
		attempt id.Attempt
		err     error
	}
}

func (p *program) Traits() engine.Traits { return engine.Traits{Name: "script", SendsNotes: true} }

func (p *program) readOptions(t *engine.Task) {
	if p.options == nil {
		p.options = newOptions(t.Job.Spec.Program.GetScript(), t.Settings)
	}
}

func (p *program) Map(engineTask *engine.Task, in *engine.Records, out *engine.Output) error {
	if p.readOptions(engineTask); p.placeholders != nil {
		return p.mapEach(engineTask, in)
	}
	return p.runTask(engineTask, func(t *task) (err error) {
		if out.Partitions() == 0 {
			part, emit := t.newPart(out, t.mapPartSeparator)
			if err := t.runMapper(in, t.checkingFields(emit)); err != nil {
				return err
			}
			return part.Flush()
		}
		t.passHeader = func(line []byte) error { return sendHeader(out, line) }
		if t.combiner != nil {
			err = t.mapAndCombine(in, out)
		} else {
			err = t.runMapper(in, t.shuffleTo(out.Add, out.Partitions()))
		}
		if err != nil || t.fieldsNote == "" {
			return err
		}
		return out.AddNote(0, []byte(t.fieldsNote))
	})
}

func (p *program) Reduce(engineTask *engine.Task, in *engine.Groups, out *engine.Output) error {
	return p.runTask(engineTask, func(t *task) error {
		part, emit := t.newPart(out, t.reducePartSeparator)
		if err := t.reduce(in, emit); err != nil {
			return err
		}
		t.engine.Add(pb.StandardCounter_REDUCE_OUTPUT_RECORDS, part.lines)
		return part.Flush()
	})
}

// newPart returns the writer of a task's lines, and a function that gives it a pair. It makes
// their header go with them.
func (t *task) newPart(out *engine.Output, separator []byte) (*lineWriter, pairFunc) {
	part := &lineWriter{options: t.options, Writer: bufio.NewWriterSize(out, batchSize)}
	t.passHeader = func(line []byte) error { return cmp.Or(part.Flush(), out.WriteHeader(line)) }
	return part, func(key, tail []byte) error { return part.writePair(key, tail, separator) }
}

func (p *program) AppendLine(t *engine.Task, line, key, value []byte) []byte {
	p.readOptions(t)
	key, tail := p.order.fromShuffle(key, value)
	return p.appendLine(line, key, tail, p.reduceInputSeparator)
}
