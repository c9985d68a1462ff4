package input

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	bytesPerReducer = 256 << 20
	// parallelReads is how many files the planner reads at a time.
	parallelReads = 4
)

// PlanOptions are what a plan depends on, beside the input and the settings.
type PlanOptions struct {
	// MapSlots lets the number of splits follow the cluster. It must be 0 unless
	// the job's output cannot depend on where its input is cut.
	MapSlots int
	// UncutByName applies the rule of the function of that name.
	UncutByName bool
}

// Plan cuts files into the inputs of map tasks, in order. An empty file is in no
// split, unless records are whole files or tasks are as in Hadoop.
func (in *Input) Plan(ctx context.Context, files []storage.Info, options PlanOptions) ([]*pb.Split, error) {
	keepEmpty := in.cutting() == never || in.HadoopTasks
	files = slices.DeleteFunc(slices.Clone(files), func(file storage.Info) bool {
		return file.Size == 0 && file.Unreadable == nil && !keepEmpty
	})
	if len(files) == 0 {
		return nil, nil
	}
	if in.LinesPerMap > 0 {
		return in.planByLines(ctx, files)
	}
	packer := in.newPacker(files, options.MapSlots)
	if err := in.addFiles(ctx, packer, files, options); err != nil {
		return nil, err
	}
	splits := dropEmptyRanges(packer.splits)
	return splits, in.locate(ctx, splits)
}

func (in *Input) addFiles(ctx context.Context, packer *packer, files []storage.Info, options PlanOptions) error {
	aligning, ctx := errgroup.WithContext(ctx)
	aligning.SetLimit(parallelReads)
	aligning.Go(func() error {
		for _, file := range files {
			ranges, err := in.add(ctx, packer, file, options)
			if err != nil {
				return err
			}
			if len(ranges) > 1 && in.needsAligning(ranges) {
				aligning.Go(func() error { return in.alignRanges(ctx, file, ranges) })
			}
		}
		return nil
	})
	return aligning.Wait()
}

// add puts a file into splits. If it cuts the file, it returns the ranges.
func (in *Input) add(ctx context.Context, packer *packer, file storage.Info, options PlanOptions,
) ([]*pb.FileRange, error) {
	_, uncut := flagsByExtension[extension(file.Path)]
	if !packer.wantsToCut(file) || in.cutting() == never || uncut && options.UncutByName && !in.CutsAreStated {
		return nil, packer.addWhole(file)
	}
	stored, err := in.howStored(ctx, file)
	if err != nil {
		return nil, err
	}
	if stored == asStream {
		return nil, packer.addWhole(file)
	}
	ranges, err := packer.addCut(file)
	for _, r := range ranges {
		r.IsZip = stored == asZip
	}
	return ranges, err
}

// dropEmptyRanges removes what alignRanges has emptied.
func dropEmptyRanges(splits []*pb.Split) []*pb.Split {
	for _, split := range splits {
		split.Ranges = slices.DeleteFunc(split.Ranges, func(r *pb.FileRange) bool {
			return r.Length == 0 && r.FileSize > 0
		})
	}
	return slices.DeleteFunc(splits, func(split *pb.Split) bool { return len(split.Ranges) == 0 })
}

// Reducers returns the job's number of reduce tasks. The default follows the
// input alone, so that the output does not depend on the cluster.
func Reducers(files []storage.Info, settings config.Settings) int {
	if config.Reducers.IsSet(settings) {
		return config.Reducers.Get(settings)
	}
	return int(min(max(1, divideUp(totalSize(files), bytesPerReducer)), config.MaxReducers))
}

// planByLines gives each map the same number of records from one file.
func (in *Input) planByLines(ctx context.Context, files []storage.Info) ([]*pb.Split, error) {
	var splits []*pb.Split
	for _, file := range files {
		ranges, err := in.cutByLines(ctx, file, config.MaxTasks-len(splits))
		if isBadFile(err) && in.SkipsFiles {
			ranges, err = []*pb.FileRange{whole(file)}, nil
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
func (in *Input) cutByLines(ctx context.Context, file storage.Info, most int) ([]*pb.FileRange, error) {
	if stored, err := in.howStored(ctx, file); err != nil || stored != asPlainText {
		return []*pb.FileRange{whole(file)}, err
	}
	reader := in.NewReader(ctx, whole(file))
	defer reader.Close()
	var ranges []*pb.FileRange
	reader.NextFile()
	for n := 0; reader.Next(); n++ {
		if n%in.LinesPerMap != 0 {
			continue
		}
		if len(ranges) == most {
			return nil, tooManyMaps(config.LinesPerMap.Name)
		}
		record := reader.Record()
		if len(ranges) > 0 {
			last := ranges[len(ranges)-1]
			last.Length = record.Offset - last.Offset
		}
		r := fileRange(file, record.Offset, file.Size-record.Offset)
		r.LinesBefore = record.Line - 1
		ranges = append(ranges, r)
	}
	return ranges, reader.Err()
}

func tooManyMaps(setting string) error {
	return fmt.Errorf("the input would need more than %d map tasks, the limit for a job; raise %s",
		config.MaxTasks, setting)
}

func fileRange(file storage.Info, offset, length int64) *pb.FileRange {
	if file.Unreadable != nil {
		return &pb.FileRange{Path: []byte(file.Path), Unreadable: printable.Line(file.Unreadable.Error())}
	}
	return &pb.FileRange{
		Path: []byte(file.Path), Offset: offset, Length: length,
		FileSize: file.Size, FileModifiedNs: file.Modified.UnixNano(),
		FileVersionTag: []byte(file.Version.Tag), FileVersionScope: file.Version.Scope,
	}
}

func whole(file storage.Info) *pb.FileRange { return fileRange(file, 0, file.Size) }

func totalSize(files []storage.Info) (total int64) {
	for _, file := range files {
		total += file.Size
	}
	return total
}

func divideUp(a, b int64) int64 { return (a + b - 1) / b }
