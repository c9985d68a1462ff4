package input

import (
	"context"
	"fmt"
	"io"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	// The bounds of the default split size.
	minSplit = 1 << 20
	maxSplit = 128 << 20
	// fileCost is the least work that a file makes, counted in bytes read.
	fileCost = 4 << 10
	// maxSplitMessage bounds a split's list of files, which travels in one
	// message. Each takes its path and at most rangeOverhead.
	maxSplitMessage = 1 << 20
	rangeOverhead   = 48

	bytesPerReducer = 256 << 20
)

// Plan cuts files into the inputs of map tasks, in order. An empty file is in
// no split.
func Plan(ctx context.Context, fsys storage.FS, files []storage.Info, settings config.Settings, mapSlots int) ([]*pb.Split, error) {
	if config.InputFormat.Get(settings) == "n-line" {
		return planByLines(ctx, fsys, files, settings)
	}
	p := newPacker(files, settings, mapSlots)
	for _, file := range files {
		if file.Size == 0 {
			continue
		}
		if err := p.add(ctx, fsys, file); err != nil {
			return nil, err
		}
	}
	if err := locate(ctx, fsys, p.splits); err != nil {
		return nil, err
	}
	return p.splits, nil
}

// Reducers returns the job's number of reduce tasks. The default follows the
// input alone, so that the output does not depend on the cluster.
func Reducers(files []storage.Info, settings config.Settings) int {
	if config.Reducers.IsSet(settings) {
		return config.Reducers.Get(settings)
	}
	return int(min(max(1, divideUp(totalSize(files), bytesPerReducer)), config.MaxReducers))
}

// A packer fills splits with ranges, one split after another.
type packer struct {
	size     int64 // what a split should hold
	most     int64 // what it may hold, with the room that the one before left
	whole    int64 // a file of up to this size is not cut
	fileCost int64

	splits  []*pb.Split
	room    int64 // in the last split
	message int   // the size of the last split as a message
}

func newPacker(files []storage.Info, settings config.Settings, mapSlots int) *packer {
	if config.SplitSize.IsSet(settings) {
		size := config.SplitSize.Get(settings)
		return &packer{size: size, most: size, whole: size}
	}
	// Each map pays for a process, a sort and its own copy of the common keys.
	// So make as few as give every slot the same work.
	work, slots := int64(0), int64(max(1, mapSlots))
	for _, file := range files {
		if file.Size > 0 {
			work += max(file.Size, fileCost)
		}
	}
	waves := divideUp(work, slots*maxSplit)
	size := divideUp(work, max(1, min(waves*slots, work/minSplit)))
	least := min(config.MinSplitSize.Get(settings), work)
	size = max(size, least)
	return &packer{size: size, most: max(size, min(2*size, maxSplit)), whole: max(minSplit, least), fileCost: fileCost}
}

func (p *packer) add(ctx context.Context, fsys storage.FS, file storage.Info) error {
	cut := file.Size > p.whole && file.Size > p.room
	if cut {
		var err error
		if cut, err = cuttable(ctx, fsys, file); err != nil {
			return err
		}
	}
	needed := max(file.Size, p.fileCost)
	if cut {
		needed = p.whole // no sliver at the end of a split
	}
	p.message += len(file.Path) + rangeOverhead
	if p.room < needed || p.message > maxSplitMessage {
		p.startSplit(file)
	}
	p.room -= max(0, p.fileCost-file.Size)
	maps := int64(len(p.splits))
	if cut {
		maps += divideUp(max(0, file.Size-p.room), p.size)
	}
	if maps > config.MaxTasks {
		return tooManyMaps("--split-size")
	}
	var offset int64
	for cut && file.Size-offset > p.room {
		length := p.room
		p.put(fileRange(file, offset, length))
		p.startSplit(file)
		offset += length
	}
	p.put(fileRange(file, offset, file.Size-offset))
	return nil
}

// startSplit hands on the room that the last split did not use, or the rest
// would add up to one more split than there are slots.
func (p *packer) startSplit(first storage.Info) {
	p.splits = append(p.splits, &pb.Split{})
	p.room = min(p.size+max(0, p.room), p.most)
	p.message = len(first.Path) + rangeOverhead
}

func (p *packer) put(r *pb.FileRange) {
	last := p.splits[len(p.splits)-1]
	last.Ranges = append(last.Ranges, r)
	p.room -= r.Length
}

// cuttable reports whether a file can be read from its middle.
func cuttable(ctx context.Context, fsys storage.FS, file storage.Info) (bool, error) {
	if codecOf(file.Path) != nil {
		return false, nil
	}
	source, err := openSource(ctx, fsys, fileRange(file, 0, file.Size))
	if err != nil {
		return false, err
	}
	defer source.file.Close()
	head := make([]byte, min(utf16BOMSize, file.Size))
	if _, err := io.ReadFull(source, head); err != nil {
		// Its maps will report bad data, and the job may tolerate that.
		return false, ignoreBadData(source.failure())
	}
	return !hasUTF16BOM(head), nil
}

// planByLines gives each map the same number of records from one file.
func planByLines(ctx context.Context, fsys storage.FS, files []storage.Info, settings config.Settings) ([]*pb.Split, error) {
	var splits []*pb.Split
	for _, file := range files {
		starts, err := lineCuts(ctx, fsys, file, settings, config.MaxTasks-len(splits))
		if err != nil {
			return nil, err
		}
		for i, start := range starts {
			end := file.Size
			if i+1 < len(starts) {
				end = starts[i+1]
			}
			splits = append(splits, &pb.Split{Ranges: []*pb.FileRange{fileRange(file, start, end-start)}})
		}
	}
	return splits, nil
}

// lineCuts returns the offsets at which a file's maps start, and refuses to
// find more than most.
func lineCuts(ctx context.Context, fsys storage.FS, file storage.Info, settings config.Settings, most int) ([]int64, error) {
	reader, err := Open(ctx, fsys, fileRange(file, 0, file.Size), settings)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	var starts []int64
	perMap := config.LinesPerMap.Get(settings)
	for line := 0; reader.Next(); line++ {
		if line%perMap != 0 {
			continue
		}
		if starts = append(starts, reader.Offset()); len(starts) > most {
			return nil, tooManyMaps(config.LinesPerMap.Name)
		}
		if reader.decoded {
			break
		}
	}
	return starts, reader.Err()
}

func tooManyMaps(setting string) error {
	return fmt.Errorf("the input would need more than %d map tasks, the limit for a job; raise %s", config.MaxTasks, setting)
}

func fileRange(file storage.Info, offset, length int64) *pb.FileRange {
	return &pb.FileRange{
		Path: []byte(file.Path), Offset: offset, Length: length,
		FileSize: file.Size, FileModifiedNs: file.Modified.UnixNano(),
	}
}

func totalSize(files []storage.Info) (total int64) {
	for _, file := range files {
		total += file.Size
	}
	return total
}

func divideUp(a, b int64) int64 { return (a + b - 1) / b }
