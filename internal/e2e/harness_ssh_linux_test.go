package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"
)

// sshHosts are a hostNetwork whose user is on host 0, and reaches the others by a real ssh as
// h1, h2 and h3. Each has a home of its own, and nothing in the user's working directory.
type sshHosts struct {
	*hostNetwork
	*gate
	common string // a directory that all see
}

func newSSHHosts(t *testing.T) *sshHosts {
	n := &sshHosts{hostNetwork: newHostNetwork(t), common: t.TempDir()}
	n.gate = newGate(n.sandbox, n.common)
	n.configure(0, "ssh-keygen -q -N '' -t ed25519 -f %s/key", n.common)
	n.write(n.common+"/known", "192.0.2.* "+n.read(n.common+"/key.pub"))
	config := ""
	check(t, os.Mkdir(n.state, 0o700))
	for host := 1; host <= 3; host++ {
		config += fmt.Sprintf("Host h%d\n HostName %s\n", host, hostIP(host))
		n.configure(host, "mount -t tmpfs own /run && mkdir /run/sshd && mount -t tmpfs own %s && mount -t tmpfs own %s", n.state, n.dir)
	}
	n.write(n.common+"/config", config+fmt.Sprintf("Host *\n IdentityFile %s/key\n UserKnownHostsFile %[1]s/known\n", n.common))
	n.env = append(n.env, "MRMINI_SSH=ssh -F "+n.common+"/config")
	n.mrmini = append(n.on(0).Args, mrminiPath)
	return n
}

// startSSHD gives each session the sandbox's marker, and with it the host's own state directory.
func (n *sshHosts) startSSHD(hosts ...int) {
	sshd, err := exec.LookPath("sshd")
	check(n.t, err)
	for _, host := range hosts {
		n.serve(host, "Server listening", sshd, "-D", "-e", "-f", "/dev/null", "-h", n.common+"/key", "-o", "PidFile=none",
			"-o", "AuthorizedKeysFile="+n.common+"/key.pub", "-o", "StrictModes=no", "-o", "SetEnv=HOME=/mnt "+n.marker())
	}
}

// processesOn returns the pids of a host's processes whose command lines hold some text.
func (n *hostNetwork) processesOn(host int, text string) (pids []int) {
	network := func(pid int) string {
		link, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", pid)) // It may have ended.
		return link
	}
	all, err := procfs.AllProcs()
	check(n.t, err)
	for _, process := range all {
		arguments, _ := process.CmdLine()
		if network(process.PID) == network(n.holders[host]) && len(arguments) > 0 && strings.Contains(strings.Join(arguments, " "), text) {
			pids = append(pids, process.PID)
		}
	}
	return pids
}

func (n *hostNetwork) killOn(host int, text string) {
	n.t.Helper()
	var pids []int
	waitUntil(n.t, fmt.Sprintf("host %d runs %q", host, text), func() bool {
		pids = n.processesOn(host, text)
		return pids != nil
	})
	check(n.t, syscall.Kill(pids[0], syscall.SIGKILL))
}

// checkNothingLeft waits until each host has only its holder and its sshd, and looks for a key in its files.
func (n *sshHosts) checkNothingLeft() {
	n.t.Helper()
	for host := 1; host <= 3; host++ {
		waitUntil(n.t, fmt.Sprintf("host %d has no process left", host), func() bool {
			return len(n.processesOn(host, "")) == 1+len(n.processesOn(host, "[listener]"))
		})
		checkNoKeyIn(n.t, fmt.Sprintf("/proc/%d/root%s/", n.holders[host], n.state))
	}
}

func checkNoKeyIn(t testing.TB, dir string) {
	t.Helper()
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && entry.Name() != "mrmini" {
			if content, _ := os.ReadFile(path); strings.Contains(string(content), "PRIVATE KEY") {
				t.Errorf("%s holds a key", path)
			}
		}
		return err
	}))
}

// A gate holds some of a job's files until the test opens it, and notes each file that a command begins.
type gate struct {
	user  *sandbox
	place string // a directory that every host sees
}

func newGate(s *sandbox, dir string) *gate { return &gate{s, dir} }

// writeFiles makes the directory "in", and returns its files' contents. Those after the
// first few wait at the gate.
func (g *gate) writeFiles(count, free int) map[string]string {
	files := map[string]string{}
	for i := range count {
		name := fmt.Sprintf("%02d-free", i)
		if i >= free {
			name = fmt.Sprintf("%02d-held", i)
		}
		files[name] = sampleText(uint64(i), 20<<10)
		g.user.write("in/"+name, files[name])
	}
	return files
}

// behind returns a command that passes the gate, and then runs another.
func (g *gate) behind(command string) string {
	return fmt.Sprintf(`echo "$map_input_file" >>'%s/begun'; `+
		`[[ $map_input_file = *free ]] || until [ -e '%[1]s/open' ]; do sleep 0.05; done; %s`, g.place, command)
}

func (g *gate) open() { g.user.write(g.place+"/open", "") }

func (g *gate) begun() []string {
	text, _ := os.ReadFile(g.place + "/begun") // None may have begun.
	return strings.Fields(string(text))
}

// waitHeld waits until so many commands have come to the gate.
func (g *gate) waitHeld(count int) {
	g.user.t.Helper()
	waitUntil(g.user.t, "commands wait at the gate", func() bool {
		return len(slices.DeleteFunc(g.begun(), func(path string) bool { return strings.HasSuffix(path, "free") })) >= count
	})
}

// checkFreeFilesRanOnce is for a job that was cut short after they were done.
func (g *gate) checkFreeFilesRanOnce() {
	g.user.t.Helper()
	free := slices.DeleteFunc(g.begun(), func(path string) bool { return !strings.HasSuffix(path, "free") })
	if slices.Sort(free); len(free) == 0 || len(slices.Compact(slices.Clone(free))) != len(free) {
		g.user.t.Errorf("the files that were done ran as %q", free)
	}
}

const (
	upperCase    = "tr a-z A-Z <{in}"
	splitWords   = `tr -s ' ' '\n'`
	countedWords = `uniq -c | awk '{ print $2 "\t" $1 }'`
)

// checkUpperCase checks that "out" is from an each of upperCase.
func (s *sandbox) checkUpperCase(files map[string]string) {
	s.t.Helper()
	for name, text := range files {
		checkText(s.t, name, s.read("out/"+name), strings.ToUpper(text))
	}
}

func joined(files map[string]string) (text string) {
	for _, content := range files {
		text += content
	}
	return text
}
