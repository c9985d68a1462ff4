// Package plan cuts a job's files into splits, the inputs of its maps.
package plan

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/input/list"
	"github.com/mrmini/mrmini/internal/mapred/input/record"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	bytesPerReducer = 256 << 20
	// parallelReads is how many files the planner reads at a time.
	parallelReads = 4
)

// Options are what a plan depends on, beside the input.
type Options struct {
	SplitSize, MinSplitSize int64 // 0 unless set
	LinesPerMap             int   // 0 unless the input is n-line
	// WholeFiles says that the program may need a file's lines together, and that the job
	// has not said what a record is.
	WholeFiles      bool
	FilesAreRecords bool
	HasMapper       bool // which is a command
	// KeepsPackedWhole gives a compressed file to one map, as Hadoop does.
	KeepsPackedWhole bool
	// KeepsEmpty gives an empty file a map too.
	KeepsEmpty               bool
	SkipsFiles, SkipsRecords bool

	MapSlots int
	// FollowsSlots lets the number of splits follow them. The job's output must not
	// depend on where its input is cut.
	FollowsSlots bool
	Combines     bool
}

// OptionsOf returns the options of a job on a cluster with so many map slots.
func OptionsOf(spec *pb.JobSpec, settings config.Settings, mapSlots int) Options {
	o := Options{
		SplitSize:        config.SplitSize.Get(settings),
		MinSplitSize:     config.MinSplitSize.Get(settings),
		FilesAreRecords:  config.FilesAreRecords(settings),
		HasMapper:        spec.GetProgram().GetScript().GetMapper() != nil,
		KeepsPackedWhole: spec.GetProgram().GetScript().GetHadoopLines(),
		SkipsFiles:       config.SkipFiles.Get(settings) > 0,
		SkipsRecords:     config.SkipMapRecords.Get(settings) > 0,
		MapSlots:         mapSlots,
		FollowsSlots:     spec.GetIndependentOfCuts(),
		Combines:         spec.GetCombines(),
	}
	o.KeepsEmpty = o.FilesAreRecords || config.HadoopTasks.Get(settings)
	if config.InputFormat.Get(settings) == "n-line" {
		o.LinesPerMap = config.LinesPerMap.Get(settings)
	}
	o.WholeFiles = spec.MapsLinesTogether() && !config.StatesRecords(settings)
	return o
}

// A Plan holds the splits of a job, in order.
type Plan struct {
	Splits []*pb.Split
	// Advice names a file that leaves slots idle, and what would share it out. It may be empty.
	Advice string
}

type planner struct {
	Options
	in     *input.Input
	packer *packer
	packed []*packedFile // for each file; nil for most
	// largestUncut is the largest file that only WholeFiles has kept whole.
	largestUncut storage.Info
}

// New plans the files that in has listed on a file system.
func New(ctx context.Context, fsys storage.FS, in *input.Input, files []storage.Info, options Options) (Plan, error) {
	files = slices.DeleteFunc(slices.Clone(files), func(file storage.Info) bool {
		return file.Size == 0 && file.Unreadable == nil && !options.KeepsEmpty
	})
	p := &planner{Options: options, in: in, packed: make([]*packedFile, len(files))}
	if p.LinesPerMap > 0 {
		splits, err := p.planByLines(ctx, files)
		return Plan{Splits: splits}, err
	}
	if err := p.addFiles(ctx, files); err != nil {
		return Plan{}, err
	}
	splits := dropEmptyRanges(p.packer.splits)
	advice := p.advice(list.TotalSize(files), len(splits))
	if len(splits) == 1 && p.MapSlots > 1 && p.HasMapper && splits[0].Bytes() <= 2*minSplit {
		advice = cmp.Or(advice, p.adviceOnList(ctx, splits[0]))
	}
	return Plan{splits, advice}, locate(ctx, fsys, splits)
}

func (p *planner) addFiles(ctx context.Context, files []storage.Info) error {
	files, err := p.asUnpacked(ctx, files)
	if err != nil {
		return err
	}
	p.packer = newPacker(p.in, files, p.Options)
	aligning, ctx := errgroup.WithContext(ctx)
	aligning.SetLimit(parallelReads)
	aligning.Go(func() error {
		for i, file := range files {
			ranges, cutting, err := p.add(ctx, file, p.packed[i])
			if err != nil {
				return err
			}
			if cutting == record.AtCheckpoints {
				p.packed[i].align(ranges)
			} else if len(ranges) > 1 && p.needsAligning(cutting, len(ranges)) {
				aligning.Go(func() error { return p.align(ctx, file, cutting, ranges) })
			}
		}
		return nil
	})
	return aligning.Wait()
}

