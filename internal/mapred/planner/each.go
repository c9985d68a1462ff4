package planner

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/input/plan"
	"github.com/mrmini/mrmini/internal/mapred/placeholder"
	"github.com/mrmini/mrmini/internal/mapred/skipreport"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A job of "mrmini each" is a map-only job over whole files. The old output's manifest says what each
// file was, which program it met, and what came of that. The job keeps that result, good or skipped,
// unless one of the reasons below holds.

// A Change is an input file that a job runs, or whose output it drops.
type Change struct{ Path, Reason string }

// The reasons, in the order in which a note counts them.
const (
	isNew         = "new"
	changed       = "changed"
	otherProgram  = "made by another program"
	outputAltered = "with an altered output"
	skippedBefore = "skipped before"
	gone          = "gone"
)

// An earlier is what the old output holds of one input file.
type earlier struct {
	*commit.Source
	files                        []commit.PublishedFile
	skippedFiles, skippedRecords int64
}

func (p *planner) planEach(ctx context.Context) error {
	names, err := p.outputNames()
	if err != nil {
		return err
	}
	if err := p.checkCommand(names); err != nil {
		return err
	}
	keeps := config.IfChanged.Get(p.settings) || config.RetrySkipped.Get(p.settings)
	contents, err := commit.KnownContents(ctx, p.store, p.files, keeps)
	if err != nil {
		return err
	}
	before, manifest, err := p.readEarlier(ctx, keeps)
	if err != nil {
		return err
	}
	retries := p.retriesSkipped(before, manifest)
	p.Plan.KeptCounters = &pb.Counters{}
	var toRun, spare []*pb.FileRange
	for i, file := range p.files {
		r := p.in.Range(file, 0, file.Size)
		r.OutputName, r.SourceVersion = []byte(names[i]), sourceVersion(file, contents[file.Path])
		then := before[file.Path]
		delete(before, file.Path)
		if reason := p.whyRun(ctx, r, then, retries); reason != "" {
			r.SkippedBefore = reason == skippedBefore && then.skippedFiles > 0 && len(then.files) == 0
			toRun, p.Changes = append(toRun, r), append(p.Changes, Change{file.Path, reason})
		} else if p.keep(then); len(then.Skipped) == 0 {
			spare = append(spare, r)
		}
	}
	if err := p.dropGone(before); err != nil {
		return err
	}
	if len(p.Changes) == 0 && len(manifest.Files) > 0 && p.holdsOnly(ctx, manifest) {
		p.UpToDate = &pb.JobStatus{State: pb.State_SUCCEEDED, Output: p.spec.Output, Files: p.Plan.FileCounts()}
	} else if len(manifest.Sources) > 0 {
		p.noteChanges()
	}
	p.Plan.Splits, err = plan.Deal(ctx, p.store, toRun, spare, plan.OptionsOf(p.spec, p.settings, p.slots))
	return err
}

// checkCommand refuses names that the command could run, and tells of those that will mislead.
func (p *planner) checkCommand(names []string) error {
	command, err := placeholder.Parse(p.spec.Program.GetScript().GetMapper().Words())
	for i := 0; err == nil && i < len(names); i++ {
		err = command.CheckNames(p.files[i].Path, names[i])
	}
	isUnpacked := config.RecordFormat.Get(p.settings) != "file" && config.CodecExtensions[config.PartCodec(p.settings)] == ""
	if at := slices.IndexFunc(names, func(name string) bool { return withoutCodec(name) != name }); at >= 0 && isUnpacked &&
		config.OutputName.Get(p.settings) == "{path}" {
		p.note("The command gets its input unpacked, and its output is stored as it is, in %s and the like; "+
			"--compress packs that, and --output-name '{dir}/{stem}' drops the ending", printable.Line(names[at]))
	}
	return err
}

