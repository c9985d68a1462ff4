package jobtracker

import (
	"github.com/prometheus/client_golang/prometheus"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

var (
	runningJobsMetric = prometheus.NewDesc("mrmini_jobtracker_running_jobs", "Jobs that have not ended.", nil, nil)
	trackersMetric    = prometheus.NewDesc("mrmini_jobtracker_trackers", "Trackers, by state.", []string{"state"}, nil)
	busySlotsMetric   = prometheus.NewDesc("mrmini_jobtracker_busy_slots",
		"Slots that attempts hold.", []string{"kind"}, nil)
)

// metrics is the JobTracker's prometheus.Collector.
type metrics struct {
	loop    *loop
	events  *prometheus.CounterVec
	commits prometheus.Histogram
}

func newMetrics(l *loop) *metrics {
	return &metrics{
		loop: l,
		events: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "mrmini_jobtracker_events_total", Help: "Events in jobs' histories, by kind.",
		}, []string{"kind"}),
		commits: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "mrmini_jobtracker_journal_commit_seconds", Help: "Time to make a turn durable.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 4, 8),
		}),
	}
}

func (m *metrics) Describe(to chan<- *prometheus.Desc) {
	m.events.Describe(to)
	m.commits.Describe(to)
	to <- runningJobsMetric
	to <- trackersMetric
	to <- busySlotsMetric
}

func (m *metrics) Collect(to chan<- prometheus.Metric) {
	m.events.Collect(to)
	m.commits.Collect(to)
	var jobs int
	var trackers []*pb.TrackerStatus
	if m.loop.look(func() { jobs, trackers = len(m.loop.scheduler.Jobs()), m.loop.scheduler.Trackers() }) != nil {
		return
	}
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		to <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	states := map[string]int{
		"healthy": 0, "suspect": 0, "lost": 0, "excluded": 0, "draining": 0, "drained": 0,
		"blacklisted": 0, "graylisted": 0,
	}
	var maps, reduces int
	for _, t := range trackers {
		states[t.State]++
		maps += int(t.RunningMaps)
		reduces += int(t.RunningReduces)
	}
	for state, n := range states {
		gauge(trackersMetric, n, state)
	}
	gauge(runningJobsMetric, jobs)
	gauge(busySlotsMetric, maps, "map")
	gauge(busySlotsMetric, reduces, "reduce")
}
