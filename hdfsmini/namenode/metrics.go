package namenode

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mrmini/mrmini/proto/hdfspb"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("mrmini_namenode_"+name, help, labels, nil)
}

var (
	safeModeMetric  = describe("safe_mode", "1 while the NameNode waits for block reports.")
	filesMetric     = describe("files", "Files in the store.")
	bytesMetric     = describe("file_bytes", "Size of all files, before replication.")
	blocksMetric    = describe("blocks", "Blocks of all files.")
	unhealthyMetric = describe("hurt_blocks", "Blocks that lack replicas.", "harm")
	datanodesMetric = describe("datanodes", "Datanodes in each state.", "state")
)

// A collector reads the NameNode's state when it is scraped.
type collector struct{ service *service }

func (c collector) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(c, out) }

func (c collector) Collect(out chan<- prometheus.Metric) {
	gauge := func(metric *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, float64(value), labels...)
	}
	report := locked(c.service, c.service.blocks.Report)
	health := report.GetHealth()
	var safeMode int64
	if report.GetSafeMode() != "" {
		safeMode = 1
	}
	gauge(safeModeMetric, safeMode)
	gauge(filesMetric, health.GetFiles())
	gauge(bytesMetric, health.GetBytes())
	gauge(blocksMetric, health.GetBlocks())
	gauge(unhealthyMetric, health.GetUnderReplicated(), "under_replicated")
	gauge(unhealthyMetric, health.GetCorrupt(), "corrupt")
	gauge(unhealthyMetric, health.GetMissing(), "missing")
	nodes := map[hdfspb.DatanodeState]int64{}
	for _, node := range report.GetDatanodes() {
		nodes[node.GetLocation().GetState()]++
	}
	for state := hdfspb.DatanodeState_LIVE; state <= hdfspb.DatanodeState_REFUSED; state++ {
		gauge(datanodesMetric, nodes[state], strings.ToLower(state.String()))
	}
}
