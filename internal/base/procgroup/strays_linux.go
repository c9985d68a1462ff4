package procgroup

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Finding strays
//
// A stray is a descendant that has left the group, as under timeout or setsid. Once
// its parent has died, neither its ids nor its ancestry tell where it came from, and
// a cgroup or a PID namespace needs privileges. So the leader gets a mark that all
// its descendants inherit: a random value of RLIMIT_LOCKS, a limit that Linux keeps
// for each process and has not enforced since 2.4. Unlike a variable, it survives
// `env -i`, and it is read without touching the memory of a process that may hang.

// leastMark is above any limit that a person would set. Marks are below twice that.
const leastMark = 1 << 62

// sweepScript kills the strays if the process that started the group dies, which ends the
// script's input. It makes several passes, since they may be forking. It is a shell
// because that starts in a fraction of the time that a Go program takes.
const sweepScript = `trap '' HUP; PATH=/usr/bin:/bin:$PATH; read -r _; for pass in 1 2 3 4 5; do ` +
	`kill -9 $(grep -ls "^Max file locks  *$MARK " /proc/[0-9]*/limits | cut -d/ -f3); done; rm -f -- "$TEMP_FILE"`

// markStrays marks a leader that has just started, and returns a function that kills
// every process with its mark. If this process dies first, they are killed all the
// same, and tempFile is removed.
//
// It does what the system allows: without /bin/sh, strays outlive our death. Within a
// group that has a mark it does nothing, so that the outer group still finds them all.
func markStrays(leader int, tempFile string) (kill func()) {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &limit) != nil || limit.Cur/leastMark == 1 {
		return func() {}
	}
	mark := leastMark + rand.Uint64N(leastMark)
	if unix.Prlimit(leader, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: mark, Max: limit.Max}, nil) != nil {
		return func() {}
	}
	sweeper := exec.Command("/bin/sh", "-c", sweepScript)
	sweeper.Dir = "/"
	sweeper.Env = append(os.Environ(), fmt.Sprint("MARK=", mark), "TEMP_FILE="+tempFile)
	sweeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // A signal to our group must spare it.
	_, err := sweeper.StdinPipe()                             // Wait closes it.
	if err == nil {
		err = sweeper.Start()
	}
	return func() {
		killMarked(mark)
		if err == nil {
			_, _ = sweeper.Process.Kill(), sweeper.Wait()
		}
	}
}

// killMarked looks again until it finds nobody new, since a process can fork until it
// has been signalled.
func killMarked(mark uint64) {
	killed := map[int]bool{}
	for found := true; found; {
		found = false
		all, _ := procfs.AllProcs() // Without /proc, only the group can be killed.
		for _, process := range all {
			var limit unix.Rlimit
			err := unix.Prlimit(process.PID, unix.RLIMIT_LOCKS, nil, &limit)
			if err == nil && limit.Cur == mark && !killed[process.PID] {
				_ = syscall.Kill(process.PID, syscall.SIGKILL) // It may have ended.
				killed[process.PID], found = true, true
			}
		}
	}
}
