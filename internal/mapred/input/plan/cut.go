package plan

import (
	"cmp"
	"context"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/input/record"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// needsAligning reports whether the planner has to read a file that it has cut.
func (p *planner) needsAligning(cutting record.Cutting, ranges int) bool {
	switch {
	case p.SkipsFiles:
		return true // A bad file can be left out only if one task has all of it.
	case cutting == record.AtAnyByte:
		// Each task that skips a record counts the lines before its range, which is
		// quadratic in a file of many ranges.
		return p.SkipsRecords && ranges > 2*fixedSplits
	}
	return cutting != record.BetweenMembers
}

// A start is that of a record.
type start struct {
	offset, linesBefore int64
	checkpoint          *pb.Checkpoint // in a compressed file
}

func startOf(reader *input.Reader) start {
	return start{offset: reader.Record().Offset, linesBefore: reader.Record().Line - 1}
}

// align reads a file that has been cut into ranges, and moves each cut on to the start of a record.
//
// If the file turns out bad, the first range gets all of it, so that one map meets
// the fault just as a reader of the whole file does.
func (p *planner) align(ctx context.Context, file storage.Info, cutting record.Cutting, ranges []*pb.FileRange) (err error) {
	var cuts []int64
	for _, r := range ranges[1:] {
		cuts = append(cuts, r.Offset)
	}
	if p.SkipsFiles { // Otherwise a fault after the last cut is left to the last map.
		cuts = append(cuts, math.MaxInt64)
	}
	var starts []start
	switch {
	case cutting == record.BetweenMembers:
		if bad, err := p.in.FindBadFiles(ctx, []*pb.FileRange{p.in.Range(file, 0, file.Size)}, 0); len(bad) == 0 {
			return err
		}
	case cutting == record.BetweenBlocks || ranges[0].Format == record.LineGroups:
		starts, err = p.findStarts(p.readFrom(ctx, file, start{}), cuts...)
	default:
		starts, err = p.findStartsAtOnce(ctx, file, cuts)
	}
	if input.IsBadFile(err) {
		starts, err = nil, nil
	}
	moveCuts(ranges, starts, file.Size)
	return err
}

// moveCuts begins each range but the first at the first of some ascending starts that lies
// in it. A range that has none gets a length of 0.
func moveCuts(ranges []*pb.FileRange, starts []start, size int64) {
	end := size
	for _, r := range slices.Backward(ranges[1:]) {
		i, _ := slices.BinarySearchFunc(starts, r.Offset, func(s start, offset int64) int { return cmp.Compare(s.offset, offset) })
		if r.Length = 0; i < len(starts) && starts[i].offset < end {
			r.Offset, r.Length, r.LinesBefore, end = starts[i].offset, end-starts[i].offset, starts[i].linesBefore, starts[i].offset
			if r.Packed != nil {
				r.Packed.Checkpoint = starts[i].checkpoint
			}
		}
	}
	ranges[0].Length = end
}

func (p *planner) readFrom(ctx context.Context, file storage.Info, from start) *input.Reader {
	rest := p.in.Range(file, from.offset, file.Size-from.offset)
	rest.LinesBefore = from.linesBefore
	return p.in.NewReader(ctx, rest)
}

// findStarts returns the first at or after each offset, as far as there are any. It closes the reader.
func (p *planner) findStarts(reader *input.Reader, offsets ...int64) (starts []start, _ error) {
	defer reader.Close()
	reader.NextFile()
	for _, offset := range offsets {
		if isPast := len(starts) > 0 && reader.Record().Offset >= offset; !isPast && !p.find(reader, offset) {
			break
		}
		starts = append(starts, startOf(reader))
	}
	return starts, reader.Err()
}

// findStartsAtOnce is findStarts from a file's beginning, on several cores.
//
// A reader that begins anywhere nearly always falls into step with the records. So each stretch
// between two cuts is read from a little before it. What comes of that counts only if it has
// found the very start at which the stretch before has ended. Otherwise it is read again from there.
func (p *planner) findStartsAtOnce(ctx context.Context, file storage.Info, cuts []int64) (starts []start, err error) {
	// A guess gives up on a record that overruns its stretch, or each cut in a long one would read the rest.
	const runUp, overrun = 4 << 10, 256 << 10
	guesses := make([][]start, len(cuts)) // the starts at both ends of the stretch up to each cut
	var guessing errgroup.Group
	guessing.SetLimit(parallelReads)
	guessing.Go(func() (err error) {
		starts, err = p.findStarts(p.readFrom(ctx, file, start{}), cuts[0])
		return err
	})
	for i := 1; i < len(cuts); i++ {
		guessing.Go(func() error {
			reader := p.readFrom(ctx, file, start{offset: max(0, cuts[i-1]-runUp), linesBefore: 1})
			reader.GivesUpAt = min(cuts[i], file.Size) + overrun
			if found, err := p.findStarts(reader, cuts[i-1], cuts[i]); err == nil {
				guesses[i] = found
			}
			return nil
		})
	}
	err = guessing.Wait()
	for i := 1; i < len(cuts) && i == len(starts) && err == nil; i++ {
		known, found := starts[i-1], guesses[i]
		if known.offset >= cuts[i] {
			found = []start{known, known}
		} else if len(found) == 0 || found[0].offset != known.offset {
			found, err = p.findStarts(p.readFrom(ctx, file, known), known.offset, cuts[i])
		}
		if len(found) == 2 {
			starts = append(starts, start{offset: found[1].offset, linesBefore: known.linesBefore + found[1].linesBefore - found[0].linesBefore})
		}
	}
	return starts, err
}

// find is Reader.Find, but misses no fault if the job may skip bad files.
func (p *planner) find(reader *input.Reader, offset int64) bool {
	for p.SkipsFiles && reader.Next() {
		if reader.Record().Offset >= offset {
			return true
		}
	}
	return reader.Find(offset)
}

// planByLines gives each map the same number of records from one file.
func (p *planner) planByLines(ctx context.Context, files []storage.Info) ([]*pb.Split, error) {
	var splits []*pb.Split
	for _, file := range files {
		ranges, err := p.cutByLines(ctx, file, config.MaxTasks-len(splits))
		if input.IsBadFile(err) && p.SkipsFiles {
			ranges, err = []*pb.FileRange{p.in.Range(file, 0, file.Size)}, nil
		}
		if err != nil {
			return nil, err
		}
		for _, r := range ranges {
			splits = append(splits, &pb.Split{Ranges: []*pb.FileRange{r}})
		}
	}
	return splits, nil
}

// cutByLines returns the ranges of a file's maps, and refuses to make more than most.
func (p *planner) cutByLines(ctx context.Context, file storage.Info, most int) ([]*pb.FileRange, error) {
	whole := p.in.Range(file, 0, file.Size)
	if cutting, err := p.in.Cutting(ctx, file); cutting != record.AtAnyByte && cutting != record.BetweenRecords {
		return []*pb.FileRange{whole}, err
	}
	reader := p.in.NewReader(ctx, whole)
	defer reader.Close()
	var ranges []*pb.FileRange
	reader.NextFile()
	for n := 0; reader.Next(); n++ {
		if n%p.LinesPerMap != 0 {
			continue
		}
		if len(ranges) == most {
			return nil, tooManyMaps(config.LinesPerMap.Name)
		}
		first := reader.Record()
		if len(ranges) > 0 {
			last := ranges[len(ranges)-1]
			last.Length = first.Offset - last.Offset
		}
		r := p.in.Range(file, first.Offset, file.Size-first.Offset)
		r.LinesBefore = first.Line - 1
		ranges = append(ranges, r)
	}
	return ranges, reader.Err()
}
