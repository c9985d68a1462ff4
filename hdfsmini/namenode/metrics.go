package namenode

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mrmini/mrmini/proto/hdfspb"
)

// collect reads the NameNode's state when it is scraped.
func (s *service) collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, value int64, labels prometheus.Labels) {
		description := prometheus.NewDesc("mrmini_namenode_"+name, help, nil, labels)
		out <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, float64(value))
	}
	report := locked(s, s.blocks.Report)
	health := report.GetHealth()
	var safeMode int64
	if report.GetSafeMode() != "" {
		safeMode = 1
	}
	gauge("safe_mode", "1 while the NameNode waits for block reports.", safeMode, nil)
	gauge("files", "Files in the store.", health.GetFiles(), nil)
	gauge("file_bytes", "Size of all files, before replication.", health.GetBytes(), nil)
	gauge("blocks", "Blocks of all files.", health.GetBlocks(), nil)
	for harm, blocks := range map[string]int64{
		"under_replicated": health.GetUnderReplicated(), "corrupt": health.GetCorrupt(), "missing": health.GetMissing(),
	} {
		gauge("hurt_blocks", "Blocks that lack replicas.", blocks, prometheus.Labels{"harm": harm})
	}
	nodes := map[hdfspb.DatanodeState]int64{}
	for _, node := range report.GetDatanodes() {
		nodes[node.GetLocation().GetState()]++
	}
	for state := hdfspb.DatanodeState_LIVE; state <= hdfspb.DatanodeState_REFUSED; state++ {
		labels := prometheus.Labels{"state": strings.ToLower(state.String())}
		gauge("datanodes", "Datanodes in each state.", nodes[state], labels)
	}
}
