package badrecord

import (
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/base/sleep"
)

// How many failures at an item make it bad. One that fails one time in five does so
// eight more times about once in 400,000. With a kind of failure that has been an
// item's fault before, as many are enough as would fail the job.
const (
	failuresOfANewKind   = 9
	failuresOfAKnownKind = 4
	failuresOfAHang      = 3
)

// oddsNeeded is against chance putting all the failures on one item. It takes more
// failures where little has passed.
const oddsNeeded = 1e6

func (s *Search) failuresNeeded(kind Kind) int {
	extra := min(s.chanceFailures, 3) // for a program that is known to be flaky
	switch {
	case s.Tries > 0:
		return s.Tries
	case kind == Hang:
		return failuresOfAHang + extra
	case s.chanceFailures == 0 && slices.Contains(s.knownKinds, kind):
		return failuresOfAKnownKind
	}
	return failuresOfANewKind + extra
}

// beyondChance reports whether an item has failed often enough, beside some passes. Hangs
// are too slow to repeat until the odds are met, and a user who gives Tries has set the count.
func (s *Search) beyondChance(kind Kind, failures int, passes int64, needed float64) bool {
	odds := 1.0
	for earlier := s.chanceFailures + 1; earlier < s.chanceFailures+failures; earlier++ {
		odds *= float64(passes+int64(earlier)) / float64(earlier) // Laplace's rule of succession
	}
	return failures >= s.failuresNeeded(kind) && (odds >= needed || s.Tries > 0 || kind == Hang)
}

// repeats takes a suspect that has failed once, and reports whether it fails again until
// that is beyond chance. failsAgain gets the number of the repeat, from 0, and adds to passes.
func (s *Search) repeats(suspect Finding, passes *int64, failsAgain func(n int) bool) bool {
	for n := 0; n == 0 || !s.beyondChance(suspect.Kind, 1+n, *passes, oddsNeeded); n++ {
		s.progress(suspect.Item, s.failuresNeeded(suspect.Kind)-1-n)
		if !failsAgain(n) || s.err != nil {
			return false
		}
	}
	s.learn(suspect.Kind)
	return true
}

func (s *Search) learn(kind Kind) {
	if !kind.isSilent() && !slices.Contains(s.knownKinds, kind) {
		s.knownKinds = append(s.knownKinds, kind)
	}
}

// delayOf returns the pause before a repeat.
func (s *Search) delayOf(n int) time.Duration { return sleep.Doubled(s.RetryDelay, time.Hour, n+1) }
