package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/badrecord"
)

const (
	sayWhatRecordsAre = "say what the records are with --format csv, --record-lines or --format file"
	waitForTheService = "if it calls a service that is down or limits its rate, give --retry-delay or --max-tasks"
	goesOnAsJQDoes    = "the program goes on after a bad ITEM, and fails only if that is its last, as jq does"
	dropsOthers       = "so it may have dropped others, of which only its stderr tells; to have them all found, " +
		"make it stop at the first, as jq -n 'inputs | FILTER' does"
)

// reasons say what a search has seen, and whether that points at its suspect.
var reasons = map[badrecord.Reason]struct {
	text         string
	showsSuspect bool
}{
	badrecord.Unsteady: {text: "no one ITEM makes the program fail every time: " +
		"it may fail at random, or after some time; " + waitForTheService},
	badrecord.NoInputNeeded: {text: "the program fails even when it gets no ITEM at all; " + waitForTheService},
	badrecord.NoControl: {"every ITEM that was tried here fails: the program may be broken, or expect other input; " +
		waitForTheService, true},
	badrecord.InContext: {"this ITEM is only known to fail after the ones before it", true},
	badrecord.CutShort: {"the program fails if its input ends at this ITEM, and not if that goes on: either its " +
		"records are longer, and you should " + sayWhatRecordsAre + ", or " + goesOnAsJQDoes, true},
	badrecord.NotRepeated: {text: "running the program up to its failure again takes longer than " + config.ExplainLimit.Name},
	badrecord.Unconfirmed: {"this ITEM is the last that the program read, but there was no time to confirm it", true},
	badrecord.PassesAlone: {text: "the program passes the last ITEM that it read, when given that again; " +
		waitForTheService + "; if it reads ahead, --skip-bad-records searches with no time limit"},
}

// explain returns the result of an attempt that has ended in err, with what its search has found.
func (a *searchedAttempt) explain(ctx context.Context, err error, bad []badrecord.Finding) *pb.Result {
	const leastTime = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, max(leastTime, a.ExplainTime))
	defer cancel()
	result := failed(err)
	switch why, unexplained := errors.AsType[*badrecord.UnexplainedError](err); {
	case errors.Is(err, errFileBudget), errors.Is(err, badrecord.ErrBudget):
		// A failure is worth showing without its line.
		if found, _ := a.describe(ctx, bad[:min(len(bad), pb.MostSkipped)]); len(found) > 0 {
			return a.overBudget(found[:min(len(found), pb.MostSkipped)], errors.Is(err, errFileBudget))
		}
	case unexplained:
		reason := reasons[why.Reason]
		if a.skipsItems() {
			reason.text = "nothing was skipped, because " + reason.text
		} else if !why.Reason.IsOutOfTime() {
			reason.text = "skipping is unlikely to help, because " + reason.text
		} else if why.Reason == badrecord.Unconfirmed {
			result.Failure.Kind = pb.Failure_BAD_RECORD
		}
		if addHint(result, a.worded(reason.text)); reason.showsSuspect {
			a.show(ctx, result, badrecord.Finding{Item: why.Suspect}, why.Reason == badrecord.NoControl)
		}
	case !a.skipsItems() && len(bad) > 0:
		result.Failure.Kind = pb.Failure_BAD_RECORD
		a.show(ctx, result, bad[0], false)
	}
	return result
}

func (a *searchedAttempt) worded(text string) string {
	return strings.ReplaceAll(text, "ITEM", a.itemName())
}

// show adds an item to a failure, and names a cut in its file that may be the real cause. If all
// items fail in its place, that may be so for the second too.
func (a *searchedAttempt) show(ctx context.Context, result *pb.Result, bad badrecord.Finding, allFail bool) {
	if found, _ := a.describe(ctx, []badrecord.Finding{bad}); len(found) > len(a.badFiles) {
		result.Failure.Record = found[len(a.badFiles)]
	}
	if bad.OnlyIfLast {
		result.Failure.Kind = pb.Failure_OTHER // Skipping would find no other.
		addHint(result, a.worded(goesOnAsJQDoes+", "+dropsOthers))
	}
	if !a.isMap() || bad.OnlyIfLast {
		return
	}
	at, err := a.copy.record(bad.Item)
	if err != nil {
		return
	}
	file, side := at.file, "just after"
	if end := file.Range.Offset + file.Range.Length; !file.StartsAtCut || bad.Item != at.FirstItem && !allFail {
		side = "just before"
		if file.Dialect != nil || end == file.Range.Total() || at.Offset+int64(len(at.data)+len("\r\n")) < end {
			return
		}
	}
	cure := "add -D " + config.MinSplitSize.Name + "="
	if config.SplitSize.IsSet(a.Settings) {
		cure = "raise --split-size to "
	}
	result.Failure.Kind = pb.Failure_OTHER // To skip it would lose a record that may be good.
	addHint(result, fmt.Sprintf("this record is %s a cut in the file, at offset %d; if the program needs the lines "+
		"on both sides, %s, or to keep the file whole %s%d", side, at.Offset, sayWhatRecordsAre, cure, file.Range.Total()))
}

func addHint(result *pb.Result, hint string) {
	if result.Failure.Hint != "" {
		result.Failure.Hint += "; "
	}
	result.Failure.Hint += hint
}