// asUnpacked reads the compressed files that are worth cutting, and gives those their unpacked sizes.
func (p *planner) asUnpacked(ctx context.Context, files []storage.Info) ([]storage.Info, error) {
	total, files := list.TotalSize(files), slices.Clone(files)
	reading, ctx := errgroup.WithContext(ctx)
	reading.SetLimit(parallelReads)
	for i, file := range files {
		if p.isWorthUnpacking(file, total) {
			reading.Go(func() (err error) {
				if p.packed[i], err = p.readPacked(ctx, file); p.packed[i] != nil {
					files[i].Size = cmp.Or(p.packed[i].unpackedSize, file.Size)
				}
				return err
			})
		}
	}
	return files, reading.Wait()
}

// add puts a file into splits. If it cuts the file, it returns the ranges.
func (p *planner) add(ctx context.Context, file storage.Info, packed *packedFile) (_ []*pb.FileRange, cutting record.Cutting, err error) {
	whole := file
	if packed != nil {
		whole = packed.stored
	}
	if p.packer.wantsToCut(file) {
		// A bad file's map will report it, and the job may tolerate that.
		if cutting, err = p.in.Cutting(ctx, whole); input.IgnoreBadFile(err) != nil {
			return nil, cutting, err
		}
	}
	isText := cutting == record.AtAnyByte || cutting == record.BetweenRecords || cutting == record.AtCheckpoints && packed != nil
	if isText && p.mustStayWhole(file) {
		if cutting = record.Never; file.Size > p.largestUncut.Size {
			p.largestUncut = file
		}
	}
	if cutting == record.Never || cutting == record.AtCheckpoints && packed == nil {
		return nil, record.Never, p.packer.addWhole(whole)
	}
	ranges, err := p.packer.addCut(file)
	return ranges, cutting, err
}

// mustStayWhole is for a file of text.
func (p *planner) mustStayWhole(file storage.Info) bool {
	extension := input.Extension(file.Path)
	return p.WholeFiles && extension != ".jsonl" && extension != ".ndjson"
}

func (p *planner) advice(total int64, maps int) string {
	file := p.largestUncut
	outlastsTheRest := 2*file.Size*int64(p.MapSlots) > 3*total
	if file.Size <= 2*minSplit || maps >= p.MapSlots && !outlastsTheRest {
		return ""
	}
	flag := "if each line is a record by itself, --format lines"
	switch extension := input.Extension(file.Path); extension {
	case ".csv", ".tsv":
		flag = "--format " + extension[1:] + ", which gives each start the header,"
	case ".fastq", ".fq":
		flag = "--record-lines 4"
	}
	return fmt.Sprintf("One map reads all %s of %s, since its lines may belong together; %s shares it among the slots",
		config.FormatSize(file.Size), printable.Line(file.Path), flag)
}

var pathOrURL = regexp.MustCompile(`^([a-z][a-z0-9]*://|\.{0,2}/)\S|^[^\s,;:"{<]*(/[^\s,]*[a-zA-Z][^\s,]*|\.[a-zA-Z]\w{1,4})$`)

// adviceOnList tells how to share out the only split, if its first lines all name things to work on.
// Such a list is short, and each line may be long work.
func (p *planner) adviceOnList(ctx context.Context, split *pb.Split) string {
	const linesRead, patience = 20, 3 * time.Second // A note is not worth waiting out an outage for.
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reader := p.in.NewReader(ctx, split.Ranges[0])
	defer reader.Close()
	lines := 0
	for reader.NextFile(); lines < linesRead && reader.Next(); lines++ {
		if !pathOrURL.Match(reader.Record().Data) {
			return ""
		}
	}
	if lines < 2 {
		return ""
	}
	return fmt.Sprintf("One map gets all of %s, which looks like a list of paths or URLs; -D %s=n-line gives each line "+
		"a map of its own, and 'mrmini each CMD --inputs-from LIST' runs a command on each file of a list",
		printable.Line(split.Ranges[0].Path), config.InputFormat.Name)
}

// dropEmptyRanges removes what align has emptied.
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
	return int(min(max(1, divideUp(list.TotalSize(files), bytesPerReducer)), config.MaxReducers))
}

func tooManyMaps(setting string) error {
	return fmt.Errorf("the input would need more than %d map tasks, the limit for a job; raise %s",
		config.MaxTasks, setting)
}

func divideUp(a, b int64) int64 { return (a + b - 1) / b }
