package runner

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// An outcome is a way in which attempts end.
type outcome struct {
	kind  id.Kind
	state pb.State
}

// Collect sends the tracker's metrics. It is told the state of the heartbeat streams.
func (r *Runner) Collect(out chan<- prometheus.Metric, connected bool, streams int64) {
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	emit := func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
		description := prometheus.NewDesc("mrmini_tasktracker_"+name, help, nil, labels)
		out <- prometheus.MustNewConstMetric(description, kind, value)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var running [2]float64 // by id.Kind
	for name, a := range r.attempts {
		running[name.Task.Kind] += oneIf(a.result == nil)
	}
	var outputs, outputBytes float64
	for _, j := range r.jobs {
		for _, held := range j.outputs {
			outputs, outputBytes = outputs+1, outputBytes+float64(held.size)
		}
	}
	dirs, unhealthy := r.health()
	emit(gauge, "connected", "Whether the JobTracker answers the heartbeat stream.", oneIf(connected), nil)
	emit(counter, "streams_total", "Heartbeat streams opened.", float64(streams), nil)
	emit(gauge, "healthy", "Whether the health script and the local directories allow new work.", oneIf(unhealthy == ""), nil)
	emit(gauge, "map_outputs", "Map outputs held.", outputs, nil)
	emit(gauge, "map_output_bytes", "Size of the map outputs held.", outputBytes, nil)
	for _, kind := range []id.Kind{id.Map, id.Reduce} {
		labels := prometheus.Labels{"kind": kind.String()}
		emit(gauge, "slots", "Slots offered.", float64(r.config.Slots[kind]), labels)
		emit(gauge, "attempts_running", "Attempts that hold a slot.", running[kind], labels)
		for _, state := range []pb.State{pb.State_SUCCEEDED, pb.State_FAILED, pb.State_KILLED, pb.State_LOST} {
			emit(counter, "attempts_total", "Attempts that have ended.", float64(r.ended[outcome{kind, state}]),
				prometheus.Labels{"kind": kind.String(), "state": strings.ToLower(state.String())})
		}
	}
	for _, dir := range dirs {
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
