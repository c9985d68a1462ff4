package badrecord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
)

// A meaning is what a modelled record is to the modelled program.
type meaning int

const (
	good       meaning = iota
	bad                // It always fails.
	badToo             // The same, with another message.
	spoils             // It always fails, and later frail records then do.
	frail              // It is good.
	hangs              // It always hangs.
	header             // The program takes any first line for one, and fails on a later one.
	define             // It makes later uses pass.
	use                // It fails unless a define came before.
	opens              // It begins a record of several lines, in which the input must not end.
	continues          // It fails outside such a record.
	closes             // The same, and it ends the record.
	stallsOnce         // It outlasts the timeout, the first time only.
	calls              // It calls a service, which may fail at random.
	needsTool          // It fails on a host that lacks the tool.
)

func (m meaning) isBad() bool { return m == bad || m == badToo || m == spoils || m == hangs }

// A habit is how a modelled program fails through no record's fault.
type habit int

const (
	steady habit = iota
	failsAtStart
	failsAtEnd
	failsAtAnyRecord
	failsAtCalls
	failsInBatches // after each hundred records, and after the last
	outageAtStart
	outageAtWork // A header needs no service.
	wearsOut
	failsOnEverything
	habits
)

// A model is a user's program and its input. It knows nothing of the search.
type model struct {
	items      []meaning
	fileStarts []int64 // ascending, from 0
	options    Options
	wholeFiles bool // each item is a file
	hasHeader  bool
	readAhead  int64 // items that it reads before it works on the first of them
	lookAhead  int64 // further items that it reads before it works on one
	silent     bool  // It fails with no message.
	chatty     bool  // No two of its messages are alike.
	vague      bool  // It says the same of an input that ends too soon as of a bad record.
	lacksTool  bool
	longEvery  int64 // Every so many items, one fills the buffer of a program that reads ahead.
	spoiltSays string

	habit                  habit
	oneIn, lasts           int
	outageStart, outageEnd int // in starts

	// fault plants a bug between the search and the program.
	fault func(*Run)

	random   *rand.Rand
	stalled  map[int64]bool
	counted  int64
	starts   int
	fed      int
	timeouts int
	ran      map[int64]int  // how often each item was worked on
	saved    map[int64]bool // files
	output   []int64        // of the last kept run
	spoilt   bool           // that run met a record that changed its state and then failed
}

func (m *model) Count(_ context.Context, most int64) (int64, error) {
	count := min(most, int64(len(m.items)))
	m.counted = max(m.counted, count)
	return count, nil
}

func (m *model) Foreign(context.Context) (Items, error) { return nil, nil }

func (m *model) Progress(int, int64, int) {}

func (m *model) Start(item int64) (int64, error) {
	if item < 0 || item >= m.counted {
		return 0, fmt.Errorf("item %d has not been counted", item)
	}
	return m.startOf(item), nil
}

func (m *model) startOf(item int64) int64 {
	if m.wholeFiles {
		return item
	}
	at, found := slices.BinarySearch(m.fileStarts, item)
	if !found {
		at--
	}
	return m.fileStarts[at]
}

func (m *model) Run(_ context.Context, run Run) (Outcome, error) {
	if m.starts > 200_000 {
		return Outcome{}, errors.New("the search does not end")
	}
	if m.fault != nil {
		m.fault(&run)
	}
	var items []int64
	for _, r := range run.Items {
		if run.Output != Keep && (r.From < 0 || r.To > m.counted) {
			return Outcome{}, fmt.Errorf("%+v has items that have not been counted", run)
		}
		for item := r.From; item < min(r.To, int64(len(m.items))); item++ {
			items = append(items, item)
		}
	}
	if run.Output == Keep {
		m.output, m.spoilt = nil, false
	}
	outcome := Outcome{Tainted: !m.options.Stateless}
	for from := 0; outcome.Err == nil && (from < len(items) || from == 0 && run.PlaceOf != nil); {
		to := from
		for to < len(items) && (run.PlaceOf != nil || m.startOf(items[to]) == m.startOf(items[from])) {
			to++
		}
		if run.Output == Keep && m.saved[items[from]] {
			m.output = append(m.output, items[from])
		} else {
			m.start(run, items[from:to], int64(from), &outcome)
		}
		from = max(1, to)
	}
	if run.Output == Save && outcome.Err == nil {
		m.saved[items[0]] = true
	}
	return outcome, nil
}

