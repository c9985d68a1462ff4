package engine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/mapred/input"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/badrecord"
	"github.com/mrmini/mrmini/worker/internal/badrecord/inputcopy"
)

// A passRunner runs passes: in this process, or under a supervisor in others.
type passRunner func(ctx context.Context, pass *pb.Pass) *pb.PassOutcome

// A searchedAttempt is an attempt as the badrecord.Program of a search.
type searchedAttempt struct {
	*runner
	runPass passRunner

	badFiles          []*input.BadFileError // which every pass leaves out
	lookedForBadFiles bool
	copy              *inputCopy     // nil until the search counts items
	split             *input.Reader  // that the copy of a map reads
	share             func() float64 // of the input that the copy has
	kept              *pb.Result     // of the last pass that was kept

	// These give the estimate.
	began       time.Time
	runs        int
	quickestRun time.Duration
}

func (a *searchedAttempt) close() {
	if a.copy != nil {
		a.copy.Close()
	}
	if a.split != nil {
		a.split.Close()
	}
}

func (a *searchedAttempt) newPass() *pb.Pass { return &pb.Pass{OmitFiles: a.badFileNames()} }

func (a *searchedAttempt) Count(ctx context.Context, most int64) (_ int64, err error) {
	if a.copy != nil {
		return a.copy.count(ctx, most)
	}
	a.copy = &inputCopy{runner: a.runner}
	if a.copy.Copy, err = inputcopy.Create(a.scratch[0]); err != nil {
		return 0, err
	}
	if cursor := newCursor(a.gauge, &pb.Pass{}); a.isMap() {
		in := a.openSplit(ctx, a.newPass(), cursor)
		a.split, a.share = in.split, func() float64 { return float64(in.split.Consumed()+1) / float64(in.splitBytes+1) }
		a.copy.copyRecords(in)
	} else if err = a.fetch(ctx); err == nil {
		pairs, total := a.fetched.Records(), a.fetched.Counters.Get(pb.StandardCounter_REDUCE_INPUT_RECORDS)
		groups := newGroups(a.program, pairs, cursor)
		a.share = func() float64 { return float64(groups.read+1) / float64(total+1) }
		a.copy.copyGroups(groups, pairs.Err)
		a.reporter.enter(pb.Progress_REDUCE, nil) // The shuffle is over.
	} else {
		return 0, err
	}
	return a.copy.count(ctx, most)
}

func (a *searchedAttempt) Start(item int64) (int64, error) {
	if !a.isMap() || a.program.Traits().InProcess {
		return 0, nil
	}
	at, err := a.copy.record(item) // A command starts anew for each file.
	return at.FirstItem, err
}

// Foreign has nothing for a reducer, which has no way to another's groups.
func (a *searchedAttempt) Foreign(ctx context.Context) (badrecord.Items, error) {
	const sampled, tried = 16, 4
	c := a.copy
	if a.Each {
		if c.Items == c.own {
			c.addControls(ctx, a.launch.Split.Controls)
		}
		return badrecord.Items{}.Append(c.own, c.Items), c.Flush()
	}
	if a.isMap() && a.launch.Job.Maps > 1 && c.Items == c.own {
		// Trouble with other tasks' input is theirs to report.
		files, _, _ := a.input.List(ctx, texts(a.launch.Job.Spec.Inputs))
		_ = c.addSample(ctx, files, sampled)
	}
	var spread badrecord.Items
	for item := c.own; item < c.Items; item += max(1, (c.Items-c.own)/tried) {
		spread = spread.Append(item, item+1)
	}
	return spread, c.Flush()
}

// Progress shows the search's likely share of its time, if the rest of the input is about as
// dirty. Later bad items need fewer starts than the first. Feeding those grows with what
// precedes each item, unless that is not run again.
func (a *searchedAttempt) Progress(found int, suspect int64, runsLeft int) {
	const extraForTheFirst = 5
	done, soFar := min(1, a.share()*float64(suspect+1)/float64(a.copy.own)), float64(found+1)
	growth := min(1+(1/done-1)*(soFar-0.5)/soFar, float64(a.budget()+1)/soFar) // of the number of bad items
	starts := float64(max(2, a.runs+runsLeft-extraForTheFirst))*growth + extraForTheFirst
	spent := time.Since(a.began)
	feeding := float64(spent-a.quickestRun*time.Duration(a.runs)) / done
	if first, _ := a.Start(suspect); first == 0 && !a.Stateless {
		feeding *= growth
	}
	fraction := float64(spent) / (starts*float64(a.quickestRun) + feeding)
	a.reporter.searching(fmt.Sprintf("bad %ss found so far: %d", a.itemName(), found), done, fraction)
}

