package badrecord

import (
	"math"
	"slices"
)

// When each item is a file with a start of its own, a failure needs no search, and is in its
// real place with nothing before or after it. The file is tried again between those that
// follow, which are its controls. A good file runs twice only where none follows.

const (
	// leastControls is how many files must pass after a suspect's first failure, and
	// leastPasses how many in all.
	leastControls, leastPasses = 2, 4
	// oddsForASteadyProgram are enough where no good file follows, unless a failure by chance
	// has been seen. More would take many controls.
	oddsForASteadyProgram = 1e4
	// mostSuspects ends the wait for a file that passes, in case none will.
	mostSuspects = 8
)

type suspectFile struct {
	Finding
	failures, controls int
}

// SaveFiles has the output of each good file saved, and finds the bad ones. Skip then
// has only to join that output.
func (s *Search) SaveFiles() error {
	var suspects []*suspectFile
	files := s.appendKept(nil, 0, s.count(math.MaxInt64))
	for i := int64(0); i < files.Len() && len(s.found) <= s.Budget && s.err == nil; i++ {
		file := files.At(i)
		switch failure := s.save(file, 0); {
		case failure.Err == nil:
			suspects = s.retry(suspects, true)
		case s.KnownBad != nil && s.KnownBad(file):
			s.skipAgain(Finding{Item: file, Failure: failure})
		default:
			suspects = append(suspects, &suspectFile{Finding: Finding{Item: file, Failure: failure}, failures: 1})
		}
		if len(suspects) < mostSuspects && i < files.Len()-1 {
			continue
		}
		for len(suspects) > 0 && s.err == nil {
			lacksControl := slices.ContainsFunc(suspects, s.lacksControl)
			if s.doubt.Failure = suspects[0].Err; lacksControl {
				if _, ok := s.findControl(nil, suspects[0].Item); !ok {
					s.note(NoControl, suspects[0].Item)
					return s.unexplained()
				}
				s.runsPassed++
			}
			suspects = s.retry(suspects, lacksControl)
		}
	}
	return s.err
}

// skipAgain takes a file that is known to be bad, and has failed once more. To leave it out loses
// nothing that the output had, so it needs no controls, and only the tries that the user asks for.
func (s *Search) skipAgain(bad Finding) {
	for failures := 1; failures < s.Tries && bad.Err != nil; failures++ {
		bad.Failure = s.save(bad.Item, failures)
	}
	if bad.Err != nil {
		s.skip(bad)
	}
}

// save runs a file that has failed so many times.
func (s *Search) save(file int64, failures int) Failure {
	run := Run{Items: Items{}.with(file), Output: Save}
	if failures > 0 {
		run.Delay = s.delayOf(failures - 1)
	}
	failure := s.run(run).Failure
	if failure.Err == nil {
		s.knownGood, s.runsPassed, s.chanceFailures = &file, s.runsPassed+1, s.chanceFailures+failures
	}
	return failure
}

// lacksControl reports whether a good file must pass before a suspect's next try. The controls
// come late, so that an outage cannot begin after them.
func (s *Search) lacksControl(f *suspectFile) bool {
	isLate := s.failuresNeeded(f.Kind)-f.failures <= leastControls
	weighsOdds := s.Tries == 0 && f.Kind != Hang
	return isLate && (f.controls < leastControls || weighsOdds && (s.runsPassed < leastPasses || s.chanceFailures > 0))
}

// retry runs each suspect once more, and returns those that are not yet settled.
func (s *Search) retry(suspects []*suspectFile, afterControl bool) []*suspectFile {
	return slices.DeleteFunc(suspects, func(f *suspectFile) bool {
		if afterControl {
			f.controls++
		}
		if s.Tries == 0 || f.failures < s.Tries {
			s.progress(f.Item, s.failuresNeeded(f.Kind)-f.failures)
			again := s.save(f.Item, f.failures)
			if again.Err == nil {
				return true
			}
			if f.failures++; again.Kind != f.Kind {
				f.Kind = varied
			}
		}
		odds := oddsNeeded * float64(1+s.chanceFailures) // Each was one more occasion for a mistake.
		if !afterControl && s.chanceFailures == 0 {
			odds = oddsForASteadyProgram
		}
		isBad := f.controls >= leastControls && s.beyondChance(f.Kind, f.failures, s.runsPassed, odds)
		if isBad {
			s.skip(f.Finding)
			s.learn(f.Kind)
		}
		return isBad
	})
}
