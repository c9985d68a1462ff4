package e2e

import (
	"os"
	"strings"
	"testing"
)

func TestRestoreSaysWhatIsLostAndKeepsItsBlocks(t *testing.T) {
	t.Parallel()
	withOneAndThreeMasters(t, testRestore)
}

func testRestore(t *testing.T, flags []string) {
	c := startCluster(t, append(flags, "--trackers", "1", "--datanodes", "1",
		"-D", "dfs.block.size=16KiB", "-D", "dfs.replication=1")...)
	text := sampleText(1, 10<<10)
	c.dfsPut("/old", text)
	// This file is an upload in the backup, with a block on the datanode.
	put, stdin := c.dfsStartPut("/unfinished")
	dfsFeed(t, stdin, sampleText(2, 2<<20))
	replicas := func() int { return len(c.dfsFiles("datanode-1", "blk_*[0-9]")) }
	waitUntil(t, "a block of the upload", func() bool { return replicas() > 1 })
	c.run("cluster", "backup", "masters.zip")
	check(t, stdin.Close())
	if result := put.wait(); result.code != 0 {
		t.Fatal(result)
	}
	c.dfsPut("/new", text)
	c.run("fs", "mv", "/old", "/moved")
	forgotten := c.runJob("wordcount", "--input", "hdfs:///new", "--output", "first")
	before := replicas()

	checkContains(t, c.expect(1, "cluster", "restore", "masters.zip").stderr, "mrmini cluster stop")
	c.run("cluster", "stop")
	losses := []string{
		forgotten.ID + " is forgotten", "hdfs:///new was written since", "hdfs:///unfinished was written since",
		"hdfs:///moved is at hdfs:///old again",
	}
	checkContains(t, c.run("cluster", "restore", "--dry-run", "masters.zip"), losses...)
	checkContains(t, c.run("cluster", "restore", "masters.zip"), losses...)
	c.run("cluster", "start")

	checkText(t, "the old file", c.fsRun("cat /old"), text)
	c.expect(1, "fs", "test", "-e", "/new")
	if again := c.runJob("wordcount", "--input", "hdfs:///old", "--output", "second"); again.ID == forgotten.ID {
		t.Errorf("%s is used again", again.ID)
	}
	checkContains(t, c.run("fs", "orphans"), "of 2 unknown files")
	if now := replicas(); now != before {
		t.Fatalf("the datanode has %d replicas, and had %d", now, before)
	}
	c.run("fs", "orphans", "--delete")
	waitUntil(t, "the orphans to go", func() bool { return replicas() == 1 })
	checkText(t, "the old file", c.fsRun("cat /old"), text)
}

func TestARunningJobOutlivesTheMastersDisksThroughABackup(t *testing.T) {
	t.Parallel()
	withOneAndThreeMasters(t, testRestoreInMidJob)
}

func testRestoreInMidJob(t *testing.T, flags []string) {
	c := startCluster(t, append(flags, "--trackers", "1", "--datanodes", "1", "-D", "dfs.replication=1")...)
	text := sampleText(3, 4<<10)
	c.dfsPut("/text", text)
	gate := c.path("gate")
	c.write("mapper", "#!/bin/bash\nuntil [ -e '"+gate+"' ]; do sleep 0.02; done\nexec cat\n")
	job := c.submit("--file", "mapper", "--mapper", "./mapper", "--reducer", "cat",
		"--input", "hdfs:///text", "--output", "out")
	c.waitEvent(job, "attempt-started")
	c.run("cluster", "backup", "masters.zip")
	c.run("cluster", "stop")
	checkContains(t, c.expect(1, "cluster", "backup", "masters.zip").stderr, "no backup was written", "JobTracker")

	// The tracker's go too, so that the shipped file can come only from the backup.
	for _, daemon := range c.status().Processes {
		for _, dir := range daemon.Dirs {
			if daemon.Name != "datanode-1" {
				check(t, os.RemoveAll(dir))
			}
		}
	}
	checkContains(t, c.run("cluster", "restore", "masters.zip"), "every job submitted since", "every file written since")
	c.write("gate", "")
	c.run("cluster", "start", "--masters", "3") // A backup of one master serves three too.
	c.waitEnd(job, "SUCCEEDED")
	checkText(t, "the output", sortLines(c.output("out")), sortLines(text))
}

func TestARevivedJobReplacesNoNewerOutputAndPublishesNoLostData(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "--datanodes", "1", "--map-slots", "1",
		"-D", "dfs.replication=1", "-D", "dfs.client.retry.window.base=10ms", "-D", "mrmini.heartbeat.interval=2s")
	overwrite := func(mapper, input, output string) []string {
		return []string{"--overwrite", "--mapper", mapper, "--reducers", "0", "--split-size", "2", "--input", input, "--output", output}
	}
	c.runJob(overwrite("cat", c.write("good", "g\n"), "hdfs:///out")...)
	// The first has staged a part and holds the only slot, so the second is queued.
	gated := "cat; [ $mapreduce_task_partition = 0 ] || until [ -e '" + c.path("gate") + "' ]; do sleep 0.02; done"
	staged := c.submit(overwrite(gated, c.write("two", "a\nb\n"), "hdfs:///out")...)
	c.waitJob(staged, "its second map runs", func(job jobStatus) bool { return job.Maps.Done == 1 && job.Maps.Running == 1 })
	queued := c.submit(overwrite("cat", c.write("older", "o\n"), "out")...)
	replicas := func() int { return len(c.dfsFiles("datanode-1", "blk_*[0-9]")) }
	before := replicas()
	c.run("cluster", "backup", "masters.zip")

	c.run("job", "kill", queued)
	c.run("job", "kill", staged)
	c.run("job", "rm", staged)
	waitUntil(t, "the staged block is deleted", func() bool { return replicas() < before })
	c.write("gate", "")
	c.runJob(overwrite("cat", c.write("newer", "n\n"), "out")...)
	c.run("cluster", "stop")
	c.run("cluster", "restore", "masters.zip")
	c.run("cluster", "start")

	checkContains(t, c.waitEnd(queued, "FAILED").Error, "has changed since the job was submitted")
	checkText(t, "the newer output", c.output("out"), "n\n")
	checkContains(t, c.waitEnd(staged, "FAILED").Error, "the data of part-00000 was lost")
	checkText(t, "the good output", c.fsRun("cat /out/part-00000"), "g\n")
}

func TestAJobWaitsForStagedDataThatIsOutOfReachAndCanBeKilled(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "--datanodes", "1", "-D", "dfs.replication=1", "-D", "dfs.client.retry.window.base=10ms")
	// Only the first map writes, so the second needs no datanode.
	mapper := "[ $mapreduce_task_partition = 0 ] && exec cat; until [ -e '" + c.path("gate") + "' ]; do sleep 0.02; done"
	job := c.submit("--mapper", mapper, "--reducers", "0", "--split-size", "2",
		"--input", c.write("in", "a\nb\n"), "--output", "hdfs:///out")
	c.waitJob(job, "a part is staged", func(job jobStatus) bool { return job.Maps.Done == 1 })
	c.kill("datanode-1")
	waitUntil(t, "the NameNode knows", func() bool { return !strings.Contains(c.run("fs", "report", "--json"), `"live"`) })
	c.write("gate", "")
	checkContains(t, c.waitEvent(job, "storage-wait").Text, "a staged file is out of reach")
	c.run("job", "kill", job)
	c.waitEnd(job, "KILLED")
	c.expect(1, "fs", "test", "-e", "/out")
}
