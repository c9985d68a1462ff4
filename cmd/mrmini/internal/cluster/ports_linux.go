package cluster

import (
	"fmt"
	"math"
	"os"
)

func firstEphemeralPort() int {
	first := math.MaxUint16
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	_, _ = fmt.Sscan(string(text), &first) // if it is hidden, nothing is ruled out
	return first
}
