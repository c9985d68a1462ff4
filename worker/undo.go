package worker

// Undoing a bad record's output
//
// Map may emit and count, and only then fail. If the record is skipped, none of
// that may stay. So what a record does is pending until Map returns, and then
// commitRecord or rollBackRecord settles it. (A reducer does the same for a key.)
//
//   - Counts wait in each counter's pending field.
//   - Output lines wait at the end of a lineBuffer.
//   - A pair cannot be taken back from a sorter or a combining table, so it has
//     to wait in heldPairs. That costs a copy, which clean input should not pay
//     for. So pairs are held only once the engine has seen a bad record.
//
// A rollback is incomplete if the record's pairs were not held, or if it emitted
// more than holdLimit. The engine is told, throws the whole output away, and
// runs the task again without that record.

// holdLimit is how many bytes of one record's or key's output may be pending.
const holdLimit = 1 << 20

// commitRecord makes what the current record emitted and counted final.
func (m *Mapper[V]) commitRecord() error {
	m.commitCounts()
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
	m.rollBackTask()
	m.held.reset()
	linesUndone := m.lines.rollBack()
	return linesUndone && m.pairsAdded == m.pairsCommitted
}

// heldPairs are the encoded pairs that the current record has emitted.
type heldPairs struct {
	data  []byte // each key, followed by its value
	sizes []pairSize
}

type pairSize struct{ key, value int }

func (h *heldPairs) add(key, value []byte) {
	h.data = append(h.data, key...)
	h.data = append(h.data, value...)
	h.sizes = append(h.sizes, pairSize{len(key), len(value)})
}

// full counts a byte more for each pair, so that empty pairs have a bound too.
func (h *heldPairs) full() bool { return len(h.data)+len(h.sizes) >= holdLimit }

func (h *heldPairs) reset() {
	h.data = h.data[:0]
	h.sizes = h.sizes[:0]
}

// hold keeps an encoded pair from the shuffle until its record has passed.
func (m *Mapper[V]) hold(key, value []byte) error {
	if err := m.out.Check(key, value); err != nil {
		return err
	}
	m.held.add(key, value)
	if m.held.full() {
		return m.releaseHeld()
	}
	return nil
}

// releaseHeld adds the held pairs to the shuffle.
func (m *Mapper[V]) releaseHeld() error {
	defer m.held.reset()
	rest := m.held.data
	for _, size := range m.held.sizes {
		end := size.key + size.value
		if err := m.releasePair(rest[:size.key], rest[size.key:end]); err != nil {
			return err
		}
		rest = rest[end:]
	}
	return nil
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
