package blockmap

import (
	"maps"
	"slices"
	"testing"

	"github.com/mrmini/mrmini/internal/testutil/proptest"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// A world has datanodes that obey late, and disks that rot without telling.
type world struct {
	*story
	disks  map[string]map[uint64]bool // true for a sound replica
	queued map[string][][]*hdfspb.Order
}

func (w *world) soundReplicas(file uint64) (n int) {
	for _, disk := range w.disks {
		if disk[file] {
			n++
		}
	}
	return n
}

func (w *world) verify(name string, file uint64) {
	switch sound, there := w.disks[name][file]; {
	case sound:
		w.report(name, verified, file)
	case there:
		w.report(name, corrupt, file)
	default:
		w.report(name, gone, file)
	}
}

// obey carries out a datanode's oldest orders.
func (w *world) obey(name string) {
	if w.sessions[name] == nil {
		return
	}
	w.queued[name] = append(w.queued[name], w.sessions[name].TakeOrders())
	orders := w.queued[name][0]
	w.queued[name] = w.queued[name][1:]
	for _, order := range orders {
		deleted, copied := order.GetDelete().GetFile(), order.GetCopy().GetId().GetFile()
		isSound := func(at *hdfspb.Location) bool { return w.disks[at.GetDatanode()][copied] }
		switch {
		case order.GetDelete() != nil:
			delete(w.disks[name], deleted)
			w.report(name, gone, deleted)
		case order.GetVerify() != nil:
			w.verify(name, order.GetVerify().GetFile())
		case slices.ContainsFunc(order.GetCopy().GetReplicas(), isSound):
			w.disks[name][copied] = true
			w.copied(name, copied)
		default:
			w.report(name, hdfspb.Replica_COPY_FAILED, copied)
		}
	}
}

func (w *world) drainOnly(host string) {
	for name := range w.disks {
		w.SetDraining(name, name == host)
	}
}

func (w *world) rejoin(name string) {
	w.queued[name] = nil
	w.join(name, slices.Sorted(maps.Keys(w.disks[name]))...)
}

// Rot strikes only blocks that want several replicas and have them, so only the
// map's own orders could lose a block. The map's choice of targets is not
// seeded, and no choice may break the rule.
func TestHealingNeverLosesABlockAndEnds(t *testing.T) {
	names, replications := []string{"a", "b", "c", "d"}, []uint32{1, 2, 3, 3}
	for seed := range uint64(200) {
		random := proptest.Random(seed)
		w := &world{restarted(t, "a b c d", replications...), map[string]map[uint64]bool{}, map[string][][]*hdfspb.Order{}}
		for _, name := range names {
			w.disks[name] = map[uint64]bool{1: name == "a" || random.IntN(2) == 0, 2: true, 3: true, 4: true}
			w.rejoin(name)
		}
		for range 200 {
			name, file := names[random.IntN(len(names))], uint64(1+random.IntN(len(replications)))
			switch event := random.IntN(11); {
			case event == 0 && w.sessions[name] != nil:
				w.leave(name)
			case event == 1:
				w.rejoin(name)
			case event == 2:
				w.pass(random.IntN(20))
			case event == 3 && w.sessions[name] != nil:
				w.queued[name] = append(w.queued[name], w.sessions[name].TakeOrders())
			case event == 4 && file > 2 && w.disks[name][file] && w.soundReplicas(file) > 2:
				w.disks[name][file] = false
			case event == 5:
				w.drainOnly([]string{name, ""}[random.IntN(2)])
			default:
				w.obey(name)
			}
			for file := range uint64(len(replications)) {
				if w.soundReplicas(file+1) == 0 {
					t.Fatalf("seed %d: file %d has no sound replica left", seed, file+1)
				}
			}
		}
		w.drainOnly("a")
		w.settle(names)
		if len(w.disks["a"]) > 0 || w.needs("a") != "" {
			t.Fatalf("seed %d: the draining datanode holds %v, and is needed for %q", seed, w.disks["a"], w.needs("a"))
		}
		for i, want := range replications {
			if got := w.soundReplicas(uint64(i + 1)); got != int(want) {
				t.Fatalf("seed %d: file %d ends with %d sound replicas, want %d", seed, i+1, got, want)
			}
		}
	}
}

// settle brings every datanode back, scans its disk, and lets it work.
func (w *world) settle(names []string) {
	for _, name := range names {
		if w.sessions[name] == nil {
			w.rejoin(name)
		}
		for file := range w.disks[name] {
			w.verify(name, file)
		}
	}
	for range 200 {
		w.pass(1)
		for _, name := range names {
			w.obey(name)
		}
	}
}
