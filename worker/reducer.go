package worker

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/mrmini/mrmini/internal/base/printable"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// A Reducer takes the output of a job's Reduce function, which becomes a part
// file. If writing fails, so does the attempt, whatever Reduce returns.
type Reducer[V any] struct {
	Task
	program *program[V]
	in      *engine.Groups

	key       []byte // a copy, which Reduce may change
	ranged    bool   // the current key's values have been ranged over
	combining bool   // the key's values are being merged, so a failure is Combine's
	combined  V      // the result of that
}

// Emit writes a line of the key, a tab and the value as text.
func (r *Reducer[V]) Emit(key []byte, value V) {
	r.trace()
	if err := r.program.addLine(&r.Task, key, value); err != nil {
		r.fail(err)
	}
}

// Write writes text of any form, which should end with a line end. It makes a
// Reducer an io.Writer, as for fmt.Fprintf.
func (r *Reducer[V]) Write(text []byte) (int, error) {
	r.trace()
	n, err := r.write(text)
	if err != nil {
		r.fail(err)
	}
	return n, err
}

func (p *program[V]) Reduce(t *engine.Task, in *engine.Groups, out *engine.Output) error {
	r := &Reducer[V]{Task: Task{engine: t}, program: p, in: in}
	r.openLines(out)
	if err := runHook(&r.Task, "ReduceSetup", fatal, p.job.ReduceSetup, r); err != nil {
		return err
	}
	if err := r.reduceAll(); err != nil {
		return err
	}
	if err := runHook(&r.Task, "ReduceFinish", skippable, p.job.ReduceFinish, r); err != nil {
		return err
	}
	if err := r.lines.Flush(); err != nil {
		return err
	}
	t.Add(pb.StandardCounter_REDUCE_OUTPUT_RECORDS, r.written.lines)
	return nil
}

// reduceAll reduces every key, and goes on after those that the engine lets it skip.
func (r *Reducer[V]) reduceAll() error {
	for {
		returned := r.catchPanic(r.reduceUntilFailure)
		if r.combining {
			return r.errorAfter("Combine", fatal, returned)
		}
		err := r.errorAfter("Reduce", skippable, returned)
		if !engine.FromRecord(err) {
			return err
		}
		if r.firstErr = nil; !r.in.Cursor.Reject(err, r.leftTrace) {
			return fmt.Errorf(`%w (at the key "%s")`, err, printable.Short(r.Key(), 80))
		}
	}
}

// reduceUntilFailure is the loop over keys. It returns only Reduce's own error,
// and leaves any other for errorAfter.
func (r *Reducer[V]) reduceUntilFailure() error {
	job := &r.program.job
	values := r.values // A method value allocates, so it is made once.
	for r.firstErr == nil && r.in.Next() {
		r.ranged, r.leftTrace = false, false
		if job.Combine != nil {
			if err := r.combineValues(); err != nil {
				r.fail(err)
				break
			}
		}
		if job.Reduce == nil {
			r.values(r.emitValue)
			continue
		}
		if job.Group != nil {
			r.key = appendGroup(r.key[:0], r.in.Key())
		} else {
			r.key = append(r.key[:0], r.in.Key()...)
		}
		if err := job.Reduce(r, r.key, values); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reducer[V]) emitValue(value V) bool {
	r.Emit(r.Key(), value)
	return r.firstErr == nil
}

var errRangedTwice = &engine.UserError{
	Err:  errors.New("Reduce ranged over a key's values twice"),
	Hint: "values are streamed; copy those that are needed again",
}

// values is the iterator that Reduce is given.
func (r *Reducer[V]) values(yield func(V) bool) {
	if r.ranged {
		r.fail(errRangedTwice)
		return
	}
	r.ranged = true
	if r.program.job.Combine != nil {
		yield(r.combined)
		return
	}
	for r.in.NextValue() {
		value, err := r.program.job.Values.Decode(clip(r.in.Value()))
		if err != nil {
			r.fail(codecError(err, skippable))
			return
		}
		if !yield(value) {
			return
		}
	}
}

// combineValues merges all the values of the current key, so that it does not show
// which of them the maps have merged.
func (r *Reducer[V]) combineValues() error {
	r.combining = true
	for first := true; r.in.NextValue(); first = false {
		value, err := r.program.decodeToKeep(r.in.Value())
		if err != nil {
			return err
		}
		if !first {
			value = r.program.job.Combine(r.combined, value)
		}
		r.combined = value
	}
	r.combining = false
	return nil
}

// decodeToKeep decodes a value that must outlive data.
func (p *program[V]) decodeToKeep(data []byte) (V, error) {
	if !p.pointerFree {
		data = bytes.Clone(data)
	}
	value, err := p.job.Values.Decode(data)
	if err != nil {
		return value, codecError(err, fatal)
	}
	return value, nil
}
