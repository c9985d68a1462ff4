package worker

import (
	"encoding/binary"
	"testing"

	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

func TestTheTableMergesAllKeysThatFitInTheSortMemory(t *testing.T) {
	// A slot has 24 bytes, so 4 MiB hold 65,536 of them, and those 49,152 keys.
	const keys = 45_000
	handedOver := 0
	p := newProgram(Job[int64]{
		Values:  Int64,
		Combine: func(a, b int64) int64 { return a + b },
		Partition: func([]byte, int) int {
			handedOver++
			return 0
		},
		MapSetup: func(m *Mapper[int64]) error {
			for i := range uint64(3 * keys) {
				m.Emit(binary.BigEndian.AppendUint64(nil, i%keys), 1)
			}
			return nil
		},
	})
	direct, err := engine.NewDirect(p, map[string]string{config.SortMemory.Name: "4"}, 2)
	if err == nil {
		_, err = direct.Run(nil)
	}
	if err != nil || handedOver != keys {
		t.Errorf("got %d pairs for the sort and %v, want %d", handedOver, err, keys)
	}
}

func TestSpillsBeforeCombiningAreCounted(t *testing.T) {
	const keys = 100_000 // of 32 bytes and more in a sort, so they outgrow 1 MiB
	p := newProgram(Job[int64]{
		Values:  Int64,
		Combine: func(a, b int64) int64 { return a + b },
		MapSetup: func(m *Mapper[int64]) error {
			for i := range uint64(keys) {
				m.Emit(binary.BigEndian.AppendUint64(nil, i), 1)
			}
			return nil
		},
	})
	direct, err := engine.NewDirect(p, map[string]string{config.SortMemory.Name: "1"}, 1)
	if err != nil {
		t.Fatal(err)
	}
	_, err = direct.Run(nil)
	if got := direct.Counters().Get(pb.StandardCounter_SPILLED_RECORDS); err != nil || got != keys {
		t.Errorf("got %d spilled records and %v, want %d", got, err, keys)
	}
}
