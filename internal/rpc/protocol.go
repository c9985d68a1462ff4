package rpc

import (
	"context"
	"crypto/tls"
	"fmt"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/base/buildinfo"
)

// Protocol is the one number that clients, daemons and compiled jobs must share. It goes
// up once between two releases, if anything that they exchange has changed.
const Protocol = 2

// Both ends of a connection offer protocolName in the TLS handshake (ALPN), so it is the
// outcome only if they share the number. Otherwise they settle on gRPC's own "h2", over
// which a server can still say what is wrong.
var protocolName = fmt.Sprint("mrmini/", Protocol)

// checkPeer fails a handshake with a daemon of another protocol.
func checkPeer(state tls.ConnectionState) error {
	if state.NegotiatedProtocol == protocolName {
		return nil
	}
	return fmt.Errorf("the daemon there runs another version of mrmini than this one, which speaks protocol %d: "+
		"stop the whole cluster and start it on one version, and rebuild Go programs against that", Protocol)
}

// checkCaller refuses the call of a program of another protocol. The health service
// is a standard one, and so is open to any tool that has the key.
func checkCaller(ctx context.Context, method string) error {
	caller, _ := peer.FromContext(ctx)
	if checkPeer(caller.AuthInfo.(credentials.TLSInfo).State) == nil ||
		strings.HasPrefix(method, "/"+grpc_health_v1.Health_ServiceDesc.ServiceName+"/") {
		return nil
	}
	return status.Errorf(codes.FailedPrecondition, "the cluster runs mrmini %s, which speaks protocol %d, "+
		"and this program speaks another: install that version here, and rebuild Go programs against it",
		buildinfo.Version(), Protocol)
}
