package plan

import (
	"context"
	"slices"
	"sort"

	"golang.org/x/sync/errgroup"

	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// parallelLookups hides the round trips to the NameNode.
const parallelLookups = 8

// locate gives each split the hosts on which it is best run.
func locate(ctx context.Context, fsys storage.FS, splits []*pb.Split) error {
	blocks := map[string]*[]storage.Block{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelLookups)
	for _, split := range splits {
		for _, r := range split.Ranges {
			path := string(r.Path)
			if storage.IsLocal(path) || blocks[path] != nil {
				continue
			}
			found := new([]storage.Block)
			blocks[path] = found
			group.Go(func() (err error) {
				*found, err = fsys.Blocks(ctx, path)
				return err
			})
		}
	}
	if err := group.Wait(); err != nil || len(blocks) == 0 {
		return err
	}
	for _, split := range splits {
		split.Hosts = bestHosts(split, blocks)
	}
	return nil
}

// bestHosts returns the hosts that store over half of a split or, if none does,
// those that store the most.
func bestHosts(split *pb.Split, blocks map[string]*[]storage.Block) []string {
	stored := map[string]int64{}
	var most int64
	for _, r := range split.Ranges {
		if blocks[string(r.Path)] == nil {
			continue
		}
		start, length := r.Stored()
		all, end := *blocks[string(r.Path)], start+length
		first := sort.Search(len(all), func(i int) bool { return all[i].Offset+all[i].Length > start })
		for _, block := range all[first:] {
			if block.Offset >= end {
				break
			}
			for _, host := range block.Hosts {
				stored[host] += min(end, block.Offset+block.Length) - max(start, block.Offset)
				most = max(most, stored[host])
			}
		}
	}
	var hosts []string
	half := split.Bytes() / 2
	for host, size := range stored {
		if size == most || size > half {
			hosts = append(hosts, host)
		}
	}
	slices.Sort(hosts)
	return hosts
}
