package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// resourceUse is what a daemon holds, by its own metrics.
type resourceUse struct{ goroutines, descriptors, residentMiB int }

// clusterUse is by daemon.
type clusterUse map[string]resourceUse

func (c *chaos) usage() clusterUse {
	use := clusterUse{}
	for _, d := range c.daemons {
		metrics := scrape(c.t, d.Metrics)
		use[d.Name] = resourceUse{
			int(metrics["go_goroutines"]), int(metrics["process_open_fds"]), int(metrics["process_resident_memory_bytes"]) >> 20,
		}
	}
	return use
}

// forAnyRole allows each of several masters as much as their leader uses.
func (fresh clusterUse) forAnyRole() clusterUse {
	for _, kind := range []string{"jobtracker-", "namenode-"} {
		var most resourceUse
		for name, u := range fresh {
			if strings.HasPrefix(name, kind) && u.goroutines > most.goroutines {
				most = u
			}
		}
		for name := range fresh {
			if strings.HasPrefix(name, kind) {
				fresh[name] = most
			}
		}
	}
	return fresh
}

// near allows for connections that are kept to peers, and for freed memory
// that the runtime has not yet returned. A connection to a leader comes with
// one to each of the masters, through which they are watched. Several
// JobTrackers also keep shipped files in their journal and their log, both mapped.
func (u resourceUse) near(fresh resourceUse, masters int) bool {
	spareMiB := 48 * masters
	if raceDetector() {
		spareMiB *= 8
	}
	return u.goroutines <= fresh.goroutines+45*masters && u.descriptors <= fresh.descriptors+10*masters &&
		u.residentMiB <= fresh.residentMiB+spareMiB
}

func (fresh clusterUse) compare(now clusterUse) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%-12s%14s%14s%14s\n", "start, end:", "goroutines", "descriptors", "resident MiB")
	for _, name := range slices.Sorted(maps.Keys(fresh)) {
		a, b := fresh[name], now[name]
		fmt.Fprintf(&text, "%-12s%9d,%4d%9d,%4d%9d,%4d\n", name, a.goroutines, b.goroutines, a.descriptors, b.descriptors, a.residentMiB, b.residentMiB)
	}
	return text.String()
}

// checkSettled waits until a healed cluster with no job and no file is as it
// was when it started.
func (c *chaos) checkSettled(fresh clusterUse) {
	var left string
	if !eventually(c.t.Context(), func() bool { left = c.leftover(fresh); return left == "" }) {
		c.t.Fatalf("after the job, %s", left)
	}
}

func (c *chaos) leftover(fresh clusterUse) string {
	if files := append(c.find(c.dirsOf("tracker-"), "jobs/*"), c.find(c.dirsOf("datanode-"), "blocks-*/*")...); files != nil {
		return fmt.Sprintf("files are left: %q", files)
	}
	if processes := c.processes(); len(processes) != len(c.daemons) {
		return fmt.Sprintf("the processes are not the %d daemons: %v", len(c.daemons), processes)
	}
	now := c.usage()
	for name, use := range now {
		if !use.near(fresh[name], c.masters) {
			return fmt.Sprintf("%s holds too much:\n%s", name, fresh.compare(now))
		}
	}
	for _, tracker := range c.trackers() {
		// A killed worker counts against its tracker, which then still works.
		if tracker.State != "healthy" && tracker.State != "graylisted" || tracker.RunningMaps+tracker.RunningReduces > 0 ||
			slices.ContainsFunc(tracker.Dirs, func(dir struct{ Path, Problem string }) bool { return dir.Problem != "" }) {
			return fmt.Sprintf("a tracker is not back: %+v", tracker)
		}
	}
	store := scrape(c.t, c.leader("namenode").Metrics)
	if live, files := store[`mrmini_namenode_datanodes{state="live"}`], store["mrmini_namenode_files"]; live != chaosNodes || files != 0 {
		return fmt.Sprintf("the store has %v live datanodes and %v files", live, files)
	}
	return ""
}
