package sim

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/storage/memfs"
	"github.com/mrmini/mrmini/jobtracker/internal/journal"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	"github.com/mrmini/mrmini/jobtracker/internal/steps"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

var crashSites = map[scheduler.Step]path{
	scheduler.Prepare: crashPreparing, scheduler.Publish: crashPublishing, scheduler.CleanUp: crashCleaning,
}

var errCrash = errors.New("the JobTracker crashed")

// The master is the JobTracker's shell, around the real scheduler.
type master struct {
	w        *world
	settings config.Settings
	hosts    scheduler.Hosts // the operator's files

	path    string
	journal *journal.Journal
	// written holds the batches that count as durable. They go into the bbolt
	// file only when it is read, which makes a run several times faster.
	written journal.Batch
	// filed holds those that have gone into it, and is what a backup copies.
	filed journal.Batch

	scheduler   *scheduler.Scheduler // nil while it is down
	awakeAt     time.Time            // when it restarts, or its pause ends
	nextTick    time.Time
	connections []*connection
	lastStream  scheduler.Stream
	work        []scheduler.Work
	mapOutputs  map[id.Job]map[int32]*pb.MapOutput
	requests    []func() // of operators, until a turn has journalled them
}

func newMaster(w *world, dir string) *master {
	path := filepath.Join(dir, "journal.db")
	file, err := journal.Open(path, epoch)
	must(err)
	return &master{w: w, path: path, journal: file, settings: config.Settings{
		config.HeartbeatInterval.Name: heartbeat.String(),
		config.TrackerExpiry.Name:     expiry.String(),
		config.GraylistFaults.Name:    pick(w, "1", "2", "4"),
		config.FaultWindow.Name:       pick(w, "5s", "3h"),
	}}
}

// disk returns the journal with all that has been written.
func (m *master) disk() *journal.Journal {
	must(m.journal.Write(m.written))
	m.filed, m.written = append(m.filed, m.written...), nil
	return m.journal
}

func (m *master) reopenJournal() {
	must(m.journal.Close())
	file, err := journal.Open(m.path, m.w.now)
	must(err)
	m.journal = file
}

func (m *master) recovered(settings config.Settings) *scheduler.Scheduler {
	history, err := m.disk().History()
	must(err)
	m.w.checker.checkHistory(history)
	recovered, err := scheduler.New(m.w.now, settings, m.hosts, history)
	must(err)
	return recovered
}

func (m *master) start() {
	settings := m.settings
	if m.w.weather.has(recoveryOff) && !m.w.calm && m.w.oneIn(3) {
		m.w.reached.add(restartedWithoutRecovery)
		settings = config.Settings{config.RestartRecover.Name: "false"}.Over(settings)
		for _, j := range m.w.jobs {
			j.killed = j.killed || j.id != id.Job{}
		}
	}
	m.w.log("the JobTracker starts")
	m.reopenJournal()
	m.scheduler, m.mapOutputs = m.recovered(settings), map[id.Job]map[int32]*pb.MapOutput{}
	m.w.checker.hosts = m.hosts
}

func (m *master) crash(where path) {
	m.w.log("fault: %s", where)
	m.w.reached.add(where)
	for _, c := range m.connections {
		c.up = nil
		c.sever(m.w)
	}
	m.scheduler, m.connections, m.work = nil, nil, nil
	m.awakeAt = m.w.now.Add(m.w.duration(pick(m.w, heartbeat, heartbeat, 2*expiry)))
}

// crashes decides whether the JobTracker dies at one of its delicate points.
func (m *master) crashes(where path, odds int) bool {
	if m.w.calm || !m.w.weather.has(masterCrash) || !m.w.oneIn(odds) {
		return false
	}
	m.crash(where)
	return true
}

func (m *master) answers() bool { return m.scheduler != nil && !m.w.now.Before(m.awakeAt) }

// accept opens a stream. The kernel does so even for a paused process.
func (m *master) accept(t *tracker) *connection {
	if m.scheduler == nil {
		return nil
	}
	m.lastStream++
	c := &connection{stream: m.lastStream, tracker: t}
	m.connections = append(m.connections, c)
	return c
}

