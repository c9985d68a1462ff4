// Package netaddr finds the addresses at which other hosts can reach this one.
package netaddr

import (
	"net"
	"slices"
	"sync"
	"time"
)

// Loopback is the address of a host that has only itself to talk to.
const Loopback = "127.0.0.1"

// Own returns this host's IP addresses. First come those from which it would talk to some peers,
// as far as their names resolve within a limit. It returns only Loopback if there is no
// other, or if the peers are all named as loopback. It sends nothing to any peer.
func Own(limit time.Duration, peers ...string) (addresses []string) {
	isRemote := func(peer string) bool { return peer != "localhost" && !net.ParseIP(peer).IsLoopback() }
	if len(peers) > 0 && !slices.ContainsFunc(peers, isRemote) {
		return []string{Loopback}
	}
	candidates := make([]net.IP, len(peers))
	var routing sync.WaitGroup
	for i, peer := range peers {
		routing.Go(func() {
			// To connect a UDP socket only chooses its route. Any port will do.
			if conn, err := (&net.Dialer{Timeout: limit}).Dial("udp", net.JoinHostPort(peer, "9")); err == nil {
				candidates[i] = conn.LocalAddr().(*net.UDPAddr).IP
				conn.Close()
			}
		})
	}
	routing.Wait()
	networks, _ := net.InterfaceAddrs() // The routes may be enough.
	for _, network := range networks {
		candidates = append(candidates, network.(*net.IPNet).IP)
	}
	for _, ip := range candidates {
		if ip.IsGlobalUnicast() && !slices.Contains(addresses, ip.String()) {
			addresses = append(addresses, ip.String())
		}
	}
	if addresses == nil {
		return []string{Loopback}
	}
	return addresses
}
