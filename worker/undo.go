package worker

import "encoding/binary"

// Undoing a bad record's output
//
// Map may emit and count, and only then fail. If the record is skipped, none of
// that may stay. So what a record does is pending until Map returns, and then
// commitRecord or rollBackRecord settles it. (A reducer does the same for a key.)
//
//   - Counts wait in the engine's Counters.
//   - Output lines wait at the end of a lineBuffer.
//   - A pair cannot be taken back from a sorter or a combining table, so it has
//     to wait in Mapper.held. That costs a copy, so pairs are held only if the
//     engine could keep the output: with --stateless.
//
// A rollback is incomplete if the record's pairs were not held, or if it emitted
// more than holdLimit. The engine is told, throws the whole output away, and
// runs the task again without that record.

// holdLimit is how many bytes of one record's or key's output may be pending.
const holdLimit = 1 << 20

// commitRecord makes what the current record emitted and counted final.
func (m *Mapper[V]) commitRecord() error {
	m.engine.User.Commit()
	var err error
	if m.holding {
		err = m.releaseHeld()
	} else {
		err = m.lines.commit()
	}
	m.pairsCommitted = m.pairsAdded
	return err
}

// rollBackRecord forgets what the current record emitted and counted, and
// reports whether that was all of it.
func (m *Mapper[V]) rollBackRecord() (complete bool) {
	m.held = m.held[:0]
	return m.rollBack() && m.pairsAdded == m.pairsCommitted
}

// rollBack forgets the error, the counts and the lines of a bad record or key, and
// reports whether that was all of its lines.
func (t *Task) rollBack() (complete bool) {
	t.firstErr = nil
	t.engine.User.RollBack()
	return t.lines.rollBack()
}

// hold keeps an encoded pair from the shuffle until its record has passed.
func (m *Mapper[V]) hold(key, value []byte) error {
	if err := m.out.Check(key, value); err != nil {
		return err
	}
	m.held = appendSized(appendSized(m.held, key), value)
	if len(m.held) >= holdLimit {
		return m.releaseHeld()
	}
	return nil
}

// releaseHeld adds the held pairs to the shuffle.
func (m *Mapper[V]) releaseHeld() error {
	defer func() { m.held = m.held[:0] }()
	for rest := m.held; len(rest) > 0; {
		var key, value []byte
		key, rest = cutSized(rest)
		value, rest = cutSized(rest)
		if err := m.releasePair(key, value); err != nil {
			return err
		}
	}
	return nil
}

func appendSized(dst, data []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

func cutSized(src []byte) (data, rest []byte) {
	size, start := binary.Uvarint(src)
	return src[start:][:size], src[start:][size:]
}

func (m *Mapper[V]) releasePair(key, encoded []byte) error {
	if m.table == nil {
		return m.addEncoded(key, encoded)
	}
	value, err := m.program.decodeToKeep(encoded)
	if err != nil {
		return err
	}
	// The way into the table is written out in Emit, where it costs no call.
	m.holding = false
	m.Emit(key, value)
	m.holding = true
	return m.firstErr
}
