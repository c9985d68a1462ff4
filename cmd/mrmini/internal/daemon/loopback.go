package daemon

import (
	"net"
	"strings"

	"github.com/hashicorp/go-hclog"
)

// warnOfLoopback warns if a host name, which other hosts may dial, makes a listener
// that they cannot reach. Debian's /etc/hosts gives a host's own name 127.0.1.1.
func warnOfLoopback(log hclog.Logger, flag, address string) {
	host, port, err := net.SplitHostPort(address)
	if err != nil || net.ParseIP(host) != nil || strings.HasPrefix(host, "localhost") {
		return
	}
	resolved, err := net.ResolveTCPAddr("tcp", address) // as net.Listen does
	if err != nil || !resolved.IP.IsLoopback() {
		return
	}
	log.Warn("other hosts cannot connect: on this host the name resolves to loopback",
		"name", host, "resolved", resolved.IP.String(),
		"cure", "correct /etc/hosts, or give "+flag+" "+net.JoinHostPort("0.0.0.0", port))
}
