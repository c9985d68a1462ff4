package cluster

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
)

// A cluster takes whole blocks of ports, and only blocks in which every port
// is free. So while one of its daemons lives, no other cluster takes the port
// of one that is down. A block's first port is its guard, which no daemon
// uses: "cluster start" holds it until the daemons listen.
const (
	blockSize  = 32
	lowestPort = 10240 // a multiple of blockSize, above most servers' ports
)

// portOf returns the port of a numbered listener.
func portOf(first, listener int) int {
	const usable = blockSize - 1
	return first + listener/usable*blockSize + 1 + listener%usable
}

// portsFor returns the length of the range that so many listeners take.
func portsFor(listeners int) int {
	return (portOf(0, listeners-1)/blockSize + 1) * blockSize
}

// A reservation is the guards of a range of ports.
type reservation []net.Listener

func (r reservation) release() {
	for _, guard := range r {
		guard.Close()
	}
}

// reserve takes the range that begins at first, if all of it is free.
func reserve(ip string, first, listeners int) (reservation, error) {
	var guards reservation
	for offset := range portsFor(listeners) {
		listener, err := net.Listen("tcp", net.JoinHostPort(ip, strconv.Itoa(first+offset)))
		if err != nil {
			guards.release()
			return nil, err
		}
		if offset%blockSize == 0 {
			guards = append(guards, listener)
		} else {
			listener.Close()
		}
	}
	return guards, nil
}

// reserveAny takes the range that begins at old, unless that is 0 or taken, and otherwise any
// free one. That lies below the ports that the kernel gives to outgoing connections, one of
// which could otherwise hold a port just when its daemon restarts.
func reserveAny(ip string, old, listeners int, warn func(string)) (first int, guards reservation, err error) {
	const usualEphemeralPort = 32768
	end := usualEphemeralPort
	if text, err := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range"); err == nil {
		_, _ = fmt.Sscan(string(text), &end)
	}
	if end > usualEphemeralPort || end < lowestPort+portsFor(listeners) { // If the kernel may take any port, none is safer.
		end = usualEphemeralPort
	}
	if old != 0 {
		if guards, err = reserve(ip, old, listeners); err == nil {
			return old, guards, nil
		}
		warn(fmt.Sprintf("the cluster moves to new ports, as one of its old ones is taken: %v", err))
	}
	for _, block := range rand.Perm((end-lowestPort-portsFor(listeners))/blockSize + 1) {
		first = lowestPort + block*blockSize
		if guards, err = reserve(ip, first, listeners); err == nil {
			return first, guards, nil
		}
	}
	return 0, nil, fmt.Errorf("found no %d free ports in a row from %d to %d: %w",
		portsFor(listeners), lowestPort, end, err)
}
