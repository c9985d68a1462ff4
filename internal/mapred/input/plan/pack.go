package plan

import (
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	// The bounds of the default split size.
	minSplit = 1 << 20
	maxSplit = 128 << 20
	// maxCombinedSplit takes the place of maxSplit for a job that combines. Its input need
	// not fit in the sort buffer, and each further map sorts and sends most keys again.
	maxCombinedSplit = 512 << 20
	// fixedSplits is the number of splits in a plan that may not follow the number
	// of slots. It keeps a few machines busy, and a search for bad records short.
	fixedSplits = 32
	// fileCost is the least work that a file makes, counted in bytes read.
	fileCost = 4 << 10
	// maxSplitMessage bounds a split's list of files, which travels in one
	// message. Each takes its path and at most rangeOverhead.
	maxSplitMessage = 1 << 20
	rangeOverhead   = 136
)

// A packer fills splits with ranges, one split after another. Small files share a
// split, and a large one is cut wherever a split is full.
type packer struct {
	*input.Input
	splitSize    int64 // what a split should hold
	largestSplit int64 // what it may hold, with the room that the one before left
	largestUncut int64 // a file of up to this size is not cut
	fileCost     int64

	splits      []*pb.Split
	room        int64 // in the last split
	messageSize int   // of the last split
}

func newPacker(in *input.Input, files []storage.Info, o Options) *packer {
	if size := o.SplitSize; size > 0 {
		return &packer{Input: in, splitSize: size, largestSplit: size, largestUncut: size}
	}
	p := &packer{Input: in, fileCost: fileCost}
	if o.FilesAreRecords {
		p.fileCost = minSplit // A few small files may each be long work for a command.
	}
	var work int64
	for _, file := range files {
		work += max(file.Size, p.fileCost)
	}
	leastSize := min(o.MinSplitSize, work)
	p.splitSize = max(divideUp(work, splitCount(work, o)), leastSize)
	p.largestSplit = max(p.splitSize, min(2*p.splitSize, maxSplit))
	p.largestUncut = max(minSplit, leastSize)
	return p
}

// splitCount returns how many splits to make of some bytes of work. Each map pays
// for a process, a sort and its own copy of the common keys. So a plan that may
// follow the slots has as few splits as give every slot the same work.
func splitCount(work int64, o Options) int64 {
	count := max(fixedSplits, divideUp(work, maxSplit))
	if o.FollowsSlots {
		slots, largest := int64(max(1, o.MapSlots)), int64(maxSplit)
		if o.Combines {
			largest = maxCombinedSplit
		}
		count = slots * divideUp(work, slots*largest)
	}
	return max(1, min(count, work/minSplit))
}

// wantsToCut reports whether the file is worth cutting, if it can be cut.
func (p *packer) wantsToCut(file storage.Info) bool {
	return file.Size > p.largestUncut && file.Size > p.room
}

// addWhole puts a file into one split.
func (p *packer) addWhole(file storage.Info) error {
	p.makeRoom(file, max(file.Size, p.fileCost))
	p.room -= max(0, p.fileCost-file.Size)
	p.put(p.Range(file, 0, file.Size))
	if len(p.splits) > config.MaxTasks {
		return tooManyMaps("--split-size")
	}
	return nil
}

// addCut cuts a file wherever a split is full, and returns its ranges.
func (p *packer) addCut(file storage.Info) ([]*pb.FileRange, error) {
	p.makeRoom(file, p.largestUncut) // no sliver at the end of a split
	moreSplits := divideUp(max(0, file.Size-p.room), p.splitSize)
	if int64(len(p.splits))+moreSplits > config.MaxTasks {
		return nil, tooManyMaps("--split-size")
	}
	var ranges []*pb.FileRange
	for offset := int64(0); ; p.startSplit(file) {
		r := p.Range(file, offset, min(p.room, file.Size-offset))
		p.put(r)
		ranges = append(ranges, r)
		offset += r.Length
		if offset == file.Size {
			return ranges, nil
		}
	}
}

func (p *packer) makeRoom(file storage.Info, needed int64) {
	p.messageSize += len(file.Path) + rangeOverhead
	if len(p.splits) == 0 || p.room < needed || p.messageSize > maxSplitMessage {
		p.startSplit(file)
	}
}

// startSplit hands on the room that the last split did not use, or the rest
// would add up to one more split than was meant.
func (p *packer) startSplit(first storage.Info) {
	p.splits = append(p.splits, &pb.Split{})
	p.room = min(p.splitSize+max(0, p.room), p.largestSplit)
	p.messageSize = len(first.Path) + rangeOverhead
}

func (p *packer) put(r *pb.FileRange) {
	last := p.splits[len(p.splits)-1]
	last.Ranges = append(last.Ranges, r)
	p.room -= r.Length
}
