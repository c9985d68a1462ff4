package commit

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"testing"

	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/memfs"
)

func TestADeposedJobTrackerChangesNothingMore(t *testing.T) {
	for lead := 0; ; lead++ { // in changes, after which another has taken over
		committer, files, winners := stagedJob(t)
		var asked int
		var atDeposal map[string]string
		fenced := committer.Fenced(func(context.Context) error {
			if asked++; asked <= lead {
				return nil
			}
			if atDeposal == nil {
				atDeposal = filesUnder(files, "/data")
			}
			return errors.New("deposed")
		})
		published := fenced.Publish(t.Context(), winners)
		if atDeposal == nil {
			must(t, published)
			if lead < len(wholeOutput) {
				t.Errorf("the fence was asked %d times, for an output of %d files", lead, len(wholeOutput))
			}
			return
		}
		cleaned := fenced.CleanUp(t.Context())
		if !errors.Is(published, storage.ErrUnavailable) || cleaned == nil {
			t.Errorf("after %d changes: got %v and %v, want both steps held up", lead, published, cleaned)
		}
		if now := filesUnder(files, "/data"); !maps.Equal(now, atDeposal) {
			t.Errorf("after %d changes: the files went from %v to %v", lead, atDeposal, now)
		}
		must(t, committer.Publish(t.Context(), winners)) // as the new leader does
		if got := filesUnder(files, "/data/out"); !maps.Equal(got, wholeOutput) {
			t.Errorf("after %d changes: the output is %v", lead, got)
		}
	}
}

// noHook stands in for nil, which a call that is frozen could not go on with.
func noHook(memfs.Step) error { return nil }

// freeze runs work as a leader that is frozen just before one of its changes, with
// the fence already passed. When it is woken it makes that change, and finds the fence
// closed. If work makes too few changes, wake is nil.
func (o overwriting) freeze(before int, work func(Committer)) (wake func()) {
	deposed := false
	leader := o.Fenced(func(context.Context) error {
		if deposed {
			return errors.New("deposed")
		}
		return nil
	})
	next, stop := iter.Pull(func(pause func(struct{}) bool) {
		o.files.Hook = func(step memfs.Step) error {
			if !step.After {
				if before--; before == -1 {
					deposed = true
					pause(struct{}{})
				}
			}
			return nil
		}
		work(leader)
	})
	_, frozen := next()
	o.files.Hook = noHook
	if !frozen {
		return nil
	}
	return stop
}

// A job may fail for a late change, but must not succeed with anything but its own output.
func TestOneLateChangeOfADeposedJobTrackerSpoilsNoOutput(t *testing.T) {
	for _, canExchange := range []bool{true, false} {
		for frozenAt, frozen := 0, true; frozen; frozenAt++ {
			frozen = checkLateChange(t, canExchange, frozenAt)
		}
	}
}

// checkLateChange wakes the old leader at each of the new one's steps. It returns
// false if the old one had finished before it could be frozen.
func checkLateChange(t *testing.T, canExchange bool, frozenAt int) bool {
	for wakeAt, steps := 1, 0; steps >= wakeAt-1; wakeAt++ {
		o := stageOverwrite(t, canExchange)
		wake := o.freeze(frozenAt, func(old Committer) { _ = old.Publish(t.Context(), o.winners) })
		if wake == nil {
			return false
		}
		steps = 0
		o.files.Hook = func(memfs.Step) error {
			if steps++; steps == wakeAt {
				wake()
			}
			return nil
		}
		published := o.Publish(t.Context(), o.winners)
		must(t, o.CleanUp(t.Context()))
		o.files.Hook = noHook
		wake()
		want, when := newOutput, fmt.Sprintf("exchange %v, frozen at %d and woken at %d", canExchange, frozenAt, wakeAt)
		if published != nil {
			want = oldOutput
		}
		if !o.has("/data/out", want) {
			t.Errorf("%s: Publish returned %v, and left %q", when, published, filesUnder(o.files, "/data/out"))
		}
	}
	return true
}

func TestALatePrepareLeavesTheJobAlone(t *testing.T) {
	for frozenAt := 0; ; frozenAt++ {
		o := stageOverwrite(t, true)
		must(t, o.files.RemoveAll(t.Context(), "/data/.mrmini-job_1_0001/result"))
		wake := o.freeze(frozenAt, func(old Committer) { _ = old.Prepare(t.Context()) })
		if wake == nil {
			return
		}
		must(t, o.Prepare(t.Context()))
		wake()
		if err := o.Publish(t.Context(), o.winners); err != nil || !o.has("/data/out", newOutput) {
			t.Errorf("frozen at %d: got %v and %q", frozenAt, err, filesUnder(o.files, "/data/out"))
		}
	}
}
