package badrecord

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const noBudget = 1 << 20

func newModel(items ...kind) *model {
	return &model{
		items: items, fileStarts: []int64{0}, startCost: 20 * time.Millisecond, recordCost: time.Microsecond,
		random: rand.New(rand.NewPCG(1, 1)), stalled: map[int64]bool{},
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomModel draws a program, and an input that it passes but for the bad records.
func randomModel(random *rand.Rand) *model {
	m := newModel()
	m.random, m.fileStarts = random, nil
	m.inProcess = random.IntN(4) == 0
	hasState := random.IntN(2) == 0
	m.hasHeader = hasState && random.IntN(3) == 0
	m.rejects, m.stateless = m.inProcess && !hasState, !hasState && random.IntN(2) == 0
	if !m.inProcess {
		m.readAhead = pick[int64](random, 0, 0, 0, 2, 1+random.Int64N(400), 1<<40)
	}
	m.startCost = pick(random, time.Microsecond, 20*time.Millisecond)
	m.recordCost = pick(random, time.Microsecond, time.Microsecond, 300*time.Millisecond)
	m.flakiness = pick(random, never, never, never, atStart, atEnd, atAnyRecord, atFlakyRecords)
	m.flakyOneIn = pick(random, 5, 50)
	if random.IntN(8) == 0 {
		m.outageStart = random.IntN(60)
		m.outageEnd = m.outageStart + pick(random, 1, 5, 30, 1<<30)
	}
	// The two limits that the package's comment states.
	byChance := m.flakiness != never || m.outageEnd > 0
	odd := pick(random, bad, bad, hangs, stallsOnce, slow)
	isSlow := max(m.startCost, m.recordCost) > time.Microsecond || odd != bad
	m.silent = random.IntN(2) == 0 && (!byChance || !hasState || !isSlow)

	phrases := [][]kind{{good}, {good}, {good}, {flaky}}
	switch {
	case hasState && !byChance && random.IntN(2) == 0:
		phrases = append(phrases, pick(random, []kind{opens, closes}, []kind{opens, continues, continues, closes}))
	case hasState:
		phrases = append(phrases, []kind{use})
	}
	rare := []kind{bad, bad, bad, bad, odd}
	rareOneIn := pick(random, 3, 20, 100, 1<<30)
	for range pick(random, 1, 1, 1, 3) {
		m.fileStarts = append(m.fileStarts, int64(len(m.items)))
		if m.hasHeader {
			m.items = append(m.items, header)
		}
		m.items = append(m.items, pick(random, good, good, bad), good, define)
		for range pick(random, 1, 10, 40, random.IntN(min(400, 8*rareOneIn))) {
			if random.IntN(rareOneIn) == 0 {
				m.items = append(m.items, pick(random, rare...))
			} else {
				m.items = append(m.items, pick(random, phrases...)...)
			}
		}
	}
	return m
}

// skip runs an attempt as the engine does.
func (m *model) skip(budget int) ([]Finding, error) {
	m.counted = 0
	first, _ := m.Run(context.Background(), Run{Keep: true, Tolerance: Tolerance(budget)})
	return Skip(context.Background(), m, m.now, budget, first)
}

// check runs a job's attempts, and returns whether one succeeded and what is wrong.
func (m *model) check() (succeeded bool, _ error) {
	for range 4 {
		found, err := m.skip(noBudget)
		if _, unexplained := errors.AsType[*UnexplainedError](err); unexplained {
			continue
		}
		if err != nil {
			return false, err
		}
		var skipped, want, wantOutput []int64
		for _, finding := range found {
			skipped = append(skipped, finding.Item)
		}
		for item, kind := range m.items {
			if kind == bad || kind == hangs {
				want = append(want, int64(item))
			} else if kind != header {
				wantOutput = append(wantOutput, int64(item))
			}
		}
		if !slices.Equal(skipped, want) || !slices.Equal(m.output, wantOutput) {
			return true, fmt.Errorf("skipped %v, want %v; the output has %d records, want %d", skipped, want, len(m.output), len(wantOutput))
		}
		return true, nil
	}
	return false, nil
}

// isSteady reports whether nothing but bad records can stand in the way of success.
func (m *model) isSteady() bool {
	hanging := len(slices.DeleteFunc(slices.Clone(m.items), func(k kind) bool { return k != hangs }))
	return hanging < mostHungControls && m.flakiness == never && m.outageEnd == 0 && !slices.Contains(m.items, stallsOnce) && !slices.Contains(m.items, opens)
}

// The models are always the same. Among fresh ones, a good record that fails one time in
// five would now and then fail nine times in a row, which no search can tell from a bad one.
func TestNoGoodRecordIsSkipped(t *testing.T) {
	const seeds = uint64(5000)
	successes := 0
	for seed := range seeds {
		m := randomModel(rand.New(rand.NewPCG(1, seed)))
		succeeded, err := m.check()
		if err == nil && !succeeded && m.isSteady() {
			err = errors.New("the job failed")
		}
		if err != nil {
			t.Fatalf("model %d: %v\n%+v", seed, err, *m)
		}
		if succeeded {
			successes++
		}
	}
	t.Logf("%d of %d jobs succeeded", successes, seeds)
}

// The faults are planted between the search and the program, where each takes away
// a piece of evidence.
func TestPlantedFaultsAreCaught(t *testing.T) {
	for name, plant := range map[string]func(*model){
		"trials have a short deadline": func(m *model) { m.trialTimeout = time.Second },
		"suspects are presumed guilty after 30 s": func(m *model) {
			began := m.clock
			m.fault = func(run *Run) *Outcome {
				if inPlace := !run.Keep && run.Suspect > run.From; !inPlace || m.clock.Sub(began) < 30*time.Second {
					return nil
				}
				return &Outcome{Failure: errors.New("exit 1"), Reached: run.Suspect + 1}
			}
		},
		"trials end at the suspect, also inside a record": func(m *model) {
			m.fault = func(run *Run) *Outcome {
				if !run.Keep && run.Suspect > run.From {
					run.To = min(run.To, run.Suspect+1)
				}
				return nil
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(20_000) {
				sound, planted := randomModel(rand.New(rand.NewPCG(seed, 0))), randomModel(rand.New(rand.NewPCG(seed, 0)))
				plant(planted)
				if succeeded, err := planted.check(); succeeded && err != nil {
					if _, err := sound.check(); err != nil {
						t.Fatalf("model %d, with no fault planted: %v\n%+v", seed, err, *sound)
					}
					t.Logf("model %d: %v", seed, err)
					return
				}
			}
			t.Error("no model shows the fault")
		})
	}
}

func dirtyModel(records, badEvery int) *model {
	m := newModel(make([]kind, records)...)
	for i := badEvery / 2; i < records; i += badEvery {
		m.items[i] = bad
	}
	return m
}

func TestCost(t *testing.T) {
	const records, badEvery = 50_000, 1000
	for _, stateless := range []bool{false, true} {
		m := dirtyModel(records, badEvery)
		m.stateless = stateless
		if succeeded, err := m.check(); !succeeded || err != nil {
			t.Fatal(succeeded, err)
		}
		if most := 12 * records / badEvery; m.starts > most {
			t.Errorf("stateless %v: %d starts, want at most %d", stateless, m.starts, most)
		}
		if stateless && m.fed > 4*records {
			t.Errorf("%d records were fed, want at most %d", m.fed, 4*records)
		}
	}
}

func TestBudget(t *testing.T) {
	for _, rejects := range []bool{false, true} {
		m := dirtyModel(100, 10)
		m.inProcess, m.rejects = rejects, rejects
		if found, err := m.skip(9); !errors.Is(err, ErrBudget) || len(found) != 10 || found[0].Item != 5 {
			t.Errorf("with a budget of 9: found %v, %v", found, err)
		}
		if found, err := m.skip(10); err != nil || len(found) != 10 {
			t.Errorf("with a budget of 10: found %v, %v", found, err)
		}
	}
}

func TestFirstFindsTheFirst(t *testing.T) {
	for _, readAhead := range []int64{0, 500, 1 << 40} {
		m := dirtyModel(5000, 700)
		m.readAhead = readAhead
		failed, _ := m.Run(t.Context(), Run{Keep: true})
		if first, err := First(t.Context(), m, m.now, failed); err != nil || first.Item != 350 {
			t.Errorf("reading %d ahead: got %v, %v; want item 350", readAhead, first, err)
		}
	}
}

func TestReasons(t *testing.T) {
	for want, m := range map[Reason]*model{
		NoInputNeeded: {items: []kind{good, good, good}, outageEnd: 1 << 30},
		NoControl:     {items: []kind{bad, bad, bad}},
		Unsteady:      {items: []kind{good, good, good}, outageEnd: 4},
		CutShort:      {items: []kind{good, opens, continues, continues, closes, bad, good}, readAhead: 1 << 40},
	} {
		m.fileStarts = []int64{0}
		_, err := m.skip(noBudget)
		if got, ok := errors.AsType[*UnexplainedError](err); !ok || got.Reason != want {
			t.Errorf("%v: got %#v, want reason %d", m.items, err, want)
		}
	}
}
