package replicate

import (
	"net"
	"sync"
	"testing"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/proto/adminpb"
)

func newTestPort(t *testing.T, r *trio) *port {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	return newPort(listener, Config{Key: r.key, Log: hclog.NewNullLogger()}, &statusService{})
}

// A leader that is told to stop ends its term and its port at once. Nothing may be left running.
func TestAPortStopsWhileATermEnds(t *testing.T) {
	r := newTrio(t)
	for range 2000 {
		p := newTestPort(t, r)
		p.lead(newChanListener(t.Context(), p.address))

		var running sync.WaitGroup
		running.Go(func() { _ = p.Serve(nil) })
		running.Go(p.standBy)
		running.Go(p.Stop)
		running.Wait()
	}
}

func TestACallerThatWasTurnedAwayReachesTheServiceOnceItLeads(t *testing.T) {
	r := newTrio(t)
	p, server := newTestPort(t, r), r.key.NewServer(hclog.NewNullLogger())
	service := newChanListener(t.Context(), p.address)
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { _ = p.Serve(nil) })
	defer p.Stop()
	running.Go(func() { _ = server.Serve(service) })
	defer server.Stop()
	conn, err := r.key.Dial(p.address.String())
	check(t, err)
	defer conn.Close()
	call := func() error { return conn.Invoke(t.Context(), "/Service/Call", &adminpb.TakeRequest{}, nil) }

	checkSays(t, call(), "is a standby")
	p.lead(service)
	waitUntil(t, "the service answers", func() bool { return status.Code(call()) == codes.Unimplemented })
}