// sourceVersion is stored, so what goes into it must not change.
func sourceVersion(file storage.Info, content []byte) []byte {
	const size = 16
	switch {
	case content != nil:
		return content[:size]
	case file.Unreadable == nil && file.Version.Tag == "":
		return nil
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%d %d %x", file.Size, file.Modified.UnixNano(), file.Version.Tag))
	return digest[:size]
}

// readEarlier returns what the old output holds, by input path. That is nothing unless the job keeps any.
func (p *planner) readEarlier(ctx context.Context, keeps bool) (map[string]*earlier, *commit.Manifest, error) {
	manifest := &commit.Manifest{}
	if keeps && len(p.old.Files) > 0 {
		switch read, err := commit.ReadManifest(ctx, p.store, string(p.spec.Output)); {
		case err == nil:
			manifest = read
		case errors.Is(err, storage.ErrUnavailable), errors.Is(err, storage.ErrRefused):
			return nil, nil, err
		case !errors.Is(err, fs.ErrNotExist):
			p.note("Running every file, since the old output's list of them cannot be read: %v", err)
		}
	}
	if len(manifest.Sources) == 0 && !config.IfChanged.Get(p.settings) && keeps {
		return nil, nil, fmt.Errorf("%s is no output of mrmini each, so there is nothing for --retry-skipped to retry",
			printable.Line(p.spec.Output))
	}
	byPath, byName := map[string]*earlier{}, map[string]*earlier{}
	for i, source := range manifest.Sources {
		then := &earlier{Source: &manifest.Sources[i]}
		byPath[string(source.Path)], byName[string(source.OutputName)] = then, then
		for _, piece := range source.Skipped {
			if string(piece.Name) == skipreport.Name {
				counts, _ := skipreport.Count(bytes.NewReader(piece.Content)) // A job wrote it.
				then.skippedFiles += counts[skipreport.File]
				then.skippedRecords += counts[skipreport.Record]
			}
		}
	}
	for _, file := range manifest.Files {
		if then := byName[enclosing(byName, string(file.Name))]; then != nil {
			then.files = append(then.files, file)
		}
	}
	return byPath, manifest, nil
}

// retriesSkipped reports whether what was skipped is to run again: because the user asks, or because
// a fresh run might not skip it, or may not.
func (p *planner) retriesSkipped(before map[string]*earlier, manifest *commit.Manifest) bool {
	var files, records int64
	for _, then := range before {
		files, records = files+then.skippedFiles, records+then.skippedRecords
	}
	return config.RetrySkipped.Get(p.settings) || manifest.SkipRules != commit.SkipRules(p.settings) ||
		files > int64(config.SkipFiles.Get(p.settings)) || records > int64(config.RecordBudget(p.settings))
}

// whyRun returns "" if a file's earlier result may be kept.
func (p *planner) whyRun(ctx context.Context, file *pb.FileRange, then *earlier, retriesSkipped bool) string {
	isAltered := func(published commit.PublishedFile) bool { return !p.stillHolds(ctx, published) }
	switch {
	case then == nil || !bytes.Equal(then.OutputName, file.OutputName):
		return isNew
	case len(file.SourceVersion) == 0 || !bytes.Equal(then.Version, file.SourceVersion):
		return changed
	case then.ProgramVersion != p.spec.ProgramVersion && !config.RetrySkipped.Get(p.settings):
		return otherProgram
	case len(then.Skipped) > 0 && retriesSkipped:
		return skippedBefore
	case slices.ContainsFunc(then.files, isAltered):
		return outputAltered
	}
	return ""
}

func (p *planner) stillHolds(ctx context.Context, published commit.PublishedFile) bool {
	file, exists := p.old.Files[string(published.Name)]
	return exists && published.Matches(ctx, p.store, file)
}

func (p *planner) keep(then *earlier) {
	kept := &pb.Kept{Source: &pb.Source{
		Path: then.Path, Version: then.Version, OutputName: then.OutputName, ProgramVersion: then.ProgramVersion,
	}}
	for _, published := range then.files {
		name := string(published.Name)
		kept.Files = append(kept.Files, keptFile(name, p.old.Files[name], published.SHA256))
	}
	for _, piece := range then.Skipped {
		kept.Skipped = append(kept.Skipped, &pb.Piece{Name: piece.Name, Preamble: piece.Preamble, Content: piece.Content})
	}
	p.Plan.Kept = append(p.Plan.Kept, kept)
	p.Plan.KeptCounters.Add(pb.StandardCounter_MAP_SKIPPED_FILES, then.skippedFiles)
	p.Plan.KeptCounters.Add(pb.StandardCounter_MAP_SKIPPED_RECORDS, then.skippedRecords)
}

// dropGone takes the files that are no longer input. A retry alone must not lose their outputs, as it
// would if it were given just the list of what was skipped.
func (p *planner) dropGone(before map[string]*earlier) error {
	for _, path := range slices.Sorted(maps.Keys(before)) {
		if len(before[path].files) > 0 && !config.IfChanged.Get(p.settings) {
			return fmt.Errorf("%s has an output in %s, and is not in this input; give --retry-skipped the whole input, "+
				"or add --if-changed to drop the outputs of files that are gone", printable.Line(path), printable.Line(p.spec.Output))
		}
		p.Changes = append(p.Changes, Change{path, gone})
	}
	return nil
}

// holdsOnly reports whether the old output is whole, and has just the files of its manifest.
func (p *planner) holdsOnly(ctx context.Context, manifest *commit.Manifest) bool {
	others := maps.Clone(p.old.Files)
	for _, published := range manifest.Files {
		if delete(others, string(published.Name)); skipreport.IsJoined(string(published.Name)) && !p.stillHolds(ctx, published) {
			return false
		}
	}
	maps.DeleteFunc(others, commit.IsMarker)
	return len(others) == 0 && p.old.IsWhole()
}

func (p *planner) noteChanges() {
	counts := map[string]int{}
	for _, change := range p.Changes {
		counts[change.Reason]++
	}
	parts := []string{printable.Number(len(p.Plan.Kept)) + " unchanged"}
	for _, reason := range []string{isNew, changed, otherProgram, outputAltered, skippedBefore, gone} {
		if counts[reason] > 0 {
			parts = append(parts, printable.Number(counts[reason])+" "+reason)
		}
	}
	p.note("Files since the last run: %s", strings.Join(parts, ", "))
}
