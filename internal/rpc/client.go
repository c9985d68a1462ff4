// Package rpc sets up every gRPC server and connection: mutual TLS from the
// cluster's key, and limits and timers that suit both ends.
package rpc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
)

const (
	// Fixed windows are faster than gRPC's self-sizing ones. A stalled stream
	// can hold a whole window, so callers bound their parallel streams.
	streamWindow     = 4 << 20
	connectionWindow = 16 << 20
	// Pings only free the streams of vanished peers. Heartbeats and stall timers
	// are what notices a fault quickly.
	pingInterval   = 10 * time.Second
	pingTimeout    = 20 * time.Second
	connectTimeout = 5 * time.Second
)

// Dial returns a connection to host:port, or to the leader of several masters. It
// connects on first use, and again within about half a second of a restarted server
// being back.
func (k *Key) Dial(address string) (*grpc.ClientConn, error) {
	if !IsSeveral(address) {
		return k.dial(address)
	}
	return k.dial(address, grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
		return k.dialLeader(ctx, address)
	}))
}

func (k *Key) dial(address string, options ...grpc.DialOption) (*grpc.ClientConn, error) {
	retry := backoff.DefaultConfig
	retry.BaseDelay, retry.MaxDelay = 10*time.Millisecond, 500*time.Millisecond
	return grpc.NewClient("passthrough:///"+address, append(options,
		grpc.WithTransportCredentials(credentials.NewTLS(k.tls)),
		grpc.WithPerRPCCredentials(calleeCheck{}),
		grpc.WithAuthority(peerName),
		grpc.WithNoProxy(),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: connectTimeout}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval, Timeout: pingTimeout}),
		grpc.WithInitialWindowSize(streamWindow),
		grpc.WithInitialConnWindowSize(connectionWindow),
		grpc.WithMaxHeaderListSize(maxHeaders),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxMessage)),
	)...)
}

// Probe reports whether a holder of the key answers at address. One of another
// protocol gives ErrOtherProtocol.
func (k *Key) Probe(ctx context.Context, address string) error {
	conn, err := k.Dial(address)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var daemon peer.Peer
	_, err = grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{}, grpc.Peer(&daemon))
	if err != nil {
		return fmt.Errorf("no answer from %s: %s", address, Message(err))
	}
	if !sharesProtocol(daemon.AuthInfo) {
		return ErrOtherProtocol
	}
	return nil
}

// Probe is Key.Probe with the key in a file.
func Probe(ctx context.Context, keyFile, address string) error {
	key, err := LoadKey(keyFile)
	if err != nil {
		return err
	}
	return key.Probe(ctx, address)
}

// Message returns the text of an error without gRPC's framing.
func Message(err error) string {
	var carrier interface{ GRPCStatus() *status.Status }
	if errors.As(err, &carrier) {
		return dialFailure(carrier.GRPCStatus().Message())
	}
	return err.Error()
}

// dialFailure returns the dialer's own words, if a message is gRPC's report of them.
func dialFailure(message string) string {
	quoted, framed := strings.CutPrefix(message, "connection error: desc = ")
	description, err := strconv.Unquote(quoted)
	if !framed || err != nil {
		return message
	}
	description = strings.TrimPrefix(description, "transport: Error while dialing: ")
	return strings.TrimPrefix(description, "transport: authentication ")
}
