package sim

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A tracker is a TaskTracker with its host, as the protocol describes it.
type tracker struct {
	w          *world
	name, host string
	slots      [2]int
	rejects    int64 // a good record that fails on its host, or 0

	// Each of these counts the faults of its kind that are in force.
	down, frozen, partitioned int
	slow, failing, unhealthy  int
	shuffleHung, isolated     int

	// On disk.
	outputs map[string]*mapOutput
	jobs    map[string]bool

	// In memory.
	incarnation uint64
	streams     int64
	connection  *connection
	heard       time.Time
	nextBeat    time.Time
	running     []*attempt
	results     []*pb.AttemptReport // until they are acknowledged
	unsent      []*pb.AttemptReport // those that this stream has yet to carry
	lostOutputs []string
}

type mapOutput struct {
	job     string
	version uint64
	corrupt bool
}

func newTracker(w *world, index int) *tracker {
	t := &tracker{
		w: w, name: fmt.Sprint("tracker-", index+1), host: fmt.Sprint("node-", index+1),
		slots:   [2]int{w.between(1, 3), w.between(1, 2)},
		outputs: map[string]*mapOutput{}, jobs: map[string]bool{}, incarnation: 1, rejects: pick[int64](w, 0, 0, 0, 1, 2),
	}
	if index > 0 && w.oneIn(5) {
		t.host, t.rejects = w.trackers[0].host, w.trackers[0].rejects
	}
	return t
}

func (t *tracker) busy() bool {
	return len(t.running)+len(t.results)+len(t.outputs)+len(t.jobs) > 0
}

// kill loses all that is in memory.
func (t *tracker) kill() {
	t.connection.sever(t.w)
	t.connection, t.running, t.results, t.lostOutputs = nil, nil, nil, nil
	t.incarnation++
	t.streams = 0
}

// loseOutput removes a map's output, as a disk fault does.
func (t *tracker) loseOutput(name string, noticed bool) {
	delete(t.outputs, name)
	if noticed && t.down == 0 {
		t.lostOutputs = append(t.lostOutputs, name)
	}
}

func (t *tracker) outputNames() []string { return slices.Sorted(maps.Keys(t.outputs)) }

func (t *tracker) step() {
	if t.down+t.frozen > 0 {
		return
	}
	t.listen()
	for _, a := range slices.Clone(t.running) {
		if ended := a.step(); ended != nil {
			t.end(a, ended)
		}
	}
	switch {
	case t.connection == nil && t.partitioned == 0:
		t.register()
	case t.connection != nil && !t.w.now.Before(t.nextBeat):
		t.beat(nil)
	}
}

func (t *tracker) listen() {
	c := t.connection
	if c == nil {
		return
	}
	if t.partitioned == 0 {
		for _, order := range arrivals(t.w, &c.down) {
			t.heard = t.w.now
			t.obey(order)
		}
	}
	if t.partitioned == 0 && c.broken && len(c.down) == 0 || t.w.now.Sub(t.heard) > expiry {
		c.sever(t.w)
		t.connection = nil
	}
}

func (t *tracker) obey(order *pb.Order) {
	switch kind := order.Kind.(type) {
	case *pb.Order_Launch:
		a := newAttempt(t, kind.Launch)
		t.running = append(t.running, a)
		t.jobs[kind.Launch.Job.Id] = true
		t.w.checker.checkStart(t, a)
	case *pb.Order_Kill:
		t.stop(func(a *attempt) bool { return a.launch.Attempt == kind.Kill.Attempt })
	case *pb.Order_Acknowledge:
		t.results = slices.DeleteFunc(t.results, func(r *pb.AttemptReport) bool { return r.Attempt == kind.Acknowledge })
	case *pb.Order_Discard:
		t.w.reached.add(outputDiscarded)
		delete(t.outputs, kind.Discard)
	case *pb.Order_Purge:
		t.stop(func(a *attempt) bool { return a.launch.Job.Id == kind.Purge })
		maps.DeleteFunc(t.outputs, func(_ string, o *mapOutput) bool { return o.job == kind.Purge })
		delete(t.jobs, kind.Purge)
	}
}

// stop kills attempts, which go on working for the few steps that they take to die.
func (t *tracker) stop(doomed func(*attempt) bool) {
	for _, a := range t.running {
		if doomed(a) && a.dying == 0 {
			a.dying = pick(t.w, 1, 2, 3, 10)
		}
	}
}

func (t *tracker) end(a *attempt, ended *pb.Result) {
	t.running = slices.DeleteFunc(t.running, func(other *attempt) bool { return other == a })
	report := &pb.AttemptReport{Attempt: a.launch.Attempt, Result: ended}
	t.results, t.unsent = append(t.results, report), append(t.unsent, report)
	t.nextBeat = t.w.now
}

func (t *tracker) register() {
	if t.connection = t.w.master.accept(t); t.connection == nil {
		return
	}
	t.streams++
	t.heard, t.lostOutputs, t.unsent = t.w.now, nil, slices.Clone(t.results)
	t.beat(&pb.Registration{
		Name: t.name, Host: t.host,
		Address:     fmt.Sprint(t.host, ":", t.incarnation/2), // some restarts change the port
		Incarnation: t.incarnation, Stream: t.streams,
		MapSlots: int32(t.slots[id.Map]), ReduceSlots: int32(t.slots[id.Reduce]),
		Outputs: t.outputNames(), Jobs: slices.Sorted(maps.Keys(t.jobs)),
	})
}

func (t *tracker) serves(address string) bool {
	return t.down+t.frozen+t.partitioned+t.shuffleHung == 0 && address == fmt.Sprint(t.host, ":", t.incarnation/2)
}

func (t *tracker) beat(registration *pb.Registration) {
	beat := &pb.Heartbeat{Registration: registration, LostOutputs: t.lostOutputs}
	t.nextBeat, t.lostOutputs = t.w.now.Add(heartbeat), nil
	if t.unhealthy > 0 {
		beat.Unhealthy = "ERROR from the health script"
	}
	for _, a := range t.running {
		beat.Attempts = append(beat.Attempts, &pb.AttemptReport{Attempt: a.launch.Attempt, Progress: a.progress()})
	}
	beat.Attempts, t.unsent = append(beat.Attempts, t.unsent...), nil
	if !t.connection.broken {
		t.connection.up = append(t.connection.up, beat)
	}
}
