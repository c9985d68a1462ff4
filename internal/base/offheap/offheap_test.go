package offheap

import "testing"

func TestBlocksAreZeroedAndWritable(t *testing.T) {
	for _, n := range []int{0, 1, 8 << 10, 8<<10 + 1, 1 << 20} {
		block, err := New[uint64](n)
		if err != nil || len(block.Items) != n {
			t.Fatalf("New(%d): got %d items, %v", n, len(block.Items), err)
		}
		for i, item := range block.Items {
			if item != 0 {
				t.Fatalf("New(%d): item %d is %d", n, i, item)
			}
			block.Items[i] = 1
		}
		block.Free()
		block.Free()
		if block.Items != nil {
			t.Errorf("New(%d): items are left after Free", n)
		}
	}
}
