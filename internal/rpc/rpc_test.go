package rpc

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/proto/masterpb"
)

func newKey(t *testing.T) *Key {
	path := filepath.Join(t.TempDir(), "key")
	if err := CreateKey(path); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the key file is %v (%v), want mode 0600", info, err)
	}
	key, err := LoadKey(path)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

type panicking struct {
	pb.UnimplementedJobTrackerServer
}

func (panicking) GetJob(context.Context, *pb.JobRequest) (*pb.JobStatus, error) { panic("a bug") }

type master struct {
	masterpb.UnimplementedMasterServer
}

func (master) GetStatus(context.Context, *masterpb.StatusRequest) (*masterpb.Status, error) {
	return &masterpb.Status{}, nil
}

func serve(t *testing.T, key *Key) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := key.NewServer(hclog.NewNullLogger())
	pb.RegisterJobTrackerServer(server, panicking{})
	masterpb.RegisterMasterServer(server, master{})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func TestOnlyHoldersOfTheKeyGetAnAnswer(t *testing.T) {
	key, other := newKey(t), newKey(t)
	address := serve(t, key)
	if err := key.Probe(t.Context(), address); err != nil {
		t.Fatal(err)
	}
	if other.Probe(t.Context(), address) == nil {
		t.Error("a client with another cluster's key got an answer")
	}
	// These clients trust the server, so it is the server that must refuse.
	for name, creds := range map[string]credentials.TransportCredentials{
		"no TLS": insecure.NewCredentials(),
		"no key": credentials.NewTLS(&tls.Config{RootCAs: key.tls.RootCAs, ServerName: peerName}),
		"another key": credentials.NewTLS(&tls.Config{
			RootCAs: key.tls.RootCAs, ServerName: peerName, Certificates: other.tls.Certificates,
		}),
	} {
		conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(creds))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{}); status.Code(err) != codes.Unavailable {
			t.Errorf("a client with %s got %v, want no connection", name, err)
		}
		conn.Close()
	}
}

func TestBadCallsLeaveTheServerUp(t *testing.T) {
	key := newKey(t)
	address := serve(t, key)
	conn, err := key.Dial(address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	client := pb.NewJobTrackerClient(conn)
	if _, err := client.GetJob(t.Context(), &pb.JobRequest{}); status.Code(err) != codes.Internal {
		t.Errorf("a panicking handler gave %v, want Internal", err)
	}
	huge := &pb.SubmitRequest{Spec: &pb.JobSpec{Output: make([]byte, MaxMessage)}}
	if _, err := client.SubmitJob(t.Context(), huge); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("an oversized request gave %v, want ResourceExhausted", err)
	}
	if err := key.Probe(t.Context(), address); err != nil {
		t.Error(err)
	}
}

func TestPeersOfAnotherProtocolAreRefused(t *testing.T) {
	key := newKey(t)
	for _, offered := range [][]string{{"h2"}, {"mrmini/99", "h2"}} {
		other := key.tls.Clone()
		other.NextProtos = offered

		conn, err := grpc.NewClient("passthrough:///"+serve(t, key),
			grpc.WithTransportCredentials(credentials.NewTLS(other)), grpc.WithAuthority(peerName))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		_, unary := pb.NewJobTrackerClient(conn).GetJob(t.Context(), &pb.JobRequest{})
		jobs, streamed := pb.NewJobTrackerClient(conn).ListJobs(t.Context(), &pb.ListJobsRequest{})
		if streamed == nil {
			_, streamed = jobs.Recv()
		}
		unknown := conn.Invoke(t.Context(), "/mrmini.Gone/Call", &pb.JobRequest{}, &pb.JobStatus{})
		for _, err := range []error{unary, streamed, unknown} {
			if status.Code(err) != codes.FailedPrecondition || !strings.Contains(err.Error(), "rebuild") {
				t.Errorf("a caller that offers %q got %v", offered, err)
			}
		}
		if _, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), nil); err != nil {
			t.Errorf("a health check that offers %q got %v", offered, err)
		}

		daemon := serve(t, &Key{other})
		if err := key.Probe(t.Context(), daemon); !errors.Is(err, ErrOtherProtocol) {
			t.Errorf("a probe of a daemon that offers %q gave %v", offered, err)
		}
		toDaemon, err := key.Dial(daemon)
		if err != nil {
			t.Fatal(err)
		}
		defer toDaemon.Close()
		_, unary = pb.NewJobTrackerClient(toDaemon).GetJob(t.Context(), &pb.JobRequest{}, grpc.WaitForReady(true))
		_, streamed = pb.NewJobTrackerClient(toDaemon).ListJobs(t.Context(), &pb.ListJobsRequest{})
		for _, err := range []error{unary, streamed} {
			if !errors.Is(err, ErrOtherProtocol) || status.Code(err) == codes.Unavailable {
				t.Errorf("a call to a daemon that offers %q gave %v", offered, err)
			}
		}
		for _, conn := range []*grpc.ClientConn{conn, toDaemon} {
			if _, err := masterpb.NewMasterClient(conn).GetStatus(t.Context(), nil); err != nil {
				t.Errorf("a master's status, across %q: %v", offered, err)
			}
		}
	}
}

func TestNoElectionIsAwaitedAmongMastersOfTwoProtocols(t *testing.T) {
	masters := &Masters{addresses: []string{"a", "b", "c"}}
	member := func(id string, protocol int32) *masterpb.Status {
		return &masterpb.Status{Id: id, Group: "g", Voters: masters.addresses, Protocol: protocol}
	}
	if err := masters.WhyNoLeader([]*masterpb.Status{member("a", Protocol), member("b", Protocol), nil}); !errors.Is(err, errElecting) {
		t.Errorf("two of one protocol: %v", err)
	}
	err := masters.WhyNoLeader([]*masterpb.Status{member("a", Protocol), member("b", 0), nil})
	if errors.Is(err, errElecting) || !strings.Contains(err.Error(), "b runs another version") {
		t.Errorf("one of each: %v", err)
	}
}
