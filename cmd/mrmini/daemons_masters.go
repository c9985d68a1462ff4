package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"

	"github.com/mrmini/mrmini/internal/rpc"
)

// ownAddress returns where a master listens: at the flag's value if there is one, and
// otherwise at the cluster's address. From a list it takes the first that is free on
// this host, so that every master's host can run the same command.
func ownAddress(flag, given, described string) (string, error) {
	if given != "" || !rpc.IsSeveral(described) {
		return cmp.Or(given, described), nil
	}
	var failures []error
	for _, address := range rpc.SplitAddresses(described) {
		listener, err := net.Listen("tcp", address)
		if err == nil {
			return address, listener.Close()
		}
		failures = append(failures, err)
	}
	return "", fmt.Errorf("none of %s is free on this host; behind NAT, give --%s:\n%w",
		described, flag, errors.Join(failures...))
}

// severalOrNone returns the value of a master's Config.Masters.
func severalOrNone(address string) string {
	if rpc.IsSeveral(address) {
		return address
	}
	return ""
}