func (a *searchedAttempt) Run(ctx context.Context, run badrecord.Run) (badrecord.Outcome, error) {
	if run.Delay > 0 {
		stop := every(reportInterval, func() { a.reporter.showAsActive() })
		_ = sleep.For(ctx, run.Delay) // The pass ends with ctx too.
		stop()
	}
	outcome, err := a.runOnce(ctx, run)
	failed := err != nil || outcome.Err != nil || len(outcome.Rejected) > 0
	if failed && a.skipsFiles() && !a.lookedForBadFiles {
		// A damaged file may give the program garbage before the damage shows.
		if err := a.findBadFiles(ctx); err != nil {
			return badrecord.Outcome{}, err
		}
		if len(a.badFiles) > 0 {
			return a.runOnce(ctx, run)
		}
	}
	return outcome, err
}

func (a *searchedAttempt) runOnce(ctx context.Context, run badrecord.Run) (outcome badrecord.Outcome, _ error) {
	pass, err := a.passOf(ctx, run)
	if err != nil {
		return outcome, err
	}
	var timeout time.Duration // Unless items are skipped the JobTracker judges a hang, as in any attempt.
	if a.skipsItems() {
		timeout = a.Timeout
	}
	began := time.Now()
	passed := a.reporter.watch(ctx, timeout, func(ctx context.Context) *pb.PassOutcome { return a.runPass(ctx, pass) })
	took := time.Since(began)
	a.runs, a.quickestRun = a.runs+1, min(cmp.Or(a.quickestRun, took), took)
	if run.Output == badrecord.Keep {
		a.kept = passed.Result
	}
	switch rejected := int(a.gauge.rejected); {
	case ctx.Err() != nil:
		return outcome, ctx.Err()
	case rejected > len(passed.Rejected): // A crash has taken them with it, so stop at the last.
		run.Tolerance = rejected - 1
		return a.runOnce(ctx, run)
	case passed.Kind != 0:
		outcome.Failure = failureOf(passed)
	case passed.Tainted && run.Output == badrecord.Keep: // Any other failure may be a rejected item's doing.
	case passed.Result.State != pb.State_SUCCEEDED:
		return outcome, resultError{passed.Result}
	}
	for _, rejected := range passed.Rejected {
		outcome.Rejected = append(outcome.Rejected, failureOf(rejected))
	}
	outcome.Tainted = passed.Tainted
	return outcome, nil
}

func failureOf(passed *pb.PassOutcome) badrecord.Failure {
	return badrecord.Failure{Err: resultError{passed.Result}, Kind: badrecord.Kind(passed.Kind), Read: passed.Read}
}

var passOutputs = [...]pb.Pass_Output{
	badrecord.Discard: pb.Pass_DISCARD, badrecord.Keep: pb.Pass_KEEP, badrecord.Save: pb.Pass_SAVE,
}

func (a *searchedAttempt) passOf(ctx context.Context, run badrecord.Run) (pass *pb.Pass, err error) {
	pass = a.newPass()
	pass.Output, pass.PaceFrom, pass.Tolerance = passOutputs[run.Output], run.PaceFrom, int64(run.Tolerance)
	for _, kind := range run.KnownKinds {
		pass.KnownKinds = append(pass.KnownKinds, uint32(kind))
	}
	if run.Output == badrecord.Keep {
		pass.Omit = run.Items.Gaps()
		return pass, a.removeOutput(ctx)
	}
	if pass.Input, err = a.copy.input(run.Items); err == nil && run.PlaceOf != nil && a.isMap() {
		var at copiedRecord
		at, err = a.copy.record(*run.PlaceOf)
		pass.Input.Place = at.append(nil)
	}
	return pass, err
}

// removeOutput removes what the last kept pass wrote, or had begun to.
func (a *searchedAttempt) removeOutput(ctx context.Context) error {
	if a.kept == nil {
		return nil
	}
	if a.isMap() && a.launch.Job.Reduces > 0 {
		if err := os.RemoveAll(string(a.assignment.OutputFile)); err != nil {
			return err
		}
	}
	return a.committer.Discard(ctx, a.launch.Attempt, a.kept.Files)
}
