package sim

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Cost is what the scheduler alone spent on one job.
type Cost struct {
	Events int
	Time   time.Duration
	Memory uint64 // live heap when the last map has finished, the plan included
}

// PerEvent returns the mean time for an event, with the end of its turn.
func (c Cost) PerEvent() time.Duration { return c.Time / time.Duration(c.Events) }

// A bigCluster has trackers too simple to cost much. One attempt in a hundred
// fails, and one tracker in a hundred dies half-way.
type bigCluster struct {
	random    *rand.Rand
	now       time.Time
	scheduler *scheduler.Scheduler
	running   [][]bigAttempt // by stream
	digest    uint64
	mapsDone  bool
	work      []scheduler.Work
	cost      Cost
}

type bigAttempt struct {
	name  string
	kind  id.Kind
	endAt time.Time
}

// MeasureScale runs a job on a cluster with three map slots and a reduce slot
// on each tracker, and every split on three hosts.
func MeasureScale(trackers, maps, reduces int) (Cost, error) {
	baseline := liveHeap()
	c := &bigCluster{random: rand.New(rand.NewPCG(1, 0)), now: epoch, running: make([][]bigAttempt, trackers+1)}
	var err error
	history := scheduler.History{NextJob: id.Job{Stamp: 1, Number: 1}}
	if c.scheduler, err = scheduler.New(c.now, nil, scheduler.Hosts{}, history); err != nil {
		return Cost{}, err
	}
	for i := 1; i <= trackers; i++ {
		name := fmt.Sprint("node-", i)
		r := &pb.Registration{
			Protocol: pb.Protocol, Name: name, Host: name, Address: name, Incarnation: 1, MapSlots: 3, ReduceSlots: 1,
		}
		c.event(func() {
			err = errors.Join(err, c.scheduler.Heartbeat(c.now, scheduler.Stream(i), &pb.Heartbeat{Registration: r}))
		})
	}
	plan := c.plan(trackers, maps, reduces)
	var job id.Job
	c.event(func() { job, err = c.scheduler.Submit(c.now, plan, commit.StagingDir) })
	alive := trackers
	for tick := 0; err == nil && c.scheduler.RunsTasks(job); tick++ {
		done := int(c.scheduler.Status(job).Maps.Done)
		for ; done > maps/2 && alive > trackers-trackers/100; alive-- {
			c.event(func() { c.scheduler.Disconnect(c.now, scheduler.Stream(alive)) })
		}
		if done == maps && !c.mapsDone {
			c.mapsDone, c.cost.Memory = true, liveHeap()-baseline
		}
		err = c.step(tick, alive)
	}
	if err == nil && c.work[0].Step != scheduler.Publish {
		err = errors.New("the job failed")
	}
	return c.cost, err
}

func (c *bigCluster) plan(trackers, maps, reduces int) *pb.Plan {
	plan := &pb.Plan{Token: "big", Job: &pb.Job{Spec: &pb.JobSpec{Output: []byte("/out")}, Reduces: int32(reduces)}}
	for i := range maps {
		ranges := []*pb.FileRange{{Path: []byte("hdfs:///data/input"), Offset: int64(i) << 27, Length: 1 << 27}}
		split := &pb.Split{Ranges: ranges}
		for range 3 {
			split.Hosts = append(split.Hosts, fmt.Sprint("node-", 1+c.random.IntN(trackers)))
		}
		plan.Splits = append(plan.Splits, split)
		c.digest += pb.VersionTerm(i, 1)
	}
	return plan
}

// event times one event and its turn, and hands out the effects.
func (c *bigCluster) event(happen func()) {
	began := time.Now()
	happen()
	effects := c.scheduler.Flush()
	c.cost.Time += time.Since(began)
	c.cost.Events++
	c.work = append(c.work, effects.Work...)
	for _, order := range effects.Orders {
		if launch := order.Message.GetLaunch(); launch != nil {
			takes := time.Second + time.Duration(c.random.Int64N(int64(time.Second)))
			a := bigAttempt{launch.Attempt, id.Reduce, c.now.Add(takes)}
			if launch.Split != nil {
				a.kind = id.Map
			}
			c.running[order.Stream] = append(c.running[order.Stream], a)
		}
	}
}

func (c *bigCluster) step(tick, alive int) (err error) {
	c.now = c.now.Add(c.scheduler.TickInterval())
	c.event(func() { c.scheduler.Tick(c.now) })
	if len(c.work) > 0 && c.work[0].Step == scheduler.Prepare {
		job := c.work[0].Job
		c.work = nil
		c.event(func() { c.scheduler.WorkDone(c.now, job, nil) })
	}
	for stream := 1; stream <= alive && err == nil; stream++ {
		if beat, changed := c.heartbeat(stream); changed || (tick+stream)%4 == 0 {
			c.event(func() { err = c.scheduler.Heartbeat(c.now, scheduler.Stream(stream), beat) })
		}
	}
	return err
}

func (c *bigCluster) heartbeat(stream int) (beat *pb.Heartbeat, changed bool) {
	beat = &pb.Heartbeat{}
	c.running[stream] = slices.DeleteFunc(c.running[stream], func(a bigAttempt) bool {
		waits := a.kind == id.Reduce && !c.mapsDone
		progress := &pb.Progress{Waiting: waits, Fraction: 0.5, Activity: uint64(c.now.UnixNano())}
		report := &pb.AttemptReport{Attempt: a.name, Progress: progress}
		if !waits && c.now.After(a.endAt) {
			changed, report.Result = true, c.result(a.kind)
		}
		beat.Attempts = append(beat.Attempts, report)
		return report.Result != nil
	})
	return beat, changed
}

func (c *bigCluster) result(kind id.Kind) *pb.Result {
	if kind == id.Map && c.random.IntN(100) == 0 {
		return &pb.Result{State: pb.State_FAILED, Failure: &pb.Failure{Message: "exit status 1"}}
	}
	counters := &pb.Counters{Standard: make([]int64, len(pb.StandardCounter_name))}
	digest := [...]uint64{id.Map: 1, id.Reduce: c.digest}[kind]
	return &pb.Result{State: pb.State_SUCCEEDED, Counters: counters, Digest: digest}
}

func liveHeap() uint64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}
