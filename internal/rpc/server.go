package rpc

import (
	"context"
	"runtime/debug"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
)

const maxStreamsPerConnection = 1024

// NewServer returns a server that admits only holders of the key that share its protocol,
// and offers the standard health service. A handler's panic fails its call alone, and
// Stop waits for handlers to return.
func (k *Key) NewServer(log hclog.Logger, options ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(append(options,
		grpc.Creds(credentials.NewTLS(k.tls)),
		grpc.ConnectionTimeout(connectTimeout),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingInterval, Timeout: pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{
			MinTime: pingInterval / 2, PermitWithoutStream: true,
		}),
		grpc.InitialWindowSize(streamWindow),
		grpc.InitialConnWindowSize(connectionWindow),
		experimental.BufferPool(mem.DefaultBufferPool()), // Else it keeps the default from before pool.go's.
		grpc.ReadBufferSize(0),                           // TLS has a buffer already, and a second costs a copy.
		grpc.MaxRecvMsgSize(MaxMessage),
		grpc.MaxHeaderListSize(maxHeaders),
		grpc.MaxConcurrentStreams(maxStreamsPerConnection),
		grpc.WaitForHandlers(true),
		grpc.InTapHandle(checkCaller),
		grpc.UnaryInterceptor(func(
			ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler,
		) (_ any, err error) {
			defer containPanic(log, info.FullMethod, &err)
			reply, err := handle(ctx, request)
			return reply, shorten(err)
		}),
		grpc.StreamInterceptor(func(
			service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler,
		) (err error) {
			defer containPanic(log, info.FullMethod, &err)
			return shorten(handle(service, stream))
		}),
	)...)
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	return server
}

func containPanic(log hclog.Logger, method string, err *error) {
	if cause := recover(); cause != nil {
		log.Error("handler panicked", "method", method, "cause", cause, "stack", string(debug.Stack()))
		*err = status.Errorf(codes.Internal, "%s failed with a bug in mrmini; the daemon's log has the stack", method)
	}
}
