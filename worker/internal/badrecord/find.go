package badrecord

// find returns the bad item of a run that began at from, and has failed. If there is
// none, s.doubt says why.
//
// Most programs ask for more input only when they have dealt with what they have. Fed
// one item at a time, they die with the bad one as the last that they read.
func (s *Search) find(run Run, from int64, failure Failure) (Finding, bool) {
	s.doubt = UnexplainedError{Failure: failure.Err, Reason: NotRepeated}
	for original := failure; ; {
		switch {
		case failure.Err == nil:
			return s.giveUp(Unsteady, 0)
		case failure.Read == 0:
			return s.giveUp(NoInputNeeded, 0)
		}
		last := run.Items.At(failure.Read - 1)
		end := s.count(last + 2)
		s.progress(last, s.failuresNeeded(failure.Kind))
		from = min(last, max(from, s.start(last)))
		if !s.showsPlace(run, failure) {
			fed := s.appendKept(s.head(from), from, end)
			run = Run{Items: fed, PaceFrom: new(max(0, fed.Len()-PacedItems))}
			failure = s.run(run).Failure
			continue
		}
		s.itemsPassed += failure.Read - 1
		suspect := Finding{Item: last, Failure: failure}
		// If it has read all of a run that was cut short, the cut may be the cause.
		mayBeTheCut := failure.Read == run.Items.Len() && end > last+1
		if !mayBeTheCut && s.confirmByPacing(suspect) && !s.hasWornOut(suspect) {
			return suspect, s.err == nil
		}
		suspect, ok := s.findByHalving(s.appendKept(s.head(from), from, last+1), original)
		return suspect, ok && !s.hasWornOut(suspect) && s.err == nil
	}
}

// showsPlace reports whether the program had read no further than it chose to.
func (s *Search) showsPlace(run Run, failure Failure) bool {
	from := run.PaceFrom
	return s.OneAtATime || from != nil && *from < failure.Read && failure.Read <= *from+PacedItems
}

// findByHalving is find for a program that reads ahead. It looks for the shortest start
// of some items on which the program fails as it did on them all. A failure of another
// kind may only come from the cut, as in a record of several lines.
func (s *Search) findByHalving(fed Items, failure Failure) (Finding, bool) {
	again := s.run(Run{Items: fed})
	if again.Err == nil || again.Kind != failure.Kind && s.run(Run{Items: fed}).Kind == again.Kind {
		return s.giveUp(Unsteady, 0)
	}
	if again.Kind != failure.Kind {
		failure.Kind = varied
	}
	passes, fails := int64(0), fed.Len()
	for step := int64(1); fails-passes > 1; step = min(4*step, fails) {
		middle := max(fails-step, (passes+fails)/2) // It has most likely died near the end.
		if shorter := s.run(Run{Items: fed.first(middle)}); failure.isLike(shorter.Failure) {
			fails, failure.Err = middle, shorter.Err
		} else {
			passes = middle
		}
	}
	return s.confirmByTurns(Finding{Item: fed.At(fails - 1), Failure: failure})
}

// findControl returns an item that passes in a suspect's place, after some others.
func (s *Search) findControl(before Items, suspect int64) (control int64, ok bool) {
	const mostHangs = 3 // Each takes the whole timeout.
	tried, hangs := map[int64]bool{suspect: true, -1: true}, 0
	passes := func(item int64) bool {
		if tried[item] || s.appendKept(nil, item, item+1) == nil || hangs == mostHangs {
			return false
		}
		control, tried[item] = item, true
		failure := s.run(Run{Items: before.with(item), PlaceOf: &suspect}).Failure
		if failure.Kind == Hang {
			hangs++
		} else if failure.Err != nil {
			s.note(NoControl, suspect)
		}
		return failure.Err == nil
	}
	if known := s.knownGood; known != nil && passes(*known) {
		return control, true
	} else if known != nil && before == nil {
		s.chanceFailures++
	}
	const farthest = 8192
	for _, distance := range []int64{1, -1, 2, 3, 16, 128, 1024, farthest} {
		ok = ok || passes(s.count(suspect+distance+1)-1)
	}
	if !ok && s.count(suspect+farthest) < suspect+farthest && s.err == nil {
		var foreign Items
		foreign, s.err = s.program.Foreign(s.ctx)
		for i := int64(0); i < foreign.Len() && !ok; i++ {
			ok = passes(foreign.At(i))
		}
	}
	if ok {
		s.knownGood = &control
	}
	return control, ok
}
