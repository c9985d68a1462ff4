// Package script runs a job that is made of commands. It writes records to
// their standard input as lines, and reads their output as lines.
//
// A process that uses it must start no other children, because it adopts,
// waits for and kills everything below itself.
package script

import (
	"cmp"

	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// Program returns the program that runs the pb.Script of one job.
func Program() engine.Program { return &program{} }

type program struct {
	*options // read on first use
	each     *eachDirs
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
			return t.newPart(out).fill(t.mapPartSeparator, func(emit pairFunc) error {
				return t.runMapper(in, t.checkingFields(emit))
			})
		}
		t.passHeader = func(line []byte) error { return sendHeader(out, line) }
		if t.combiner != nil {
			err = t.mapAndCombine(in, out)
		} else {
			err = t.runMapper(in, t.shuffleTo(out))
		}
		if err != nil || t.fieldsNote == "" {
			return err
		}
		return out.AddNote(0, []byte(t.fieldsNote))
	})
}

func (p *program) Reduce(engineTask *engine.Task, in *engine.Groups, out *engine.Output) error {
	return p.runTask(engineTask, func(t *task) error {
		part := t.newPart(out)
		if err := part.fill(t.reducePartSeparator, func(emit pairFunc) error { return t.reduce(in, emit) }); err != nil {
			return err
		}
		t.engine.Add(pb.StandardCounter_REDUCE_OUTPUT_RECORDS, part.lines)
		return nil
	})
}

// newPart returns the writer of a task's lines, and makes their header go with them.
func (t *task) newPart(out *engine.Output) *lineWriter {
	part := &lineWriter{options: t.options, out: out}
	t.passHeader = func(line []byte) error { return cmp.Or(part.flush(), out.WriteHeader(line)) }
	return part
}

func (p *program) AppendLine(t *engine.Task, line, key, value []byte) []byte {
	p.readOptions(t)
	key, tail := p.order.fromShuffle(key, value)
	return p.appendLine(line, key, tail, p.reduceInputSeparator)
}
