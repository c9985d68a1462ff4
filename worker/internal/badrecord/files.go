package badrecord

import (
	"math"
	"slices"
)

// When each item is a file with a start of its own, a failure needs no search. The file is
// tried again between those that follow, which are its controls.

const (
	// leastControls is how many files must pass after a suspect's first failure.
	leastControls = 2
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
		if failure := s.run(Run{Items: Items{}.add(file), Output: Save}).Failure; failure.Err != nil {
			suspects = append(suspects, &suspectFile{Finding: Finding{Item: file, Failure: failure}, failures: 1})
		} else {
			s.knownGood = []int64{file}
			suspects = s.retry(suspects, true)
		}
		if len(suspects) >= mostSuspects || i == files.Len()-1 {
			if !s.settle(suspects) {
				return s.unexplained()
			}
			suspects = nil
		}
	}
	return s.err
}

// settle retries some suspects with no new files between. Where they lack controls, a
// good file runs again before each of their last tries.
func (s *Search) settle(suspects []*suspectFile) bool {
	for len(suspects) > 0 && s.err == nil {
		needsControl := slices.ContainsFunc(suspects, func(f *suspectFile) bool {
			return f.controls < leastControls && s.failuresNeeded(f.Kind)-f.failures <= leastControls-f.controls
		})
		if first := suspects[0]; needsControl {
			s.doubt = UnexplainedError{Failure: first.Err}
			if _, ok := s.findControl(nil, first.Item); !ok {
				s.giveUp(NoControl, first.Item)
				return false
			}
		}
		suspects = s.retry(suspects, needsControl)
	}
	return true
}

// retry runs each suspect once more, and returns those that are not yet settled.
func (s *Search) retry(suspects []*suspectFile, afterControl bool) []*suspectFile {
	return slices.DeleteFunc(suspects, func(f *suspectFile) bool {
		if afterControl {
			f.controls++
		}
		if left := s.failuresNeeded(f.Kind) - f.failures; left > 0 || s.Tries == 0 {
			s.progress(f.Item, left)
			again := s.run(Run{Items: Items{}.add(f.Item), Output: Save, Delay: s.delayOf(f.failures - 1)})
			if again.Err == nil {
				s.byChance = max(s.byChance, f.failures)
				return true
			}
			if f.failures++; again.Kind != f.Kind {
				f.Kind = varied
			}
		}
		isBad := f.failures >= s.failuresNeeded(f.Kind) && f.controls >= leastControls
		if isBad {
			s.skip(f.Finding)
			s.learn(f.Kind)
		}
		return isBad
	})
}
