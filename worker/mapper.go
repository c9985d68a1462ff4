package worker

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mrmini/mrmini/internal/mapred/shuffle"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/badrecord"
	"github.com/mrmini/mrmini/worker/internal/combine"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// A Mapper takes the output of a job's Map function. If that cannot be stored
// the attempt fails, whatever Map returns.
type Mapper[V any] struct {
	Task
	program *program[V]
	in      *engine.Records
	out     *engine.Output
	row     row
	// wholeFile holds the record, if records are whole files.
	wholeFile []byte

	// In a job with reducers, pairs go to sink, perhaps by way of table: see shuffle.go.
	table     *combine.Table[V]
	sink      engine.Sink // out or sorter
	sorter    *shuffle.Sorter
	partition func(key []byte) int
	grouped   []byte // a buffer for one key: see group.go

	// inShuffle is true while the table or the sink is at work. If it is true at
	// any other time, that work was cut short by an error, or by a panic of Combine
	// or Partition. The shuffle must then not be used, even if Map has recovered.
	inShuffle  bool
	pairsAdded int64
	bytesAdded int64
}

var errShuffleInUse = userError("Combine or Partition", fatal,
	errors.New("a panic, which Map recovered, or a call of Emit from within them or from a second goroutine"))

// Emit adds a pair to the map's output.
func (m *Mapper[V]) Emit(key []byte, value V) {
	m.trace()
	// This is addPair for a short key that the table can queue: the hottest path.
	if m.table != nil && !m.inShuffle && int64(len(key)) <= m.engine.RecordLimit {
		if packed, ok := combine.Pack(key); ok && m.table.Queue(packed, value) {
			m.pairsAdded++
			m.bytesAdded += int64(len(key))
			return
		}
	}
	var err error
	if m.sink == nil {
		err = m.program.addLine(&m.Task, key, value)
	} else {
		err = m.addPair(key, value)
	}
	if err != nil {
		m.fail(err)
	}
}

// File returns the path of the file that the current record is from, or "" in
// MapSetup and MapFinish.
func (m *Mapper[V]) File() string {
	if m.in.File() == nil {
		return ""
	}
	return m.in.File().Name
}

// Offset returns where the current record begins in its file, once decompressed.
func (m *Mapper[V]) Offset() int64 {
	if m.in.File() == nil {
		return 0
	}
	return m.in.Offset()
}

func (p *program[V]) Map(t *engine.Task, in *engine.Records, out *engine.Output) error {
	m := &Mapper[V]{Task: Task{engine: t}, program: p, in: in, out: out}
	m.row.in = in
	if out.Partitions() > 0 {
		m.openShuffle()
		defer m.closeShuffle()
	} else {
		m.openLines(out)
	}
	if err := m.runHook("MapSetup", fatal, p.job.MapSetup); err != nil {
		return err
	}
	if err := m.mapAll(); err != nil {
		return err
	}
	if err := m.runHook("MapFinish", skippable, p.job.MapFinish); err != nil {
		return err
	}
	if err := m.rootCause(m.catchPanic(m.flush)); err != nil {
		return err
	}
	t.Add(pb.StandardCounter_MAP_OUTPUT_RECORDS, m.pairsAdded+m.written.lines)
	t.Add(pb.StandardCounter_MAP_OUTPUT_BYTES, m.bytesAdded+m.written.bytes)
	return nil
}

func (m *Mapper[V]) runHook(name string, s severity, hook func(*Mapper[V]) error) error {
	return m.rootCause(runHook(&m.Task, name, s, hook, m))
}

// mapAll maps every record, and goes on after those that the engine lets it skip.
func (m *Mapper[V]) mapAll() error {
	for {
		returned := m.catchPanic(m.mapUntilFailure)
		err := m.rootCause(m.errorAfter("Map", skippable, returned))
		failure, byUser := errors.AsType[*engine.UserError](err)
		if !byUser || !failure.FromRecord {
			return err
		}
		// A message that repeats its record would make each failure one of a new kind.
		failure.Kind = badrecord.KindOf("", strings.ReplaceAll(failure.Error(), string(m.in.Record()), ""))
		if m.firstErr = nil; !m.in.Cursor.Reject(err, m.leftTrace) {
			return fmt.Errorf("%w (at offset %d of %s)", err, m.Offset(), m.File())
		}
	}
}

// mapUntilFailure is the loop over records. It returns only Map's own error, and
// leaves any other for rootCause.
func (m *Mapper[V]) mapUntilFailure() error {
	for !m.failed() && m.nextRecord() {
		record := m.in.Record()
		if m.in.File().Open != nil {
			var err error
			if record, err = m.readWholeFile(); err != nil {
				m.fail(err)
				break
			}
		}
		m.row.startRecord()
		m.leftTrace = false
		if err := m.program.job.Map(m, clip(record)); err != nil {
			return err
		}
	}
	return nil
}

func (m *Mapper[V]) nextRecord() bool {
	for m.in.File() == nil || !m.in.Next() {
		m.row.startFile()
		if !m.in.NextFile() {
			return false
		}
	}
	return true
}

// failed reports whether something has gone wrong that Map was not told of.
func (m *Mapper[V]) failed() bool { return m.firstErr != nil || m.inShuffle }

// rootCause returns what really ended a step of the map that returned err. A
// panic of Combine or Partition passes through Map, but is no record's fault.
func (m *Mapper[V]) rootCause(err error) error {
	if !m.failed() {
		return err
	}
	cause := errors.New("a panic, which Map recovered")
	if panicked, ok := errors.AsType[*panicError](err); ok {
		cause = panicked
	}
	return m.errorAfter("Combine or Partition", fatal, cause)
}
