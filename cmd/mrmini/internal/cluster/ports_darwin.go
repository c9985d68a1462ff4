package cluster

// firstEphemeralPort is the default of net.inet.ip.portrange.first.
func firstEphemeralPort() int { return 49152 }
