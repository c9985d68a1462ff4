package datanode

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/mrmini/mrmini/proto/hdfspb"
)

const metricPrefix = "mrmini_datanode_"

type metrics struct {
	readBytes, writtenBytes, copies, verified, failedChecks, diskErrors prometheus.Counter
}

// newMetrics registers the metrics, unless registerer is nil.
func newMetrics(registerer prometheus.Registerer, usage func() *hdfspb.Usage) metrics {
	factory := promauto.With(registerer)
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: metricPrefix + name, Help: help})
	}
	gauge := func(name, help string, field func(*hdfspb.Usage) int64) {
		options := prometheus.GaugeOpts{Name: metricPrefix + name, Help: help}
		factory.NewGaugeFunc(options, func() float64 { return float64(field(usage())) })
	}
	gauge("replicas", "Replicas held.", (*hdfspb.Usage).GetReplicas)
	gauge("used_bytes", "Size of the replicas held.", (*hdfspb.Usage).GetUsedBytes)
	gauge("free_bytes", "Space left on the disk.", (*hdfspb.Usage).GetFreeBytes)
	return metrics{
		readBytes:    counter("read_bytes_total", "Bytes sent to readers."),
		writtenBytes: counter("written_bytes_total", "Bytes received from writers."),
		copies:       counter("copies_total", "Blocks copied from other datanodes."),
		verified:     counter("checks_total", "Replicas read back to verify them."),
		failedChecks: counter("failed_checks_total", "Checks that found a replica corrupt or gone."),
		diskErrors:   counter("disk_errors_total", "Failed operations on the disk."),
	}
}
