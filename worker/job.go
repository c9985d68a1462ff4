// Package worker is what a MapReduce job written in Go imports.
//
// A job is a program whose main function calls [Main] with a [Job]. Build it,
// and run it with
//
//	mrmini run ./JOB --input PATH --output DIR
//
// mrmini starts the program once for each attempt of each task, and perhaps
// again to look for bad records, so the job's functions may see a record more
// than once. Only what they emit, write and count takes effect exactly once.
//
// The job's functions are called from one goroutine, and the methods of what
// they are given are not safe for concurrent use. A slice that a function is
// given is valid until it returns. Whatever it hands over is copied.
package worker

import (
	"errors"
	"iter"
	"os"

	"github.com/mrmini/mrmini/worker/internal/engine"
)

// A Job says how to turn lines into pairs of a key and a V, and how to turn each
// key's values into lines. Values and Map are required.
//
// An error or a panic in any of its functions fails the attempt, unless it comes
// from one record or key and the job is run with --skip-bad-records.
type Job[V any] struct {
	// Name is shown in listings, unless --name gives another.
	Name string

	// Values carries values from maps to reducers, and prints them.
	Values Codec[V]

	// Configure is called once in every process, and also when the job is
	// submitted, so that an error refuses bad parameters before any work.
	Configure func(settings Settings) error

	// Map is called for each record, without its line end. That is a line, unless
	// the job is run with --format or --record-lines. It is not called for a header.
	// [Mapper.Field] gives the cells of a row.
	Map func(m *Mapper[V], line []byte) error

	// Combine merges two values of one key, of which a came first. It must be
	// associative, and may change and return either argument. All of a key's
	// values are merged, partly in the maps, so Reduce sees exactly one. A job
	// with no reducers does not call it.
	Combine func(a, b V) V

	// Reduce is called for each key of a partition, in byte order. The values come
	// in input order, can be ranged over once, and need not fit in memory: the
	// bytes of one are valid until the next. Without Reduce, each pair is written
	// as by [Reducer.Emit].
	Reduce func(r *Reducer[V], key []byte, values iter.Seq[V]) error

	// Group gives a key's group, for a secondary sort. Reduce is then called for each
	// group, with the group as its key. The values come in the byte order of their own
	// keys, which [Reducer.Key] gives. Partition and TotalOrder see the group too. It
	// excludes Combine.
	Group func(key []byte) []byte

	// Partition chooses a key's reducer, from 0 to reducers-1. The default is
	// Hadoop's hash of the key.
	Partition func(key []byte, reducers int) int

	// TotalOrder partitions keys by range, so that the part files joined in name
	// order are sorted. The ranges come from running Map on a sample of the input
	// when the job is submitted. It excludes Partition.
	TotalOrder bool

	// MapSetup and MapFinish are called before a map's first record and after its
	// last. A job that carries state from record to record must reset it in
	// MapSetup: that is how mrmini knows to give it each file whole.
	MapSetup, MapFinish func(m *Mapper[V]) error

	// ReduceSetup and ReduceFinish are the same for a reducer and its keys.
	ReduceSetup, ReduceFinish func(r *Reducer[V]) error
}

// Main runs the task that mrmini started this process for, and exits.
//
// Started by anything else, with the argument "map" or "reduce", the program is
// a mapper or reducer for Hadoop Streaming and its kin. Further arguments are
// settings, as key=value.
func Main[V any](job Job[V]) {
	program, err := job.program()
	if err != nil {
		engine.Exit(err)
	}
	args := os.Args[1:]
	if len(args) > 0 && (args[0] == "map" || args[0] == "reduce") {
		engine.Exit(runAsPipe(program, args[0], args[1:]))
	}
	engine.Main(program)
}

func (j Job[V]) program() (engine.Program, error) {
	switch {
	case j.Map == nil:
		return nil, errors.New("the worker.Job has no Map function")
	case j.Values == nil:
		return nil, errors.New("the worker.Job has no Values codec: " +
			"choose one such as worker.Int64, or worker.None for keys alone")
	case j.Group != nil && j.Combine != nil:
		return nil, errors.New("the worker.Job has both Group and Combine, which leaves one value to sort: choose one")
	case j.TotalOrder && j.Partition != nil:
		return nil, errors.New("the worker.Job has both TotalOrder and Partition: choose one")
	}
	return newProgram(j), nil
}
