package badrecord

import (
	"context"
	"slices"
)

func (r Run) isEmpty() bool { return r.To-r.From == int64(len(r.Omit)) }

// runOf returns a run of a range of items without those that are skipped, after
// the item that may be their header.
func (s *search) runOf(from, to int64) (Run, error) {
	first, _ := slices.BinarySearch(s.skipped, from)
	end, _ := slices.BinarySearch(s.skipped, to)
	needs, err := s.program.Context(from)
	head := s.nextKept(needs.Head)
	if head >= from {
		head = None
	}
	return Run{
		Head: head, From: from, To: to, Omit: slices.Clone(s.skipped[first:end]),
		Control: None, Suspect: from, PaceFrom: None, Fresh: s.careful,
	}, err
}

// inPlace returns a run that reaches an item in its real place, and ends before to.
func (s *search) inPlace(item, to int64) (Run, error) {
	needs, err := s.program.Context(item)
	if err != nil {
		return Run{}, err
	}
	run, err := s.runOf(needs.Origin, to)
	run.Suspect, run.Fresh = item, true
	return run, err
}

// runInPlace passes if there is nothing to run.
func (s *search) runInPlace(ctx context.Context, item, to int64) (Outcome, error) {
	run, err := s.inPlace(item, to)
	if err != nil || run.isEmpty() {
		return Outcome{}, err
	}
	return s.program.Run(ctx, run)
}

// runRange passes if there is nothing to run.
func (s *search) runRange(ctx context.Context, from, to, paceFrom int64) (Outcome, error) {
	run, err := s.runOf(from, to)
	if err != nil || run.isEmpty() {
		return Outcome{}, err
	}
	run.PaceFrom = paceFrom
	return s.program.Run(ctx, run)
}

// nextKept returns the first item from an item on that is not skipped.
func (s *search) nextKept(item int64) int64 {
	for s.isSkipped(item) {
		item++
	}
	return item
}

// lastKept returns the last item before end that is not skipped.
func (s *search) lastKept(end int64) int64 {
	item := end - 1
	for s.isSkipped(item) {
		item--
	}
	return item
}
