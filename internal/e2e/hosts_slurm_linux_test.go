package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

// startSlurm makes host 0 the controller and the node n1, with one CPU. Host 2, which does
// not see the user's files, is n2, with two.
func startSlurm(t *testing.T) *sshHosts {
	n := newSSHHosts(t)
	name, err := os.Hostname()
	check(t, err)
	name, _, _ = strings.Cut(name, ".")
	dir, err := os.MkdirTemp("", "slurm") // A socket's path must be short.
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	n.write(dir+"/cgroup.conf", "CgroupPlugin=cgroup/v1\n") // which needs nothing of the machine while it is unused
	n.write(dir+"/slurm.conf", strings.NewReplacer("DIR", dir, "NAME", name, "IP0", hostIP(0), "IP2", hostIP(2)).Replace(`
ClusterName=test
SlurmctldHost=NAME(IP0)
AuthInfo=socket=DIR/munge,cred_expire=5
SlurmUser=root
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
StateSaveLocation=DIR/state
SlurmdSpoolDir=DIR/spool-%n
SlurmctldPidFile=DIR/controller.pid
SlurmdPidFile=DIR/%n.pid
NodeName=n1 NodeHostname=NAME NodeAddr=IP0 Port=17001 CPUs=1
NodeName=n2 NodeHostname=NAME NodeAddr=IP2 Port=17002 CPUs=2
PartitionName=all Nodes=ALL Default=YES
`))
	t.Cleanup(func() { // Those of a test that has failed outlive their slurmd.
		for _, pid := range append(n.processesOn(0, "slurmstepd"), n.processesOn(2, "slurmstepd")...) {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended.
		}
	})
	n.env = append(n.env, "SLURM_CONF="+dir+"/slurm.conf")
	check(t, os.WriteFile(dir+"/key", []byte(strings.Repeat("made up ", 8)), 0o600))
	n.serve(0, "work threads", "munged", "-F", "-f", "--key-file="+dir+"/key", "--socket="+dir+"/munge",
		"--pid-file="+dir+"/munge.pid", "--seed-file="+dir+"/seed")
	n.serve(0, "Running as primary", "slurmctld", "-D")
	n.serve(0, "slurmd started", "slurmd", "-D", "-N", "n1")
	n.serve(2, "slurmd started", "slurmd", "-D", "-N", "n2")
	return n
}

func (n *sshHosts) slurm(args ...string) string {
	n.t.Helper()
	got := n.launch(n.on(0, args...)).wait()
	if got.code != 0 {
		n.t.Fatalf("%q: %v", args, got)
	}
	return strings.TrimSpace(got.stdout)
}

func TestSlowHostsOfSlurmGiveTheExactOutputThroughFaults(t *testing.T) {
	t.Parallel()
	n := startSlurm(t)
	files := n.writeFiles(12, 3)

	// In salloc: a killed tracker, a killed agent, and a lost srun.
	job := n.launch(n.on(0, "salloc", "--nodes=2", "--exclusive", mrminiPath, "run", "--slurm", "--mapper", n.behind(splitWords),
		"--reducer", countedWords, "--reducers", "2", "--split-size", "30KiB", "--input", "in", "--output", "counts"))
	n.waitHeld(3)
	for host, slots := range map[int]int{0: 1, 2: 2} {
		if n.processesOn(host, fmt.Sprintf("--map-slots %d --reduce-slots %[1]d", slots)) == nil {
			t.Errorf("host %d has no tracker with %d slots", host, slots)
		}
	}
	n.killOn(2, "tasktracker")
	job.waitStderr("n2 is back after a restart")
	n.killOn(0, "agent job")
	job.waitStderr("n1 is back after a restart")
	n.killOn(0, "--nodelist=n2")
	job.waitStderr("n2: its agent or its connection has ended")
	n.open()
	if got := job.wait(); got.code != 0 {
		t.Fatal(got)
	}
	n.checkWordCount("counts", joined(files))

	// In sbatch: a node gets SIGTERM, and then the script is requeued. One failed attempt would fail the job.
	n.gate = newGate(n.sandbox, t.TempDir())
	n.write("job.sh", fmt.Sprintf("#!/bin/bash\n%s each \"$1\" --slurm --tries 1 --input in --output out\n", mrminiPath))
	id := n.slurm("sbatch", "--parsable", "--nodes=2", "--exclusive", "--open-mode=append", "--output=log", "job.sh", n.behind(upperCase))
	waitLog := func(text string) {
		t.Helper()
		if !eventually(t.Context(), func() bool { return n.exists("log") && strings.Contains(n.read("log"), text) }) {
			t.Fatalf("the job never printed %q:\n%s\n%s", text, n.read("log"), n.slurm("squeue"))
		}
	}
	n.waitHeld(3)
	waitLog("3 done")
	step := n.slurm("squeue", "--steps", "--noheader", "--nodelist=n2", "--format=%i")
	n.launch(n.on(0, "scancel", "--signal=TERM", step)).wait() // Slurm 22 reports an error even so.
	waitLog("n2: its agent has handed its work back")
	n.slurm("scontrol", "requeue", id)
	waitUntil(t, "the job is pending", func() bool { return n.slurm("squeue", "--noheader", "--format=%T") == "PENDING" })
	n.open()
	// Slurm starts it again once cred_expire has passed. A node would refuse it in the second of its requeue.
	waitLog("SUCCEEDED")
	checkContains(t, n.read("log"), "Resuming")
	n.checkUpperCase(files)
	n.checkFreeFilesRanOnce()

	waitUntil(t, "the job has left the queue", func() bool { return n.slurm("squeue", "--noheader") == "" })
	waitUntil(t, "n2 has no process left", func() bool { return n.processesOn(2, "mrmini ") == nil })
	checkNoKeyIn(t, fmt.Sprintf("/proc/%d/root%s/", n.holders[2], n.state))
}
