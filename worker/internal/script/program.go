// Package script runs a job that is made of commands. It writes records to
// their standard input as lines, and reads their output as lines.
//
// A process that uses it must start no other children, because it adopts,
// waits for and kills everything below itself.
package script

import (
	"io"

	"github.com/mrmini/mrmini/internal/attempt"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Program returns the program that runs the pb.Script of one job.
func Program() attempt.Program { return &program{} }

type program struct {
	format *format // made on first use
}

func (p *program) Traits() attempt.Traits { return attempt.Traits{Name: "script"} }

func (p *program) formatOf(t *attempt.Task) *format {
	if p.format == nil {
		p.format = newFormat(t.Job.Spec.Program.GetScript(), t.Settings)
	}
	return p.format
}

func (p *program) Map(t *attempt.Task, in *attempt.Records, out *attempt.Output) error {
	c, err := newCall(t, p.formatOf(t))
	if err != nil {
		return err
	}
	for _, warning := range ignoredOptions(t.Settings) {
		t.Warn(warning)
	}
	switch {
	case out.Partitions() == 0:
		err = c.mapToLines(in, out)
	case c.script.Combiner != nil:
		err = c.mapAndCombine(in, out)
	default:
		err = c.runMapper(in, c.shuffleTo(out))
	}
	if err != nil {
		return err
	}
	return c.publishSideFiles()
}

func (p *program) Reduce(t *attempt.Task, in *attempt.Groups, out io.Writer) error {
	c, err := newCall(t, p.formatOf(t))
	if err != nil {
		return err
	}
	part := c.newLineWriter(out)
	write := func(r record) error { return part.write(r, c.reducePartSeparator) }
	switch {
	case c.script.Aggregate:
		err = c.aggregate(in, write)
	case c.script.Reducer != nil:
		err = c.runReducer(in, write)
	default:
		err = c.eachRecord(in, write)
	}
	if err != nil {
		return err
	}
	if err := part.flush(); err != nil {
		return err
	}
	t.Add(pb.StandardCounter_REDUCE_OUTPUT_RECORDS, part.lines)
	return c.publishSideFiles()
}

func (p *program) AppendLine(t *attempt.Task, line, key, value []byte) []byte {
	f := p.formatOf(t)
	return f.appendLine(line, f.fromShuffle(key, value), f.reduceInputSeparator)
}
