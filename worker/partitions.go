package worker

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// EmitTo is Emit for a job that is run with --partition-output NAME. The line goes
// to the directory NAME=partition. The partition may hold no tab or line end.
//
// In such a job, a line from Emit or Write loses its first field, which names its
// partition.
func (r *Reducer[V]) EmitTo(partition string, key []byte, value V) {
	if err := r.program.addLineTo(&r.Task, partition, key, value); err != nil {
		r.fail(err)
	}
}

// EmitTo is [Reducer.EmitTo] for a job with no reducers.
func (m *Mapper[V]) EmitTo(partition string, key []byte, value V) {
	if m.engine.Job.Reduces > 0 {
		m.fail(errEmitToShuffle)
		return
	}
	if err := m.program.addLineTo(&m.Task, partition, key, value); err != nil {
		m.fail(err)
	}
}

var (
	errEmitToShuffle = &engine.UserError{
		Err:      errors.New("Map called EmitTo, but the job's output is written by its reducers"),
		Hint:     "run it with --reducers 0, or call EmitTo in Reduce",
		FailsJob: true,
	}
	errNotPartitioned = &engine.UserError{
		Err:      errors.New("the job called EmitTo, but its output has no partitions"),
		Hint:     "run it with --partition-output NAME",
		FailsJob: true,
	}
)

// addLineTo is addLine with the partition as a first field, which the engine takes off.
func (p *program[V]) addLineTo(t *Task, partition string, key []byte, value V) error {
	t.trace()
	if t.engine.PartitionColumn == "" {
		return errNotPartitioned
	}
	if strings.ContainsAny(partition, "\t\n") {
		err := fmt.Errorf(`the partition "%s" has a tab or a line end`, printable.Short(partition, 60))
		return userError("EmitTo", skippable, err)
	}
	line, err := p.appendAfterKey(bytes.Clone(key), value)
	if err != nil {
		return codecError(err, skippable)
	}
	// A key or value may span lines, and all of them belong to the partition.
	for piece := range bytes.SplitSeq(line, []byte{'\n'}) {
		prefixed := append(append(t.lines.AvailableBuffer(), partition...), '\t')
		_, err = t.write(append(append(prefixed, piece...), '\n')) // It repeats an earlier error.
	}
	return err
}
