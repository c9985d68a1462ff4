package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/skipreport"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/badrecord"
)

// skipsFiles holds for "mrmini each" even with a budget of 0, so that a file that fails is tried
// again by itself.
func (r *runner) skipsFiles() bool { return r.isMap() && (r.SkipFiles > 0 || r.Each && r.WholeFiles) }

func (r *runner) skipsItems() bool {
	return r.isMap() && r.SkipRecords || !r.isMap() && r.SkipKeys || r.WholeFiles && r.skipsFiles()
}

func (r *runner) explains() bool { return r.launch.LastAttempt && r.ExplainTime > 0 }

// mayRunAgain reports whether a failure of the attempt's pass leads to others.
func (r *runner) mayRunAgain() bool {
	return !r.assignment.Replay && (r.skipsItems() || r.skipsFiles() || r.explains())
}

func (r *runner) itemName() string {
	switch {
	case !r.isMap():
		return skipreport.Key
	case r.WholeFiles && !r.SkipRecords:
		return skipreport.File
	}
	return skipreport.Record
}

// budget is how many items the task may skip. The JobTracker holds the job to each of its budgets.
func (r *runner) budget() int {
	switch {
	case r.itemName() == skipreport.File:
		return r.SkipFiles
	case r.isMap() && r.WholeFiles: // Some may be unreadable.
		return r.SkipFiles + r.SkipBudget
	}
	return r.SkipBudget
}

// run runs the attempt. After a failure it leaves out what the job may skip or,
// in a last attempt, looks for the item to show.
func (a *searchedAttempt) run(ctx context.Context) *pb.Result {
	inProcess := a.program.Traits().InProcess
	search := badrecord.New(ctx, a, badrecord.Options{
		OneAtATime: inProcess || a.isMap() && a.WholeFiles, CanReject: inProcess && a.skipsItems(),
		Stateless: a.Stateless, Budget: a.budget(), Tries: a.Tries, RetryDelay: a.RetryDelay,
		FailedBefore: a.launch.FailedBefore, KnownBad: a.wasSkippedBefore,
	})
	checkedOnly, err := a.runSearch(ctx, search)
	bad, result := search.Found(), a.kept
	if err == nil && !checkedOnly && len(bad)+len(a.badFiles) > 0 {
		err = a.addReport(ctx, bad)
	}
	if err != nil {
		a.reportBadOutput(err)
		result = a.explain(ctx, err, bad)
	} else if checkedOnly {
		result = &pb.Result{State: pb.State_SUCCEEDED, CheckedOnly: true}
	}
	if !a.skipsItems() {
		bad = nil // It was only found to be shown.
	}
	if len(bad)+len(a.badFiles) > 0 {
		result.Suspects = &pb.Suspects{Files: a.badFileNames()}
	}
	for _, finding := range bad {
		result.Suspects.Items = append(result.Suspects.Items, finding.Item)
		result.Suspects.Kinds = append(result.Suspects.Kinds, uint32(finding.Kind))
	}
	return result
}

func (a *searchedAttempt) runSearch(ctx context.Context, search *badrecord.Search) (checkedOnly bool, err error) {
	handed := a.launch.Suspects
	if a.skipsFiles() && (handed != nil || a.WholeFiles) { // Items are numbered without them.
		if err := a.findBadFiles(ctx); err != nil {
			return false, err
		}
	}
	var suspects []badrecord.Finding
	for i, item := range handed.GetItems() {
		suspects = append(suspects, badrecord.Finding{Item: item, Failure: badrecord.Failure{Kind: badrecord.Kind(handed.Kinds[i])}})
	}
	allFail, err := search.Check(suspects)
	switch {
	case err != nil:
		return false, err
	case a.launch.CheckOnly && allFail && slices.EqualFunc(handed.GetFiles(), a.badFileNames(), bytes.Equal):
		return true, nil
	case !a.skipsItems() && a.explains():
		return false, search.First(a.ExplainTime)
	case !a.skipsItems():
		outcome, err := a.Run(ctx, badrecord.Run{Output: badrecord.Keep})
		return false, errors.Join(err, outcome.Err)
	case a.isMap() && a.WholeFiles && a.launch.Job.Spec.Program.GetScript().GetMapper() != nil:
		if err := search.SaveFiles(); err != nil {
			return false, err
		}
	}
	return false, search.Skip()
}

func (a *searchedAttempt) wasSkippedBefore(item int64) bool {
	at, err := a.copy.record(item)
	return err == nil && at.file.Range.SkippedBefore
}

var errFileBudget = errors.New("more bad files than the budget allows")

func (a *searchedAttempt) findBadFiles(ctx context.Context) (err error) {
	a.lookedForBadFiles = true
	a.badFiles, err = a.input.FindBadFiles(ctx, a.launch.Split.GetRanges(), a.SkipFiles)
	if err == nil && len(a.badFiles) > a.SkipFiles {
		return errFileBudget
	}
	return err
}

func (a *searchedAttempt) badFileNames() (names [][]byte) {
	for _, bad := range a.badFiles {
		names = append(names, []byte(bad.Name))
	}
	return names
}

// overBudget takes the first of the things that were found.
func (a *searchedAttempt) overBudget(found []*pb.BadRecord, ofFiles bool) *pb.Result {
	failure := &UserError{Hint: "fix the program, or raise --skip-bad-records", FailsJob: true}
	name, budget := a.itemName(), config.SkipBudget
	if ofFiles || name == skipreport.File {
		name, budget, failure.Hint = skipreport.File, config.SkipFiles, "mend the files, or raise --skip-bad-files"
	}
	failure.Err = fmt.Errorf("this task alone has more bad %ss than the budget of %d (%s); the first fails with: %s",
		name, budget.Get(a.Settings), budget.Name, found[0].Error)
	if name == skipreport.File && a.SkipFiles == 0 {
		failure.Err = fmt.Errorf("on %s, %s", printable.Line(found[0].File), found[0].Error)
		failure.Hint = "mend the file or the program or, to go on without such files, give --skip-bad-files N"
	}
	result := failed(failure)
	result.Skipped, result.Failure.Record = found, found[0]
	return result
}
