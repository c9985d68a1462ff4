// Package remote starts this binary on another host, as `mrmini agent`, and talks to it.
//
// The system's ssh or srun runs bash there, and all else goes through its standard input: a
// script, the binary unless the host has it, and then messages as lines of JSON. So no text
// passes through a login shell, and no secret is ever an argument.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mrmini/mrmini/internal/base/hostlist"
)

// maxHosts bounds a list of hosts, each of which takes a process here.
const maxHosts = 256

// SSHVariable names the variable that holds a command to use in place of ssh.
const SSHVariable = "MRMINI_SSH"

// A Host is a machine, and the way to run a command on it.
type Host struct {
	Name string // without the user
	// CPUs is how many Slurm has allocated there. It is 0 for a host that is reached by ssh.
	CPUs int

	login   string
	command []string // runs bash there
}

// loginForm admits no word that ssh, or a ProxyCommand's shell, could take for more than a name.
var loginForm = regexp.MustCompile(`^(?:ssh://)?(?:\w[\w.+-]*@)*([\w:\[][\w.:%\[\]-]*)$`)

// ParseLogins reads the value of --hosts: a list with commas, or @FILE.
func ParseLogins(value string) (logins []string, err error) {
	if file, isFile := strings.CutPrefix(value, "@"); !isFile {
		logins = strings.FieldsFunc(value, func(char rune) bool { return strings.ContainsRune(", \t\r\n", char) })
	} else if logins, err = hostlist.Read(file); err != nil {
		return nil, err
	}
	if len(logins) == 0 || len(logins) > maxHosts {
		return nil, fmt.Errorf("it names %d hosts: want 1 to %d", len(logins), maxHosts)
	}
	for i, login := range logins {
		if !loginForm.MatchString(login) {
			return nil, fmt.Errorf("%q is no host: want a name, an address or an alias of ssh's, with or without USER@", login)
		}
		if slices.ContainsFunc(logins[:i], func(other string) bool { return NameOf(other) == NameOf(login) }) {
			return nil, fmt.Errorf("it names %s twice; one tracker there uses all its cores", NameOf(login))
		}
	}
	return logins, nil
}

// NameOf returns the name of a login's host, or "" if ParseLogins would refuse it.
func NameOf(login string) string {
	if match := loginForm.FindStringSubmatch(login); match != nil {
		return match[1]
	}
	return ""
}

// OverSSH returns the host of a login. ssh is a line of shell to use in place of that command, or empty.
func OverSSH(login, ssh string) Host {
	ssh = cmp.Or(strings.TrimSpace(ssh), "ssh")
	// Like rsync, this gives another program nothing but the host and the command.
	if strings.Fields(ssh)[0] == "ssh" {
		ssh += " -T -o BatchMode=yes -o ConnectTimeout=10 -o ServerAliveInterval=10"
	}
	return Host{Name: NameOf(login), login: login, command: []string{"/bin/sh", "-c", "exec " + ssh + ` "$@"`, "ssh", login, "bash"}}
}

// cpuCount matches an item of SLURM_JOB_CPUS_PER_NODE, as in "8" or "8(x3)".
var cpuCount = regexp.MustCompile(`(\d+)(?:\(x(\d+)\))?`)

// Allocation returns the nodes of the Slurm job in which this runs.
func Allocation(ctx context.Context) ([]Host, error) {
	nodes, cpusPerNode := os.Getenv("SLURM_JOB_NODELIST"), os.Getenv("SLURM_JOB_CPUS_PER_NODE")
	if nodes == "" {
		return nil, errors.New("--slurm needs an allocation: run this command inside sbatch or salloc")
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	listed, err := exec.CommandContext(ctx, "scontrol", "show", "hostnames", nodes).Output()
	if err != nil {
		return nil, fmt.Errorf("scontrol cannot list the nodes %q: %w", nodes, err)
	}
	names := strings.Fields(string(listed))
	var hosts []Host
	for _, item := range cpuCount.FindAllStringSubmatch(cpusPerNode, -1) {
		cpus, _ := strconv.Atoi(item[1])
		repeats, _ := strconv.Atoi(cmp.Or(item[2], "1"))
		for ; repeats > 0 && len(hosts) < len(names); repeats-- {
			name := names[len(hosts)]
			hosts = append(hosts, Host{Name: name, CPUs: cpus, command: []string{
				"srun", "--overlap", "--whole", "--nodes=1", "--ntasks=1", "--ntasks-per-node=1", "--nodelist=" + name,
				"--cpu-bind=none", "--export=ALL", "--job-name=mrmini", "--quiet", "bash",
			}})
		}
	}
	if len(hosts) != len(names) || len(hosts) == 0 || len(hosts) > maxHosts {
		return nil, fmt.Errorf("the allocation has %d nodes and the CPUs %q: want 1 to %d nodes, each with its CPUs",
			len(names), cpusPerNode, maxHosts)
	}
	return hosts, nil
}
