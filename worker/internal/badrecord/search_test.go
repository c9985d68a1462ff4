package badrecord

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil { // the command line overrides it
		panic(err)
	}
}

var errCrash = errors.New("crash")

// A model is a program over numbered items. Each of its runs is a process.
type model struct {
	items, foreign int64
	// fails decides about an item, given those that the process has seen before.
	fails func(item int64, before []int64) bool
	// crashes, if set, decides whether a process fails whatever its input.
	crashes func() bool

	exact, rejects bool
	readAhead      int64 // how far the feed runs ahead of the program

	runs, processes int
	fed             int64
	kept            []int64 // the items in the last Run's output
}

func failOn(bad ...int64) func(int64, []int64) bool {
	return func(item int64, _ []int64) bool { return slices.Contains(bad, item) }
}

func (m *model) Exact() bool                                     { return m.exact }
func (m *model) Count(_ context.Context, n int64) (int64, error) { return min(n, m.items), nil }
func (m *model) Foreign(context.Context) (int64, error)          { return m.foreign, nil }
func (m *model) Found(int)                                       {}

func span(from, to int64, omit []int64) (items []int64) {
	for item := from; item < to; item++ {
		if _, omitted := slices.BinarySearch(omit, item); !omitted {
			items = append(items, item)
		}
	}
	return items
}

func (m *model) process(items []int64, tolerance int) (outcome Outcome, passed []int64) {
	m.processes++
	crashes := m.crashes != nil && m.crashes()
	for i, item := range items {
		m.fed++
		outcome.Fed = items[min(int64(len(items)-1), int64(i)+m.readAhead)] + 1
		switch {
		case !m.fails(item, passed) && (!crashes || i < len(items)/2):
			passed = append(passed, item)
		case crashes || !m.rejects || tolerance == 0:
			outcome.Failure = errCrash
			return outcome, nil
		default:
			if outcome.Rejected = append(outcome.Rejected, Finding{item, errCrash}); len(outcome.Rejected) == tolerance {
				outcome.Failure, outcome.Stopped = errCrash, true
				return outcome, nil
			}
		}
	}
	return outcome, passed
}

func (m *model) Run(_ context.Context, omit []int64, tolerance int) (outcome Outcome, _ error) {
	m.runs++
	outcome, m.kept = m.process(span(0, m.items, omit), tolerance)
	return outcome, nil
}

func (m *model) Probe(_ context.Context, p Probe) (Outcome, error) {
	outcome, _ := m.process(span(p.From, p.To, p.Omit), int(m.items)+1)
	return outcome, nil
}

func (m *model) Try(_ context.Context, t Trial) (guilty bool, failed Outcome, _ error) {
	for _, step := range t.Steps {
		items := map[Step][]int64{SuspectAlone: {t.Suspect}, ControlAlone: {t.Control}, SuspectAfterControl: {t.Control, t.Suspect}}[step]
		outcome, _ := m.process(items, 0)
		if outcome.Failure != nil {
			failed = outcome
		}
		if (outcome.Failure == nil) != (step == ControlAlone) {
			return false, failed, nil
		}
	}
	return true, failed, nil
}

func itemsOf(findings []Finding) (items []int64) {
	for _, finding := range findings {
		items = append(items, finding.Item)
	}
	return items
}

func drawModel(t *rapid.T) (m *model, bad []int64) {
	m = &model{items: rapid.SampledFrom([]int64{1, 2, 9, 300, 12_000}).Draw(t, "items"), foreign: 1}
	if m.exact = rapid.Bool().Draw(t, "exact"); m.exact {
		m.rejects = rapid.Bool().Draw(t, "rejects")
	} else {
		m.readAhead = rapid.SampledFrom([]int64{0, 7, 5000, 1 << 40}).Draw(t, "readAhead")
	}
	bad = rapid.SliceOfNDistinct(rapid.Int64Range(0, m.items-1), 0, int(min(6, m.items)), rapid.ID).Draw(t, "bad")
	slices.Sort(bad)
	m.fails = failOn(bad...)
	return m, bad
}

func TestSkipFindsExactlyTheBadItems(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, bad := drawModel(t)
		found, err := Skip(context.Background(), m, len(bad))
		if got := itemsOf(found); err != nil || !slices.Equal(got, bad) {
			t.Fatalf("got %v, %v; want %v", got, err, bad)
		}
		if !slices.Equal(m.kept, span(0, m.items, bad)) {
			t.Fatalf("the output that is kept has %d items, and is not that of the good ones", len(m.kept))
		}
		if len(bad) > 0 {
			if _, err := Skip(context.Background(), m, len(bad)-1); !errors.Is(err, ErrBudget) {
				t.Fatalf("one over the budget: got %v", err)
			}
		}
	})
}

