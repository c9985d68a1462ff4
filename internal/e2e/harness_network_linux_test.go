package e2e

import (
	"flag"
	"fmt"
	"os/exec"
	"syscall"
	"testing"
)

var useNamespaces = flag.Bool("namespaces", false, "run the tests that make network namespaces, which need root, iproute2, sshd and Slurm")

// A hostNetwork is hosts 1 to 3, each a network namespace, joined by a bridge in
// a fourth, which is host 0. No link leads out of them. Each host also has a /mnt of its own.
//
// The namespaces have no names: each belongs to a process that ends with the test.
type hostNetwork struct {
	*sandbox
	holders [4]int // pids; the bridge's is first
}

// hostIP is in a range that is reserved for examples.
func hostIP(host int) string {
	if host == 0 {
		return "192.0.2.254"
	}
	return fmt.Sprint("192.0.2.", host)
}

func newHostNetwork(t *testing.T) *hostNetwork {
	if !*useNamespaces {
		t.Skip("runs under make test-partition, and in .ci/run")
	}
	n := &hostNetwork{sandbox: newSandbox(t)}
	for host := range n.holders {
		holder := n.command("cat")
		holder.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS}
		_, err := holder.StdinPipe()
		check(t, err)
		n.holders[host] = n.launch(holder).cmd.Process.Pid
	}
	n.configure(0, "ip link set lo up && ip link add switch address 02:00:00:00:00:01 type bridge && "+
		"ip address add %s/24 dev switch && ip link set switch up", hostIP(0))
	for host := 1; host < len(n.holders); host++ {
		n.configure(0, "ip link add port%d type veth peer name eth0 netns %d && ip link set port%[1]d master switch up", host, n.holders[host])
		n.configure(host, "ip link set lo up && ip address add %s/24 dev eth0 && ip link set eth0 up && mount -t tmpfs own /mnt", hostIP(host))
	}
	return n
}

// on prepares a command on a host.
func (n *hostNetwork) on(host int, args ...string) *exec.Cmd {
	return n.command("nsenter", append([]string{"--target", fmt.Sprint(n.holders[host]), "--net", "--mount", "env", "-C", n.dir}, args...)...)
}

func (n *hostNetwork) configure(host int, script string, args ...any) {
	n.t.Helper()
	script = fmt.Sprintf(script, args...)
	if got := n.launch(n.on(host, "sh", "-c", script)).wait(); got.code != 0 {
		n.t.Fatalf("%s: %v", script, got)
	}
}

// cut makes a host's packets vanish, with no word to either end.
func (n *hostNetwork) cut(host int)  { n.configure(0, "ip link set port%d nomaster", host) }
func (n *hostNetwork) heal(host int) { n.configure(0, "ip link set port%d master switch", host) }

// serve runs a server on a host until the test ends, and returns once it has said that it is ready.
func (n *hostNetwork) serve(host int, ready string, args ...string) {
	n.t.Helper()
	cmd := n.on(host, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	n.launch(cmd).waitStderr(ready)
}
