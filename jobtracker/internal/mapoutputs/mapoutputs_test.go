package mapoutputs

import (
	"context"
	"errors"
	"maps"
	"testing"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func TestFollowerEndsWithTheLatestOfEachMap(t *testing.T) {
	const mapCount, changes = 7, 5000
	f := New()
	want := map[int32]uint64{}
	for i := changes - mapCount; i < changes; i++ {
		want[int32(i%mapCount)] = uint64(i)
	}
	go func() {
		for i := range changes {
			f.Add(&pb.MapOutput{Map: int32(i % mapCount), Version: uint64(i)})
		}
	}()
	got := map[int32]uint64{}
	err := f.Follow(t.Context(), 3, func(page []*pb.MapOutput) error {
		for _, output := range page {
			if output.Version < got[output.Map] {
				t.Errorf("map %d went back from %d to %d", output.Map, got[output.Map], output.Version)
			}
			got[output.Map] = output.Version
		}
		if maps.Equal(got, want) {
			f.Close()
		}
		return nil
	})
	if err != nil || len(f.entries) > 2*mapCount {
		t.Errorf("got error %v and %d entries, want none and at most %d", err, len(f.entries), 2*mapCount)
	}
}

func TestFollowEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := New().Follow(ctx, 1, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}
