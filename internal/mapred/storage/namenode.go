package storage

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
)

// hadoopsNameNodePort is what a URI with a host and no port means.
const hadoopsNameNodePort = "8020"

// DropNameNode turns hdfs://host:port/path into hdfs:///path, if host:port is in
// nameNodes, the comma list of the cluster's own. It refuses any other host, which
// may be a real HDFS with other data. Other paths are returned as they are.
func DropNameNode(userPath, nameNodes string) (string, error) {
	rest, isHDFS := strings.CutPrefix(userPath, hdfsPrefix)
	authority, name, _ := strings.Cut(rest, "/")
	if !isHDFS || authority == "" {
		return userPath, nil
	}
	for own := range strings.SplitSeq(nameNodes, ",") {
		if own != "" && canonicalAddress(own) == canonicalAddress(authority) {
			return hdfsRoot + name, nil
		}
	}
	return "", fmt.Errorf("%s is not supported: the cluster's NameNode is %s; write hdfs:///path for its store",
		printable.Line(userPath), cmp.Or(nameNodes, "missing"))
}

// canonicalAddress asks no name server, so it knows of no aliases but localhost.
func canonicalAddress(authority string) string {
	address := url.URL{Host: strings.ToLower(authority)}
	host := address.Hostname()
	if host == "localhost" {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, cmp.Or(address.Port(), hadoopsNameNodePort))
}
