package plan

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	// mostDealt bounds the files of a split, and so the work that a fault can cost.
	mostDealt = 64
	// splitsPerSlot keeps the slots busy to near the end, although some splits take longer.
	splitsPerSlot = 8
	// A split has at least leastControls, and enough to make filesTried with its own.
	leastControls, filesTried = 4, 32
)

// Deal shares out whole files of which each is a start of a command, as for "mrmini each". The
// controls of a split are other splits' files and then, as a last resort, some of spare.
//
// Nothing tells how long a file will take, but slow ones are often large, or neighbours. So
// they are dealt like cards, the largest first.
func Deal(ctx context.Context, fsys storage.FS, files, spare []*pb.FileRange, o Options) ([]*pb.Split, error) {
	slices.SortStableFunc(files, func(a, b *pb.FileRange) int { return cmp.Compare(b.Length, a.Length) })
	total, size := int64(len(files)), (&pb.Split{Ranges: files}).Bytes()
	count := max(fixedSplits, splitsPerSlot*int64(o.MapSlots), divideUp(total, mostDealt), divideUp(size, cmp.Or(o.SplitSize, maxSplit)))
	splits := make([]*pb.Split, min(count, total))
	hopeful := slices.DeleteFunc(slices.Clone(files), func(r *pb.FileRange) bool { return r.SkippedBefore || r.Unreadable != "" })
	for i := range splits {
		split := &pb.Split{}
		for at := i; at < len(files); at += len(splits) {
			split.Ranges = append(split.Ranges, files[at])
		}
		others := spread(hopeful, max(leastControls, filesTried-len(split.Ranges)))
		others = slices.DeleteFunc(others, func(r *pb.FileRange) bool { return slices.Contains(split.Ranges, r) })
		split.Controls = append(others, spread(spare, leastControls)...)
		slices.SortFunc(split.Ranges, func(a, b *pb.FileRange) int { return bytes.Compare(a.Path, b.Path) })
		splits[i] = split
	}
	return splits, locate(ctx, fsys, splits)
}

// spread returns at most n items from all over a list, beginning near its end.
func spread[T any](items []T, n int) (some []T) {
	n = min(n, len(items))
	for i := n - 1; i >= 0; i-- {
		some = append(some, items[(2*i+1)*len(items)/(2*n)])
	}
	return some
}
