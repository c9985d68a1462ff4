// Package script runs a job that is made of commands. It writes records to
// their standard input as lines, and reads their output as lines.
//
// A process that uses it must start no other children, because it adopts,
// waits for and kills everything below itself.
package script

import (
	"io"

	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// Program returns the program that runs the pb.Script of one job.
func Program() engine.Program { return &program{} }

type program struct {
	*options // read on first use
	// backgroundFailure is the latest of any call. See judgeBackground.
	backgroundFailure struct {
		attempt id.Attempt
		err     error
	}
}

func (p *program) Traits() engine.Traits { return engine.Traits{Name: "script"} }

func (p *program) readOptions(t *engine.Task) {
	if p.options == nil {
		p.options = newOptions(t.Job.Spec.Program.GetScript(), t.Settings)
	}
}

func (p *program) Map(engineTask *engine.Task, in *engine.Records, out *engine.Output) error {
	return p.runTask(engineTask, func(t *task) error {
		switch {
		case out.Partitions() == 0:
			part := &lineWriter{options: t.options, out: out}
			return part.fill(t.mapPartSeparator, func(emit pairFunc) error { return t.runMapper(in, emit) })
		case t.combiner != nil:
			return t.mapAndCombine(in, out)
		}
		return t.runMapper(in, t.shuffleTo(out))
	})
}

func (p *program) Reduce(engineTask *engine.Task, in *engine.Groups, out io.Writer) error {
	return p.runTask(engineTask, func(t *task) error {
		part := &lineWriter{options: t.options, out: out}
		if err := part.fill(t.reducePartSeparator, func(emit pairFunc) error { return t.reduce(in, emit) }); err != nil {
			return err
		}
		t.engine.Add(pb.StandardCounter_REDUCE_OUTPUT_RECORDS, part.lines)
		return nil
	})
}

func (p *program) AppendLine(t *engine.Task, line, key, value []byte) []byte {
	p.readOptions(t)
	key, tail := p.order.fromShuffle(key, value)
	return p.appendLine(line, key, tail, p.reduceInputSeparator)
}