func (m *model) chance(h habit) bool { return m.habit == h && m.random.IntN(m.oneIn) == 0 }

func (m *model) outage(h habit) bool {
	return m.habit == h && m.outageStart <= m.starts && m.starts < m.outageEnd
}

type programState struct{ defined, open, spoilt bool }

const timedOut = "timed out"

// start models one start of the program, on the items from a position of a run.
func (m *model) start(run Run, items []int64, first int64, outcome *Outcome) {
	m.starts++
	failure := func(at int, cause string) Failure {
		f := Failure{Err: errors.New(cause), Kind: KindOf("exit 1", cause), Read: first}
		switch {
		case cause == timedOut:
			m.timeouts, f.Kind = m.timeouts+1, Hang
		case m.silent:
			f.Kind = KindOf("exit 1", "")
		case m.chatty:
			f.Kind = Kind(m.random.Uint32()<<2 | 2)
		}
		if len(items) > 0 {
			f.Read = m.read(run, first, items, int64(at))
		}
		return f
	}
	if m.chance(failsAtStart) || m.outage(outageAtStart) {
		outcome.Failure = failure(0, "no connection")
		return
	}
	var state programState
	for at, item := range items {
		if m.hasHeader && at == 0 {
			continue
		}
		m.fed++
		m.ran[item]++
		cause := m.work(item, at, &state)
		if cause == "" {
			if run.Output == Keep {
				m.output = append(m.output, item)
			}
			continue
		}
		f, rejected := failure(at, cause), outcome.Rejected
		isExpected := m.options.Stateless || len(rejected) == 0 || f.Kind == rejected[0].Kind || slices.Contains(run.KnownKinds, f.Kind)
		if len(rejected) == run.Tolerance || cause == timedOut || !isExpected {
			outcome.Failure = f
			return
		}
		outcome.Rejected, m.spoilt = append(rejected, f), m.spoilt || run.Output == Keep && !m.options.Stateless
	}
	if state.open {
		outcome.Failure = failure(len(items)-1, map[bool]string{true: "cannot parse", false: "unexpected end of input"}[m.vague])
	} else if m.chance(failsAtEnd) || m.chance(failsInBatches) {
		outcome.Failure = failure(len(items)-1, "no connection")
	}
}

// read returns how many items of a run the program has read when it works on one of a start's.
func (m *model) read(run Run, first int64, items []int64, at int64) int64 {
	const buffer = 90 // what one read of a full pipe gives
	isPaced := func(position int64) bool {
		return run.PaceFrom != nil && *run.PaceFrom <= position && position <= *run.PaceFrom+PacedItems
	}
	chunk, count := max(1, m.readAhead), int64(len(items))
	read := min(count, (at/chunk+1)*chunk+m.lookAhead)
	if long := slices.IndexFunc(items[at:read], func(item int64) bool { return m.longEvery > 0 && item > 0 && item%m.longEvery == 0 }); long >= 0 {
		read = at + int64(long) + 1
	}
	for !m.options.OneAtATime && read < count && read%buffer != 0 && !isPaced(first+read) {
		read++
	}
	return first + read
}

// work returns why the program fails on an item, or "".
func (m *model) work(item int64, at int, state *programState) string {
	switch meaning := m.items[item]; {
	case m.chance(failsAtAnyRecord), meaning == calls && m.chance(failsAtCalls), at%100 == 99 && m.chance(failsInBatches),
		m.outage(outageAtWork), m.habit == failsOnEverything:
		return "no connection"
	case m.habit == wearsOut && at >= m.lasts:
		return "worn out"
	case meaning == bad, meaning == header, (meaning == continues || meaning == closes) && !state.open:
		return "cannot parse"
	case meaning == spoils:
		state.spoilt = true
		return "cannot parse"
	case meaning == badToo:
		return "no such field"
	case meaning == frail && state.spoilt:
		return cmp.Or(m.spoiltSays, "nil map")
	case meaning == use && !state.defined:
		return "not defined"
	case meaning == needsTool && m.lacksTool:
		return "cannot convert"
	case meaning == hangs, meaning == stallsOnce && !m.stalled[item]:
		m.stalled[item] = true
		return timedOut
	case meaning == define:
		state.defined = true
	case meaning == opens, meaning == closes:
		state.open = meaning == opens
	}
	return ""
}
