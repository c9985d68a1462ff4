package badrecord

import (
	"context"
	"slices"
)

const (
	// foreignControls is how many items of other tasks are tried.
	foreignControls = 4
	// mostHungControls ends the look for a control in a program that always hangs.
	mostHungControls = 3
	// steadyRuns is how often a run must end the same way before the user is told
	// that it always does.
	steadyRuns = 8
)

// controlDistances are how far from the suspect controls are looked for.
var controlDistances = []int64{1, 2, 3, 16, 128, 1024, 8192}

// A control is an item that passes, and so shows that the program works.
type control struct {
	item   int64
	head   int64 // after which it last passed
	passes int   // of any control in this task, since one last failed
}

// showProgramWorks finds a control for a suspect, and tops its passes up.
func (s *search) showProgramWorks(ctx context.Context, suspect int64, passes int) (Reason, error) {
	run, err := s.runOf(suspect, suspect)
	if err != nil {
		return 0, err
	}
	if s.control.item == None || s.control.item == suspect || s.control.head != run.Head {
		found, err := s.findControl(ctx, suspect)
		if err != nil || found == None {
			return NoControl, err
		}
		s.control.item, s.control.head = found, run.Head
	}
	for s.control.passes < passes {
		if passed, err := s.runControl(ctx, suspect, s.control.item); err != nil || !passed {
			return Unsteady, err
		}
	}
	return convicted, nil
}

// runControl runs the task's control in a suspect's place. One that fails is a
// control no more, and takes all that was known of the program with it.
func (s *search) runControl(ctx context.Context, suspect, item int64) (passed bool, _ error) {
	outcome, err := s.runInPlaceOf(ctx, suspect, item)
	if err != nil || outcome.Failure != nil {
		s.control = control{item: None}
		return false, err
	}
	s.control.passes++
	return true, nil
}

// runInPlaceOf runs an item as if it stood in the suspect's file and at its offset.
func (s *search) runInPlaceOf(ctx context.Context, suspect, item int64) (Outcome, error) {
	run, err := s.runOf(suspect, suspect)
	if err != nil {
		return Outcome{}, err
	}
	run.Control = item
	return s.program.Run(ctx, run)
}

// findControl returns an item that passes in the suspect's place, or None.
func (s *search) findControl(ctx context.Context, suspect int64) (int64, error) {
	tried, hung := []int64{suspect, None}, 0
	sources := []func(context.Context, int64) ([]int64, error){s.earlierItems, s.laterItems, s.foreignItems}
	for _, candidates := range sources {
		items, err := candidates(ctx, suspect)
		if err != nil {
			return None, err
		}
		for _, item := range items {
			if slices.Contains(tried, item) || s.isSkipped(item) {
				continue
			}
			tried = append(tried, item)
			outcome, err := s.runInPlaceOf(ctx, suspect, item)
			if outcome.Hung {
				hung++
			}
			switch {
			case err != nil || hung == mostHungControls:
				return None, err
			case outcome.Failure == nil:
				return item, nil
			}
		}
	}
	return None, nil
}

// earlierItems returns the last control, items before the suspect, and the first
// two, which can depend on little.
func (s *search) earlierItems(_ context.Context, suspect int64) ([]int64, error) {
	items := []int64{s.control.item}
	for _, distance := range controlDistances {
		item := suspect - distance
		for s.isSkipped(item) || s.rejected[item] {
			item--
		}
		if item >= 0 {
			items = append(items, item)
		}
	}
	for item := s.nextKept(0); item < suspect && item <= s.nextKept(0)+1; item++ {
		items = append(items, item)
	}
	return items, nil
}

func (s *search) laterItems(ctx context.Context, suspect int64) ([]int64, error) {
	var items []int64
	for _, distance := range controlDistances {
		item := suspect + distance
		for s.isSkipped(item) || s.rejected[item] {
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

func (s *search) foreignItems(ctx context.Context, _ int64) ([]int64, error) {
	count, err := s.program.Foreign(ctx)
	items := make([]int64, min(count, foreignControls))
	for i := range items {
		items[i] = -1 - int64(i)*count/int64(len(items))
	}
	return items, err
}
