package cluster

// TrackerPIDs returns the process of each tracker of a local cluster, by its address.
// That is 0 for one that does not run.
func (c *Cluster) TrackerPIDs() map[string]int {
	pids := map[string]int{}
	if !c.IsOnThisMachine() {
		return pids
	}
	for _, d := range c.daemons() {
		if d.role == taskTracker {
			pids[d.address] = c.statusOf(d).PID
		}
	}
	return pids
}
