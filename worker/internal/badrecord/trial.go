package badrecord

import (
	"context"
	"slices"
	"time"
)

// rigor is how much a search does before it believes or gives up.
type rigor struct {
	rounds  int     // of a trial
	ahead   []int64 // how far after the suspect controls are looked for
	foreign int64   // how many controls from other tasks are tried
}

var (
	toSkip    = rigor{rounds: 10, ahead: []int64{1, 2, 3, 16, 128, 1024, 8192}, foreign: 4}
	toExplain = rigor{rounds: 3, ahead: []int64{1, 2, 16}, foreign: 1}
)

const (
	// hangRounds replaces rigor.rounds for a hang, which is slow to show.
	hangRounds = 2
	// mostHungControls ends the look for a control in a program that always hangs.
	mostHungControls = 3
	// confirmGrace is the time that confirming may always take: see confirm.
	confirmGrace = 30 * time.Second
)

// try finds a control for a trial's suspect, and then holds the trial. With a
// conviction it returns how the suspect failed.
func (s *search) try(ctx context.Context, trial Trial, rounds int) (reason Reason, failure, err error) {
	if count, err := s.program.Count(ctx, trial.Suspect+1); err != nil || count <= trial.Suspect {
		return NotRepeated, nil, err
	}
	control, found, err := s.findControl(ctx, trial)
	if err != nil || !found {
		return NoControl, nil, err
	}
	trial.Control, trial.Steps = control, s.schedule(rounds)
	guilty, failed, err := s.program.Try(ctx, trial)
	if err != nil || !guilty {
		return Acquitted, nil, err
	}
	s.control = []int64{control}
	return convicted, failed.Failure, nil
}

// schedule returns the steps of a trial. Their order is irregular, so that a
// program which fails every second or third time cannot keep in step with it,
// and the control comes last, so that one which has just broken for good shows.
func (s *search) schedule(rounds int) []Step {
	steps := make([]Step, 0, 3*rounds+1)
	for range rounds {
		round := [...]Step{SuspectAlone, ControlAlone, SuspectAfterControl}
		s.random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
		steps = append(steps, round[:]...)
	}
	return append(steps, ControlAlone)
}

// findControl returns an item that passes by itself in the suspect's place.
func (s *search) findControl(ctx context.Context, trial Trial) (control int64, found bool, err error) {
	trial.Steps = []Step{ControlAlone}
	var tried []int64
	hung := 0
	for _, candidates := range []func(context.Context, int64) ([]int64, error){s.lastControl, s.behind, s.ahead, s.foreign} {
		items, err := candidates(ctx, trial.Suspect)
		if err != nil {
			return 0, false, err
		}
		for _, trial.Control = range items {
			if trial.Control == trial.Suspect || slices.Contains(tried, trial.Control) {
				continue
			}
			tried = append(tried, trial.Control)
			passed, failed, err := s.program.Try(ctx, trial)
			if failed.Hung {
				hung++
			}
			if err != nil || passed || hung == mostHungControls {
				return trial.Control, passed, err
			}
		}
	}
	return 0, false, nil
}

func (s *search) lastControl(context.Context, int64) ([]int64, error) { return s.control, nil }

// behind returns the nearest item that has passed, and the first, which may be
// the header without which no other passes.
func (s *search) behind(_ context.Context, suspect int64) ([]int64, error) {
	item := suspect - 1
	for item >= 0 && s.isTainted(item) {
		item--
	}
	if item < 0 {
		return nil, nil
	}
	return []int64{item, 0}, nil
}

func (s *search) ahead(ctx context.Context, suspect int64) ([]int64, error) {
	var items []int64
	for _, distance := range s.rigor.ahead {
		item := suspect + distance
		for s.isTainted(item) {
			item++
		}
		count, err := s.program.Count(ctx, item+1)
		if err != nil {
			return nil, err
		}
		items = append(items, count-1)
	}
	return items, nil
}

func (s *search) foreign(ctx context.Context, _ int64) ([]int64, error) {
	count, err := s.program.Foreign(ctx)
	items := make([]int64, min(count, s.rigor.foreign))
	for i := range items {
		items[i] = -1 - int64(i)*count/int64(len(items))
	}
	return items, err
}

func (s *search) isTainted(item int64) bool { return s.suspects[item] || s.isCulprit(item) }

// review tells whether an acquitted item is still where the program fails, as a
// bad row is for a program that takes any first line for its header.
func (s *search) review(ctx context.Context, item int64) (Reason, error) {
	for range toExplain.rounds {
		if with, err := s.probe(ctx, 0, item+1, false); err != nil || with.Failure == nil {
			return Acquitted, err
		}
		if without, err := s.probe(ctx, 0, item, false); err != nil || without.Failure != nil {
			return Acquitted, err
		}
	}
	return InContext, nil
}

// confirm reports whether an item that was convicted away from the items before
// it also fails after them, given the full time.
//
// That costs a run of all those items for each culprit. To keep a search linear
// in the input, guilt is presumed while confirming has taken confirmGrace more
// than everything else together. One refutation ends that for good, and frees
// all that were presumed guilty. A hang is always confirmed: its trial was hasty.
func (s *search) confirm(ctx context.Context, item int64, hung bool) (bool, error) {
	otherTime := time.Since(s.started) - s.confirmTime
	if !hung && !s.refuted && s.confirmTime > otherTime+confirmGrace {
		s.presumed = append(s.presumed, item)
		return true, nil
	}
	began := time.Now()
	outcome, err := s.probe(ctx, 0, item+1, false)
	s.confirmTime += time.Since(began)
	if err != nil || outcome.Failure != nil && outcome.Fed == item+1 {
		return err == nil, err
	}
	for _, freed := range s.presumed {
		delete(s.failures, freed)
	}
	s.culprits = slices.DeleteFunc(s.culprits, func(item int64) bool { return !s.isCulprit(item) })
	s.presumed, s.refuted = nil, true
	return false, nil
}
