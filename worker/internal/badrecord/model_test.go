package badrecord

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// A kind is what a modelled record means to the modelled program.
type kind int

const (
	good       kind = iota
	bad             // It always fails.
	hangs           // It always hangs.
	header          // The program takes any first line for one, and fails on a later one.
	define          // It makes later uses pass.
	use             // It fails unless a define came before.
	opens           // It begins a record of several lines, in which the input must not end.
	continues       // It fails outside such a record.
	closes          // The same, and it ends the record.
	stallsOnce      // It outlasts the timeout, the first time only.
	slow            // It takes most of the timeout.
	flaky           // It fails at random, as a record that calls a service does.
)

// flakiness is where a modelled program fails at random.
type flakiness int

const (
	never flakiness = iota
	atStart
	atEnd
	atAnyRecord
	atFlakyRecords
)

const timeout = 10 * time.Minute

// A model is a user's program and its input, on a clock of its own. It knows
// nothing of the search.
type model struct {
	items      []kind
	fileStarts []int64 // ascending, from 0
	hasHeader  bool
	inProcess  bool
	rejects    bool  // It is inProcess, and undoes the records on which it fails.
	stateless  bool  // as the user has said, truthfully
	readAhead  int64 // items that it reads before it works on the first of them
	silent     bool  // All its failures look the same.

	flakiness              flakiness
	flakyOneIn             int
	outageStart, outageEnd int // in starts
	startCost, recordCost  time.Duration

	// Planted faults make the model treat a run as a faulty runner would.
	fault func(*Run) (outcome *Outcome)
	// trialTimeout, if set, is a planted short deadline for runs that are not kept.
	trialTimeout time.Duration

	random  *rand.Rand
	clock   time.Time
	stalled map[int64]bool
	counted int64
	starts  int
	fed     int
	output  []int64 // of the last kept run
}

func (m *model) now() time.Time { return m.clock }

func (m *model) OneAtATime() bool { return m.inProcess }

func (m *model) Count(_ context.Context, most int64) (int64, error) {
	count := min(most, int64(len(m.items)))
	m.counted = max(m.counted, count)
	return count, nil
}

func (m *model) Foreign(context.Context) (int64, error) { return 0, nil }

func (m *model) Found(int, time.Duration) {}

func (m *model) fileStart(item int64) int64 {
	at, found := slices.BinarySearch(m.fileStarts, item)
	if !found {
		at--
	}
	return m.fileStarts[at]
}

func (m *model) Context(item int64) (Context, error) {
	switch {
	case item < 0 || item >= m.counted:
		return Context{}, fmt.Errorf("item %d has not been counted", item)
	case m.stateless:
		return Context{Origin: item, Head: None}, nil
	}
	return Context{Origin: m.fileStart(item), Head: m.fileStart(item)}, nil
}

// A line is an item as a run feeds it.
type line struct{ item, number, file int64 }

func (m *model) linesOf(run Run) []line {
	var lines []line
	if run.Head != None {
		lines = append(lines, line{run.Head, run.From - 1, m.fileStart(run.Head)})
	}
	for item := run.From; item < run.To; item++ {
		if _, omitted := slices.BinarySearch(run.Omit, item); !omitted {
			lines = append(lines, line{item, item, m.fileStart(item)})
		}
	}
	if run.Control != None {
		lines = append(lines, line{run.Control, run.To, m.fileStart(run.Suspect)})
	}
	return lines
}

func (m *model) Run(_ context.Context, run Run) (Outcome, error) {
	if m.starts > 200_000 {
		return Outcome{}, errors.New("the search does not end")
	}
	if !run.Keep && max(run.To-1, run.Control, run.Suspect) >= m.counted {
		return Outcome{}, fmt.Errorf("%+v has items that have not been counted", run)
	}
	if run.Keep {
		run = Run{Keep: true, Omit: run.Omit, Tolerance: run.Tolerance, To: int64(len(m.items)), Head: None, Control: None, PaceFrom: None}
		m.output = nil
	}
	if m.fault != nil {
		if outcome := m.fault(&run); outcome != nil {
			return *outcome, nil
		}
	}
	outcome := Outcome{Reached: run.From}
	for lines := m.linesOf(run); ; {
		inFile := 0
		for inFile < len(lines) && lines[inFile].file == lines[0].file {
			inFile++
		}
		m.start(run, lines[:inFile], &outcome)
		if lines = lines[inFile:]; len(lines) == 0 || outcome.Failure != nil {
			return outcome, nil
		}
	}
}

func (m *model) flakes(where flakiness) bool {
	return m.flakiness == where && m.random.IntN(m.flakyOneIn) == 0
}

// start models one start of the program.
func (m *model) start(run Run, lines []line, outcome *Outcome) {
	m.starts++
	m.clock = m.clock.Add(m.startCost)
	fail := func(at int, cause string) {
		if m.silent && !outcome.Hung {
			cause = "exit 1"
		}
		outcome.Failure = errors.New(cause)
		if len(lines) > 0 {
			outcome.Reached = lines[m.lastRead(run, lines, at)].number + 1
		}
	}
	if m.flakes(atStart) || m.outageStart <= m.starts && m.starts < m.outageEnd {
		fail(0, "no connection")
		return
	}
	var state programState
	for at, line := range lines {
		if m.hasHeader && at == 0 {
			continue
		}
		m.fed++
		cause := m.work(run, line.item, &state)
		outcome.Hung = cause == "timed out"
		if cause != "" && !outcome.Hung && m.rejects && len(outcome.Rejected) < run.Tolerance {
			outcome.Rejected = append(outcome.Rejected, Finding{line.item, errors.New(cause)})
			if len(outcome.Rejected) < run.Tolerance {
				continue
			}
		}
		if cause != "" {
			fail(at, cause)
			return
		}
		if run.Keep {
			m.output = append(m.output, line.item)
		}
	}
	if state.open {
		fail(len(lines)-1, "unexpected end of input")
	} else if m.flakes(atEnd) {
		fail(len(lines)-1, "no connection")
	}
}

// lastRead returns the last line that the program has read when it works on one.
func (m *model) lastRead(run Run, lines []line, at int) int {
	const buffer = 90 // what one read of a full pipe gives
	isPaced := func(at int) bool { return run.PaceFrom != None && lines[at].number >= run.PaceFrom }
	chunk := max(1, m.readAhead)
	last := int(min(int64(len(lines)), (int64(at)/chunk+1)*chunk) - 1)
	for !m.inProcess && last+1 < len(lines) && (last+1)%buffer != 0 && !isPaced(last+1) {
		last++
	}
	return last
}

type programState struct{ defined, open bool }

// work returns why the program fails on an item, or "".
func (m *model) work(run Run, item int64, state *programState) string {
	took, patience := m.recordCost, timeout
	if !run.Keep && m.trialTimeout > 0 {
		patience = m.trialTimeout
	}
	cause := ""
	switch kind := m.items[item]; {
	case m.flakes(atAnyRecord), kind == flaky && m.flakes(atFlakyRecords):
		cause = "no connection"
	case kind == bad, kind == header, (kind == continues || kind == closes) && !state.open:
		cause = "cannot parse"
	case kind == use && !state.defined:
		cause = "not defined"
	case kind == hangs, kind == stallsOnce && !m.stalled[item]:
		m.stalled[item], took = true, math.MaxInt64
	case kind == slow, kind == stallsOnce:
		took = timeout / 2
	case kind == define:
		state.defined = true
	case kind == opens, kind == closes:
		state.open = kind == opens
	}
	m.clock = m.clock.Add(min(took, patience))
	if took > patience {
		return "timed out"
	}
	return cause
}
