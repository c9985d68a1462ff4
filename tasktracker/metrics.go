package tasktracker

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/tasktracker/internal/runner"
)

// collect reads the tracker's state when it is scraped.
func (s *Server) collect(out chan<- prometheus.Metric) {
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	emit := func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
		description := prometheus.NewDesc("mrmini_tasktracker_"+name, help, nil, labels)
		out <- prometheus.MustNewConstMetric(description, kind, value)
	}
	stats := s.runner.Stats()
	emit(gauge, "connected", "Whether the JobTracker answers the heartbeat stream.", oneIf(s.link.Connected()), nil)
	emit(counter, "streams_total", "Heartbeat streams opened.", float64(s.link.Streams()), nil)
	emit(gauge, "healthy", "Whether the health script and the local directories allow new work.",
		oneIf(stats.Healthy), nil)
	emit(gauge, "map_outputs", "Map outputs held.", float64(stats.Outputs), nil)
	emit(gauge, "map_output_bytes", "Size of the map outputs held.", float64(stats.OutputBytes), nil)
	for _, kind := range []id.Kind{id.Map, id.Reduce} {
		labels := prometheus.Labels{"kind": kind.String()}
		emit(gauge, "slots", "Slots offered.", float64(s.slots[kind]), labels)
		emit(gauge, "attempts_running", "Attempts that hold a slot.", float64(stats.Running[kind]), labels)
		for _, state := range []pb.State{pb.State_SUCCEEDED, pb.State_FAILED, pb.State_KILLED, pb.State_LOST} {
			emit(counter, "attempts_total", "Attempts that have ended.",
				float64(stats.Ended[runner.Outcome{Kind: kind, State: state}]),
				prometheus.Labels{"kind": kind.String(), "state": strings.ToLower(state.String())})
		}
	}
	for _, dir := range stats.Dirs {
		labels := prometheus.Labels{"dir": dir.Path}
		emit(gauge, "local_dir_usable", "Whether a local directory takes new files.", oneIf(dir.Problem == ""), labels)
		emit(gauge, "local_dir_free_bytes", "Free space in a local directory.", float64(dir.FreeBytes), labels)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
