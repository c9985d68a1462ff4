package main

import (
	"errors"
	"fmt"
	"net"

	"github.com/mrmini/mrmini/internal/rpc"
)

// ownAddress returns where a master listens: at the flag's value if there is one, and
// otherwise at the first of the cluster's addresses that is free on this host. So every
// master's host can run the same command.
func ownAddress(flag, given, described string) (string, error) {
	if given != "" || described == "" {
		return given, nil
	}
	var failures []error
	for _, address := range rpc.SplitAddresses(described) {
		listener, err := net.Listen("tcp", address)
		if err == nil {
			return address, listener.Close()
		}
		failures = append(failures, err)
	}
	return "", fmt.Errorf("cannot listen at %s on this host; behind NAT, give --%s:\n%w",
		described, flag, errors.Join(failures...))
}
