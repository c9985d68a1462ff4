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
	rules *lineRules // made on first use
	// orphanFailure is the latest of any call. See judgeBackground.
	orphanFailure struct {
		attempt id.Attempt
		err     error
	}
}

func (p *program) Traits() engine.Traits { return engine.Traits{Name: "script"} }

func (p *program) rulesOf(t *engine.Task) *lineRules {
	if p.rules == nil {
		p.rules = newLineRules(t.Job.Spec.Program.GetScript(), t.Settings)
	}
	return p.rules
}

func (p *program) Map(engineTask *engine.Task, in *engine.Records, out *engine.Output) error {
	t, err := p.newTask(engineTask)
	if err != nil {
		return err
	}
	switch {
	case out.Partitions() == 0:
		err = t.mapToLines(in, out)
	case t.script.Combiner != nil:
		err = t.mapAndCombine(in, out)
	default:
		err = t.runMapper(in, t.shuffleTo(out))
	}
	if err != nil {
		return err
	}
	return t.publishSideFiles()
}

func (p *program) Reduce(engineTask *engine.Task, in *engine.Groups, out io.Writer) error {
	t, err := p.newTask(engineTask)
	if err != nil {
		return err
	}
	part := t.rules.newLineWriter(out)
	write := func(key, tail []byte) error { return part.write(key, tail, t.rules.reducePartSeparator) }
	switch {
	case t.script.Aggregate:
		err = t.aggregate(in, write)
	case t.script.Reducer != nil:
		err = t.runReducer(in, write)
	default:
		err = t.eachPair(in, write)
	}
	if err != nil {
		return err
	}
	if err := part.flush(); err != nil {
		return err
	}
	t.engine.Add(pb.StandardCounter_REDUCE_OUTPUT_RECORDS, part.lines)
	return t.publishSideFiles()
}

func (p *program) AppendLine(t *engine.Task, line, key, value []byte) []byte {
	rules := p.rulesOf(t)
	key, tail := rules.order.fromShuffle(key, value)
	return rules.appendLine(line, key, tail, rules.reduceInputSeparator)
}
