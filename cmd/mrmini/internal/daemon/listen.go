package daemon

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/netaddr"
	"github.com/mrmini/mrmini/internal/rpc"
)

// MasterAddress returns where a master listens: at a flag's value if one is given, and
// otherwise at the first of the cluster's addresses that is free on this host. So every
// master's host can run the same command.
func (d *Daemon) MasterAddress(flag, given, described string) (string, error) {
	if given != "" || described == "" {
		return d.warnOfLoopback(flag, given), nil
	}
	var failures []error
	for _, address := range rpc.SplitAddresses(described) {
		listener, err := net.Listen("tcp", address)
		if err == nil {
			return d.warnOfLoopback(flag, address), listener.Close()
		}
		failures = append(failures, err)
	}
	return "", fmt.Errorf("cannot listen at %s on this host; behind NAT, give %s:\n%w", described, flag, errors.Join(failures...))
}

// NodeAddress returns where a node listens: at the given address if there is one, and
// otherwise at that from which this host reaches a master, or a list of them.
func (d *Daemon) NodeAddress(given, masters string) string {
	const lookupTimeout = 10 * time.Second
	if given != "" {
		return d.warnOfLoopback("--listen", given)
	}
	var peers []string
	for _, address := range rpc.SplitAddresses(masters) {
		host, _, _ := net.SplitHostPort(address)
		peers = append(peers, host)
	}
	return net.JoinHostPort(netaddr.Own(lookupTimeout, peers...)[0], "0")
}

// warnOfLoopback passes on an address. It warns if a host name, which other hosts may dial, makes
// a listener that they cannot reach. Debian's /etc/hosts gives a host's own name 127.0.1.1.
func (d *Daemon) warnOfLoopback(flag, address string) string {
	host, port, _ := net.SplitHostPort(address)
	resolved, err := net.ResolveTCPAddr("tcp", address) // as net.Listen does
	if err == nil && resolved.IP.IsLoopback() && net.ParseIP(host) == nil && !strings.HasPrefix(host, "localhost") {
		d.Log.Warn("other hosts cannot connect: on this host the name resolves to loopback",
			"name", host, "resolved", resolved.IP.String(),
			"cure", "correct /etc/hosts, or give "+flag+" "+net.JoinHostPort("0.0.0.0", port))
	}
	return address
}
