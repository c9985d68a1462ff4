package worker

import (
	"encoding/binary"
	"io"
	"iter"
	"testing"

	"github.com/mrmini/mrmini/worker/internal/engine"
)

// countingPairs are keys that count up, each with two values of 1.
type countingPairs struct {
	read, total uint64
	key         [8]byte
}

func (p *countingPairs) Next() bool {
	binary.BigEndian.PutUint64(p.key[:], p.read/2)
	p.read++
	return p.read <= p.total
}

func (p *countingPairs) Key() []byte { return p.key[:] }

var encodedOne = binary.AppendVarint(nil, 1)

func (p *countingPairs) Value() []byte { return encodedOne }

func TestReducingAllocatesNothingPerKey(t *testing.T) {
	const keys = 10_000
	for name, job := range map[string]Job[int64]{
		"identity": {},
		"combine":  {Combine: func(a, b int64) int64 { return a + b }},
		"reduce": {Reduce: func(r *Reducer[int64], key []byte, _ iter.Seq[int64]) error {
			r.Emit(key, 1)
			return nil
		}},
	} {
		job.Values = Int64
		direct, err := engine.NewDirect(newProgram(job), nil, 1)
		if err != nil {
			t.Fatal(err)
		}
		allocations := testing.AllocsPerRun(1, func() {
			err = direct.Reduce(&countingPairs{total: 2 * keys}, io.Discard)
		})
		if err != nil || allocations > keys/100 {
			t.Errorf("%s: %d keys cost %v allocations (error %v)", name, keys, allocations, err)
		}
	}
}