// A good item may need another, as a row needs its header.
func TestSkipSparesItemsThatNeedEarlierOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, bad := drawModel(t)
		needed := rapid.Int64Range(0, min(m.items-1, 50)).Draw(t, "needed")
		every := rapid.Int64Range(1, 9).Draw(t, "every")
		bad = slices.DeleteFunc(bad, func(item int64) bool { return item == needed })
		m.fails = func(item int64, before []int64) bool {
			return slices.Contains(bad, item) || item > needed && item%every == 0 && !slices.Contains(before[:min(len(before), 51)], needed)
		}
		found, err := Skip(context.Background(), m, 10)
		if got := itemsOf(found); err != nil || !slices.Equal(got, bad) {
			t.Fatalf("got %v, %v; want %v", got, err, bad)
		}
	})
}

// The feed runs so far ahead that a jump lands past the bad item, among good ones
// that fail out of context.
func TestSkipRecoversFromABadJump(t *testing.T) {
	for _, every := range []int64{6, 3000} { // many such items, and few
		for _, budget := range []int{1, 1000} {
			m := &model{items: 12_000, readAhead: 5000, fails: func(item int64, before []int64) bool {
				return item == 47 || item > 41 && item%every == 0 && !slices.Contains(before[:min(len(before), 42)], 41)
			}}
			found, err := Skip(t.Context(), m, budget)
			if got := itemsOf(found); err != nil || !slices.Equal(got, []int64{47}) {
				t.Errorf("every %d, budget %d: got %v, %v; want [47]", every, budget, got, err)
			}
		}
	}
}

func TestSkipSparesTheItemsOfAFaultyProgram(t *testing.T) {
	never := failOn()
	faults := map[string]func(seed uint64) *model{
		"broken": func(uint64) *model { return &model{fails: func(int64, []int64) bool { return true }} },
		"wears out": func(seed uint64) *model {
			return &model{fails: func(_ int64, before []int64) bool { return len(before) > int(seed) }}
		},
		"flaky": func(seed uint64) *model {
			random := rand.New(rand.NewPCG(seed, 0))
			return &model{fails: never, crashes: func() bool { return random.Uint64N(10) <= seed%9 }}
		},
		"periodic": func(seed uint64) *model {
			starts, period := 0, 2+int(seed%5)
			return &model{fails: never, crashes: func() bool { starts++; return (seed/5)>>(starts%period)&1 == 1 }}
		},
		"breaks for good": func(seed uint64) *model {
			starts := uint64(0)
			return &model{fails: never, crashes: func() bool { starts++; return starts == 1 || starts > seed }}
		},
	}
	for name, fault := range faults {
		for seed := range uint64(320) {
			for _, exact := range []bool{false, true} {
				m := fault(seed)
				m.items, m.foreign, m.exact, m.rejects = 400, 4, exact, exact
				found, err := Skip(t.Context(), m, 1000)
				if _, unexplained := errors.AsType[*UnexplainedError](err); len(found) > 0 || err != nil && !unexplained {
					t.Fatalf("%s, seed %d, exact %v: got %v, %v; want no item", name, seed, exact, itemsOf(found), err)
				}
				if m.runs > 1 || m.processes > 60 {
					t.Fatalf("%s, seed %d, exact %v: giving up took %d runs and %d processes", name, seed, exact, m.runs, m.processes)
				}
			}
		}
	}
}

func TestSkipNeedsAControl(t *testing.T) {
	_, err := Skip(t.Context(), &model{items: 1, fails: failOn(0)}, 1)
	if unexplained, ok := errors.AsType[*UnexplainedError](err); !ok || unexplained.Reason != NoControl || !errors.Is(err, errCrash) {
		t.Errorf("got %v, want the program's failure, for lack of a control", err)
	}
}

func TestSkipCosts(t *testing.T) {
	const items = 300_000
	bad := failOn(50_000, 150_000, 250_000)
	rejecting := &model{items: items, fails: bad, exact: true, rejects: true}
	script := &model{items: items, fails: bad, readAhead: 3000}
	for _, m := range []*model{rejecting, script} {
		if found, err := Skip(t.Context(), m, 3); err != nil || len(found) != 3 {
			t.Fatalf("got %v, %v", found, err)
		}
	}
	if rejecting.runs != 1 || rejecting.fed > items+200 {
		t.Errorf("a program that rejects items took %d runs and %d items, want one pass", rejecting.runs, rejecting.fed)
	}
	// One pass to meet them, half a pass to confirm each, and one to keep.
	if script.runs != 2 || script.fed > items*37/10 || script.processes > 3*60 {
		t.Errorf("a script took %d runs, %d items and %d processes", script.runs, script.fed, script.processes)
	}
}

func TestFirstFindsTheFirstBadItem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, bad := drawModel(t)
		run, _ := m.Run(context.Background(), nil, 0)
		if len(bad) == 0 {
			return
		}
		if first, err := First(context.Background(), m, run); err != nil || first.Item != bad[0] {
			t.Fatalf("got %v, %v; want item %d", first, err, bad[0])
		}
	})
}
