package rpc

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"path"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/mrmini/mrmini/internal/base/buildinfo"
	"github.com/mrmini/mrmini/proto/masterpb"
)

// Protocol is the one number that clients, daemons and compiled jobs must share. It goes
// up once between two releases, if anything that they exchange has changed.
const Protocol = 2

// Both ends of a connection offer protocolName in the TLS handshake (ALPN), so it is the
// outcome only if they share the number. Otherwise they settle on gRPC's own "h2", over
// which a server can still say what is wrong.
var protocolName = fmt.Sprint("mrmini/", Protocol)

// ErrOtherProtocol is what a call to a daemon of another protocol fails with, before it is
// sent. Its code is not Unavailable, so that nobody waits for it to pass.
var ErrOtherProtocol = status.Errorf(codes.Unimplemented,
	"the cluster runs another version of mrmini than this one, which speaks protocol %d: "+
		"stop all its daemons and start them on one version, and rebuild Go programs against that", Protocol)

// openServices serve every protocol, so their messages must stay compatible. With them a
// caller tells a daemon of another version from one that is down, and finds the leader.
var openServices = []string{grpc_health_v1.Health_ServiceDesc.ServiceName, masterpb.Master_ServiceDesc.ServiceName}

func sharesProtocol(peer credentials.AuthInfo) bool {
	return peer.(credentials.TLSInfo).State.NegotiatedProtocol == protocolName
}

// mayCall reports whether a method, such as "/service/name", may be called on a connection.
func mayCall(method string, peer credentials.AuthInfo) bool {
	return sharesProtocol(peer) || slices.Contains(openServices, path.Base(path.Dir(method)))
}

// checkCaller refuses the call of a program of another protocol, whether or not its method exists.
func checkCaller(ctx context.Context, call *tap.Info) (context.Context, error) {
	if caller, _ := peer.FromContext(ctx); mayCall(call.FullMethodName, caller.AuthInfo) {
		return ctx, nil
	}
	return ctx, status.Errorf(codes.FailedPrecondition, "the cluster runs mrmini %s, which speaks protocol %d, "+
		"and this program speaks another: install that version here, and rebuild Go programs against it",
		buildinfo.Version(), Protocol)
}

// A calleeCheck holds back a call to a daemon of another protocol, which might not check.
// It poses as credentials, the one hook that sees a call's connection before the call is sent.
type calleeCheck struct{}

func (calleeCheck) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	if call, _ := credentials.RequestInfoFromContext(ctx); !mayCall(call.Method, call.AuthInfo) {
		return nil, ErrOtherProtocol
	}
	return nil, nil
}

func (calleeCheck) RequireTransportSecurity() bool { return true }

// TLS returns the configuration for both ends of a connection that is not gRPC's. Its
// handshake fails unless they share the protocol, and give the callee the same name.
func (k *Key) TLS(callee string) *tls.Config {
	config := k.tls.Clone()
	config.NextProtos = []string{protocolName + "/" + callee}
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if state.NegotiatedProtocol == "" { // Where both offer one, TLS itself refuses a mismatch.
			return errors.New(Message(ErrOtherProtocol))
		}
		return nil
	}
	return config
}
