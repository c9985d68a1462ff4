package worker

import (
	"fmt"
	"reflect"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/worker/internal/bridge"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

func init() {
	bridge.Program = func(job any) (engine.Program, error) {
		return job.(anyJob).program()
	}
}

// anyJob is a Job of any type of value.
type anyJob interface {
	program() (engine.Program, error)
}

// program is a Job as the engine calls it.
type program[V any] struct {
	job         Job[V]
	keysOnly    bool  // its codec is None
	pointerFree bool  // a V holds no pointers, so assigning one copies all of it
	valueSize   int64 // of a V in memory
}

func newProgram[V any](job Job[V]) *program[V] {
	valueType := reflect.TypeFor[V]()
	return &program[V]{
		job:         job,
		keysOnly:    isNone(job.Values),
		pointerFree: isPointerFree(valueType),
		valueSize:   int64(valueType.Size()),
	}
}

func isPointerFree(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isPointerFree(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !isPointerFree(field.Type) {
				return false
			}
		}
		return true
	}
	return t.Kind() <= reflect.Complex128 // Booleans and numbers come first.
}

func (p *program[V]) Traits() engine.Traits {
	job := &p.job
	mapHasState := job.MapSetup != nil || job.MapFinish != nil
	// Adding floats in another order changes their last digits.
	kind := reflect.TypeFor[V]().Kind()
	combinesExactly := job.Combine == nil || reflect.Bool <= kind && kind <= reflect.Uint64
	var groupOf func([]byte) []byte
	if job.Group != nil {
		groupOf = escapedGroup
	}
	return engine.Traits{
		Name:              job.Name,
		Configure:         p.configure,
		TotalOrder:        job.TotalOrder,
		GroupOf:           groupOf,
		InProcess:         true,
		MapHasState:       mapHasState,
		IndependentOfCuts: !mapHasState && combinesExactly,
		Combines:          job.Combine != nil,
	}
}

func (p *program[V]) configure(settings config.Settings) error {
	if p.job.Configure == nil {
		return nil
	}
	return p.job.Configure(Settings{settings})
}

func (p *program[V]) AppendLine(_ *engine.Task, line, key, value []byte) []byte {
	key = p.jobsKey(key)
	if decoded, err := p.job.Values.Decode(value); err == nil {
		if line, err := p.appendAfterKey(append(line, key...), decoded); err == nil {
			return line
		}
	}
	return fmt.Appendf(line, "%s\t%q", key, value)
}

// clip keeps a job that appends to a slice from overwriting what lies behind it.
func clip(data []byte) []byte { return data[:len(data):len(data)] }