// step plays one turn of the loop.
func (m *master) step() {
	if m.w.now.Before(m.awakeAt) {
		return
	}
	if m.scheduler == nil {
		m.start()
	}
	m.scheduler.Advance(m.w.now)
	if m.advanceWork(); m.scheduler == nil {
		return
	}
	m.w.random.Shuffle(len(m.connections), func(i, j int) {
		m.connections[i], m.connections[j] = m.connections[j], m.connections[i]
	})
	m.connections = slices.DeleteFunc(m.connections, m.receive)
	submitted := m.submitJobs()
	m.resumeJobs()
	for _, request := range m.requests {
		request()
	}
	if !m.w.now.Before(m.nextTick) {
		m.nextTick = m.w.now.Add(m.scheduler.TickInterval())
		m.scheduler.Tick()
	}
	if !m.endTurn() {
		return
	}
	m.requests = nil
	for j, jobID := range submitted {
		require(j.id == jobID, "%s was answered with %s, but journalled as %s", j.token, jobID, j.id)
		j.accepted = true
	}
}

// receive reads from a connection, and reports whether it has ended.
func (m *master) receive(c *connection) bool {
	if c.tracker.partitioned > 0 {
		return false
	}
	for _, beat := range arrivals(m.w, &c.up) {
		if err := m.scheduler.Heartbeat(c.stream, beat); err != nil {
			m.w.log("%s is refused: %v", c.tracker.name, err)
			m.w.reached.add(streamRefused)
			c.up = nil
			c.sever(m.w)
			break
		}
		m.w.checker.unhealthy[c.tracker.name] = beat.Unhealthy != ""
	}
	ended := c.broken && len(c.up) == 0
	if ended {
		m.scheduler.Disconnect(c.stream)
	}
	return ended
}

// submitJobs has each client submit until it hears an answer.
func (m *master) submitJobs() map[*job]id.Job {
	answers := map[*job]id.Job{}
	for _, j := range m.w.jobs {
		if j.accepted || m.w.now.Before(j.submitAt) {
			continue
		}
		jobID, found, err := m.disk().JobWithToken(j.token)
		must(err)
		if found {
			m.w.reached.add(submitRepeated)
		} else {
			jobID, err = m.scheduler.Submit(j.plan(m.w), commit.StagingDir)
			must(err)
		}
		answers[j] = jobID
	}
	return answers
}

// endTurn journals a turn and sends its effects, unless it crashes on the way.
func (m *master) endTurn() bool {
	effects := m.scheduler.Flush()
	if len(effects.Records)+len(effects.Forget) > 0 {
		batch, err := journal.Encode(effects)
		must(err)
		if m.crashes(crashBeforeWrite, 60) {
			return false
		}
		m.written = append(m.written, batch...)
		m.w.checker.checkRecords(effects.Records)
		m.w.checker.checkDrained(m.scheduler)
		if m.crashes(crashAfterWrite, 60) {
			return false
		}
		if m.w.oneIn(40) {
			m.w.checker.compareStates(m.scheduler, m.recovered(m.settings))
		}
	}
	m.send(effects)
	return true
}

func (m *master) send(effects scheduler.Effects) {
	for _, c := range m.connections {
		for _, order := range effects.Orders[c.stream] {
			m.w.checker.checkOrder(c.tracker, order)
			if !c.broken {
				c.down = append(c.down, order)
			}
		}
		if slices.Contains(effects.Hangups, c.stream) {
			c.sever(m.w)
		}
	}
	m.work = append(m.work, effects.Work...)
	for jobID, outputs := range effects.Changed {
		if m.mapOutputs[jobID] == nil {
			m.mapOutputs[jobID] = map[int32]*pb.MapOutput{}
		}
		for _, output := range outputs {
			m.mapOutputs[jobID][output.Map] = output
		}
	}
}

// advanceWork may carry out one slow step, and may crash at any call in it.
func (m *master) advanceWork() {
	if len(m.work) == 0 || m.w.oneIn(2) {
		return
	}
	at := m.w.random.IntN(len(m.work))
	work := m.work[at]
	m.work = slices.Delete(m.work, at, at+1)
	files := faultyFS{FS: m.w.files, w: m.w}
	m.w.files.Hook = func(memfs.Step) error {
		m.w.checker.checkOutputs()
		if m.scheduler == nil || m.crashes(crashSites[work.Step], 25) {
			return errCrash
		}
		return files.trouble()
	}
	err := steps.Run(context.Background(), work, commit.ByRename(files, work.Plan.Job), files)
	m.w.files.Hook = nil
	if m.scheduler != nil {
		steps.Report(m.scheduler, work, err)
	}
}
