package e2e

import (
	"fmt"
	"slices"
	"strings"
)

// In one kind of job a host lacks a tool, and fails the good lines that need it just as
// steadily as every host fails the bad ones. It is never the node that faults spare.
const (
	bareHostJob = "script with bad records and a bare host"
	// chaosTool ends the lines that need the tool. They are spread over the maps.
	chaosTool      = " use:tool\n"
	chaosToolLines = 6
)

// bareHostArgs gives the job. A command knows its tracker by its working directory.
func bareHostArgs(node int) []string {
	lack := fmt.Sprintf(`/use:tool/ && index(ENVIRON["PWD"], "/tracker-%d/") { print "no tool" >"/dev/stderr"; exit 4 } `, node)
	return []string{
		"--mapper", strings.Replace(chaosIndexer, "'", "'"+lack, 1), "--reducer", "cat",
		// Each fault may use an attempt, and the bare host one before and after each.
		"-D", fmt.Sprint("mapred.map.max.attempts=", 2*faultsPerJob+2),
	}
}

// allowForALoneHost follows the rule that one host is believed when no other may be asked. If
// that can have happened, lines that need the tool may be missing, but each must be in _skipped.
func (c *chaos) allowForALoneHost(job *chaosJob, status jobStatus) {
	for _, attempt := range status.Attempts {
		if strings.Contains(attempt.Reason, "skipped input that passes on") {
			c.seen["(bare host overruled)"]++
		}
	}
	skipped := c.read("job/out/_skipped/records")
	if skipped == job.skipped || !c.mayHaveBeenRuledOut(fmt.Sprint("tracker-", job.nodes[0]+1), status) {
		return
	}
	c.seen["(bare host believed)"]++
	var kept, lost strings.Builder
	for line := range strings.Lines(job.text) {
		if strings.HasSuffix(line, chaosPoison) || strings.HasSuffix(line, chaosTool) && strings.Contains("\n"+skipped, "\n"+line) {
			lost.WriteString(line)
		} else {
			kept.WriteString(line)
		}
	}
	job.records, job.parts, job.skipped = strings.Count(kept.String(), "\n"), chaosIndex(kept.String()), lost.String()
}

// mayHaveBeenRuledOut reports whether a job had a reason not to ask a tracker for a check. Even
// the spared one can expire on a busy machine, or lose attempts to a fault of all the nodes.
func (c *chaos) mayHaveBeenRuledOut(tracker string, status jobStatus) bool {
	const checksOfAHost = 2 // which is also less than the failures that bar it
	wasted := 0
	for _, attempt := range status.Attempts {
		if attempt.Tracker == tracker && attempt.isMap() && (attempt.State == "FAILED" || attempt.State == "LOST") {
			wasted++
		}
	}
	return wasted >= checksOfAHost || slices.ContainsFunc(c.events(status.ID, "tracker-lost", "tracker-blacklisted", "tracker-barred"),
		func(e jobEvent) bool { return e.Tracker == tracker })
}
