package badrecord

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var (
	firstSeed = flag.Uint64("first-seed", 0, "of the modelled tasks")
	seeds     = flag.Uint64("seeds", 5000, "how many tasks to model")
)

const noBudget = 1 << 20

func newModel(items ...meaning) *model {
	return &model{
		items: items, fileStarts: []int64{0}, options: Options{Budget: noBudget},
		random: rand.New(rand.NewPCG(1, 1)), stalled: map[int64]bool{}, ran: map[int64]int{},
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomModel draws a program, and an input that it passes but for the bad records.
func randomModel(seed uint64) *model {
	m, random := newModel(), rand.New(rand.NewPCG(1, seed))
	m.random, m.fileStarts = random, nil
	switch random.IntN(8) {
	case 0, 1:
		m.options.OneAtATime, m.options.CanReject = true, true
	case 2:
		m.options.OneAtATime, m.wholeFiles = true, true
	case 3:
		m.lookAhead = 1 + random.Int64N(3)
	case 4:
		m.readAhead = pick(random, 2, 1+random.Int64N(400), 1<<40)
		m.longEvery = pick(random, 0, 0, 4+random.Int64N(4))
	}
	hasState := !m.wholeFiles && random.IntN(2) == 0
	m.hasHeader = hasState && random.IntN(3) == 0
	m.options.Stateless = !hasState && random.IntN(2) == 0
	m.vague = hasState && random.IntN(2) == 0
	m.silent = !m.options.CanReject && random.IntN(3) == 0
	m.chatty = !m.silent && random.IntN(8) == 0

	if random.IntN(3) > 0 {
		m.habit = habit(random.IntN(int(habits)))
	}
	// A second host cannot tell a silent failure by chance from the first host's.
	m.lacksTool = random.IntN(8) == 0 && (!m.silent || m.habit == steady)
	m.oneIn = map[habit]int{failsAtStart: 3, failsAtEnd: 2, failsAtCalls: 5, failsInBatches: 5}[m.habit]
	if m.oneIn == 0 {
		m.oneIn = pick(random, 5, 50, 1000)
	}
	m.lasts = pick(random, 1, 2, 3, 40)
	m.outageStart = random.IntN(60)
	m.outageEnd = m.outageStart + pick(random, 1, 5, 30, 1<<30)

	phrases, rare := [][]meaning{{good}, {good}, {good}, {calls}}, []meaning{bad, bad, bad, badToo, needsTool}
	rare = append(rare, pick(random, bad, bad, hangs, stallsOnce))
	if hasState {
		switch random.IntN(4) {
		case 0:
			phrases = append(phrases, pick(random, []meaning{opens, closes}, []meaning{opens, continues, continues, closes},
				slices.Concat([]meaning{opens}, slices.Repeat([]meaning{continues}, 20), []meaning{closes})))
		case 1:
			phrases, rare = append(phrases, []meaning{frail}), append(rare, spoils, spoils)
		default:
			phrases = append(phrases, []meaning{use})
		}
	}
	rareOneIn, files := pick(random, 3, 20, 100, 1000, 1<<30), pick(random, 1, 1, 1, 3)
	if m.options.CanReject {
		files = 1
	}
	for range files {
		m.fileStarts = append(m.fileStarts, int64(len(m.items)))
		if m.hasHeader {
			m.items = append(m.items, header)
		}
		m.items = append(m.items, pick(random, good, good, bad), good, good, define)
		for range pick(random, 1, 10, 40, random.IntN(min(400, 8*rareOneIn)), random.IntN(min(4000, 3*rareOneIn))) {
			if random.IntN(rareOneIn) == 0 {
				m.items = append(m.items, pick(random, rare...))
			} else {
				m.items = append(m.items, pick(random, phrases...)...)
			}
		}
	}
	return m
}

// attempt runs an attempt as the engine does. With checkOnly it may end early.
func (m *model) attempt(handed []Finding, checkOnly bool) (found []Finding, agrees bool, err error) {
	m.counted, m.saved = 0, map[int64]bool{}
	s := New(context.Background(), m, m.options)
	handed = slices.Clone(handed)
	for i := range handed {
		handed[i].Failure = Failure{Kind: handed[i].Kind}
	}
	if agrees, err = s.Check(handed); err != nil || agrees && checkOnly {
		return s.Found(), agrees, err
	}
	if m.wholeFiles {
		err = s.SaveFiles()
	}
	if err == nil {
		err = s.Skip()
	}
	return s.Found(), false, err
}

func itemsOf(found []Finding) (items []int64) {
	for _, finding := range found {
		items = append(items, finding.Item)
	}
	return items
}

// task runs attempts as the JobTracker does, and returns whether one won and what is wrong.
// A host that lacks the tool is checked by one that has it.
func (m *model) task() (succeeded bool, _ error) {
	var found []Finding
	for failures, checkOnly := 0, false; failures < 4; {
		var agrees bool
		var err error
		found, agrees, err = m.attempt(found, checkOnly)
		_, unexplained := errors.AsType[*UnexplainedError](err)
		switch {
		case unexplained:
			failures, checkOnly, m.options.FailedBefore = failures+1, false, true
		case err != nil:
			return false, err
		case m.lacksTool && !agrees:
			m.lacksTool, checkOnly = false, len(found) > 0
			if checkOnly {
				continue
			}
			fallthrough
		default:
			return true, m.judge(found)
		}
	}
	return false, nil
}

func (m *model) judge(found []Finding) error {
	var want, wantOutput []int64
	for item, meaning := range m.items {
		if meaning.isBad() {
			want = append(want, int64(item))
		} else if meaning != header {
			wantOutput = append(wantOutput, int64(item))
		}
	}
	switch {
	case !slices.Equal(itemsOf(found), want):
		return fmt.Errorf("skipped %v, want %v", itemsOf(found), want)
	case !slices.Equal(m.output, wantOutput):
		return fmt.Errorf("the output has %d records, want %d", len(m.output), len(wantOutput))
	case m.spoilt:
		return errors.New("the output is from a run that met a bad record")
	case slices.ContainsFunc(found, func(f Finding) bool { return f.Err == nil }):
		return errors.New("a skipped record has no error")
	}
	return nil
}

// mustSucceed reports whether nothing but bad records can stand in the way of success.
func (m *model) mustSucceed() bool {
	const mostHangs = 2 // More may be all the controls that are tried.
	hanging := len(slices.DeleteFunc(slices.Clone(m.items), func(k meaning) bool { return k != hangs }))
	return hanging <= mostHangs && m.habit == steady && !slices.Contains(m.items, stallsOnce) && !slices.Contains(m.items, opens)
}

func TestNoGoodRecordIsSkipped(t *testing.T) {
	successes := 0
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		m := randomModel(seed)
		succeeded, err := m.task()
		if err == nil && !succeeded && m.mustSucceed() {
			err = errors.New("the task failed")
		}
		if err != nil {
			m = randomModel(seed)
			m.items = m.items[:min(len(m.items), 60)]
			t.Errorf("model %d: %.300v\n%+v", seed, err, *m)
		}
		if succeeded {
			successes++
		}
	}
	t.Logf("%d of %d tasks succeeded", successes, *seeds)
}

// Each fault takes a piece of evidence away, so the models must show it.
func TestPlantedFaultsAreCaught(t *testing.T) {
	for name, plant := range map[string]func(*model){
		"two failures are enough":     func(m *model) { m.options.Tries = 2 },
		"state is taken to be absent": func(m *model) { m.options.Stateless = true },
		"the head is not tried by itself": func(m *model) {
			m.fault = func(run *Run) {
				if run.Output == Discard && run.PlaceOf == nil && run.PaceFrom == nil && run.Items.Len() == 2 {
					run.Items = nil
				}
			}
		},
		"nothing follows the suspect": func(m *model) {
			m.fault = func(run *Run) {
				if run.PlaceOf != nil {
					run.Items = run.Items.first(2)
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(20_000) {
				planted := randomModel(seed)
				plant(planted)
				if succeeded, err := planted.task(); succeeded && err != nil {
					if _, err := randomModel(seed).task(); err != nil {
						t.Fatalf("model %d, with no fault planted: %v", seed, err)
					}
					return
				}
			}
			t.Error("no model shows the fault")
		})
	}
}

func dirtyModel(records, badEvery int) *model {
	m := newModel(make([]meaning, records)...)
	for i := badEvery / 2; i < records; i += badEvery {
		m.items[i] = bad
	}
	return m
}

func (m *model) succeed(t *testing.T) {
	t.Helper()
	if succeeded, err := m.task(); !succeeded || err != nil {
		t.Fatal(succeeded, err)
	}
}

func TestCost(t *testing.T) {
	const records, badEvery, badRecords = 50_000, 1000, 50
	for name, c := range map[string]struct {
		options               Options
		readAhead             int64
		mostStarts, mostFeeds int
	}{
		"a line at a time":   {mostStarts: 4*badRecords + 9},
		"stateless":          {options: Options{Stateless: true}, mostStarts: 4*badRecords + 9, mostFeeds: 3},
		"two tries":          {options: Options{Tries: 2}, mostStarts: 2*badRecords + 3},
		"reads ahead":        {readAhead: 100, mostStarts: 40 * badRecords},
		"rejects":            {options: Options{OneAtATime: true, CanReject: true}, mostStarts: 10, mostFeeds: 3},
		"rejects, stateless": {options: Options{OneAtATime: true, CanReject: true, Stateless: true}, mostStarts: 9, mostFeeds: 2},
	} {
		m := dirtyModel(records, badEvery)
		m.options, m.readAhead = c.options, c.readAhead
		m.options.Budget = noBudget
		if m.succeed(t); m.starts > c.mostStarts || c.mostFeeds > 0 && m.fed > c.mostFeeds*records {
			t.Errorf("%s: %d starts were fed %d records", name, m.starts, m.fed)
		}
	}
}

func TestSpoiltStateCostsNoRecordWhateverItsMessage(t *testing.T) {
	m := newModel(good, good, good, spoils, good, frail, good, frail, good, spoils, good)
	m.options.OneAtATime, m.options.CanReject, m.spoiltSays = true, true, "cannot parse"
	m.succeed(t)
}

func TestACheckTakesOneStartForEachSuspect(t *testing.T) {
	m := dirtyModel(5000, 500)
	found, _, err := m.attempt(nil, false)
	m.starts = 0
	if _, agrees, checkErr := m.attempt(found, true); !agrees || m.starts != 10 || errors.Join(err, checkErr) != nil {
		t.Errorf("the check agrees: %v, after %d starts (%v, %v)", agrees, m.starts, err, checkErr)
	}
}

func TestAHangIsWaitedForThreeTimesAtItsRecord(t *testing.T) {
	m := newModel(good, good, good, good, hangs, good, hangs, good)
	// The first run is not paced, and so shows no place.
	if m.succeed(t); m.timeouts != 1+2*3 {
		t.Errorf("two hanging records took %d timeouts", m.timeouts)
	}
}

func TestGoodFilesRunOnceButForAFewControls(t *testing.T) {
	for wantControls, items := range map[int][]meaning{
		0: {bad, good, bad, bad, good, good, good},
		1: {good, good, bad, good},
		2: {good, good, good, good, bad, bad},
		3: {good, bad},
	} {
		m := newModel(items...)
		m.wholeFiles, m.options.OneAtATime = true, true
		m.succeed(t)
		controls := 0
		for item, meaning := range items {
			if meaning == good {
				controls += m.ran[int64(item)] - 1
			}
		}
		if controls != wantControls {
			t.Errorf("%v: good files ran %d more times, want %d", items, controls, wantControls)
		}
	}
}

func TestRepeatsWaitEverLonger(t *testing.T) {
	m := dirtyModel(10, 10)
	m.options.Tries, m.options.RetryDelay = 4, time.Second
	var delays []time.Duration
	m.fault = func(run *Run) {
		if run.Delay > 0 {
			delays = append(delays, run.Delay/time.Second)
		}
	}
	if m.succeed(t); !slices.Equal(delays, []time.Duration{1, 2, 4}) {
		t.Errorf("the delays were %d s", delays)
	}
}

func TestBudget(t *testing.T) {
	for _, way := range []func(*model){
		func(*model) {},
		func(m *model) { m.options.OneAtATime, m.options.CanReject = true, true },
		func(m *model) { m.options.OneAtATime, m.wholeFiles = true, true },
	} {
		m := dirtyModel(100, 10)
		way(m)
		m.options.Budget = 9
		if found, _, err := m.attempt(nil, false); !errors.Is(err, ErrBudget) || len(found) != 10 || found[0].Item != 5 {
			t.Errorf("with a budget of 9: found %v, %v", itemsOf(found), err)
		}
		m.options.Budget = 10
		m.succeed(t)
	}
}

func TestFirstFindsTheFirst(t *testing.T) {
	for _, readAhead := range []int64{0, 500, 1 << 40} {
		m := dirtyModel(5000, 700)
		m.readAhead = readAhead
		s := New(t.Context(), m, m.options)
		if err := s.First(time.Hour); err == nil || !slices.Equal(itemsOf(s.Found()), []int64{350}) {
			t.Errorf("reading %d ahead: got %v, %v; want item 350", readAhead, s.Found(), err)
		}
	}
}

func TestReasons(t *testing.T) {
	for want, change := range map[Reason]func(*model){
		NoInputNeeded: func(m *model) { m.habit, m.outageEnd = outageAtStart, 1<<30 },
		NoControl:     func(m *model) { m.habit = failsOnEverything },
		Unsteady:      func(m *model) { m.habit, m.outageEnd = outageAtWork, 4 },
		InContext:     func(m *model) { m.habit, m.lasts = wearsOut, 4 },
		CutShort: func(m *model) {
			m.items, m.readAhead, m.silent = []meaning{good, good, opens, continues, closes, opens, bad, closes}, 1<<40, true
		},
	} {
		m := newModel(make([]meaning, 6)...)
		change(m)
		_, _, err := m.attempt(nil, false)
		if got, ok := errors.AsType[*UnexplainedError](err); !ok || got.Reason != want {
			t.Errorf("%v: got %#v, want reason %d", m.items, err, want)
		}
	}
}

func TestKindsIgnoreParticulars(t *testing.T) {
	kind := KindOf("code 1", `KeyError: 'user' in line 12 of "a \" b"`)
	for message, same := range map[string]bool{
		`KeyError: 'id' in line 0x7f of ""`:   true,
		`ValueError: 'user' in line 12 of ""`: false,
	} {
		if got := KindOf("code 1", message) == kind; got != same {
			t.Errorf("%s is of the same kind: %v", message, got)
		}
	}
	if KindOf("code 2", "x") == KindOf("code 1", "x") || kind.isSilent() || !KindOf("code 1", " 12 'a'").isSilent() {
		t.Error("the status does not count, or silence is misjudged")
	}
}
