package replicate

import (
	"net"
	"path/filepath"
	"sync"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/mrmini/mrmini/internal/rpc"
)

// A leader that is told to stop ends its term and its port at once. The race detector
// reports a standby server that starts too late for Serve to wait for it.
func TestAPortStopsWhileATermEnds(t *testing.T) {
	keyFile := filepath.Join(t.TempDir(), "key")
	check(t, rpc.CreateKey(keyFile))
	key, err := rpc.LoadKey(keyFile)
	check(t, err)
	for range 2000 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		p := newPort(listener, Config{Key: key, Log: hclog.NewNullLogger()}, &statusService{})
		p.setLeading(newChanListener(p.address))

		var running sync.WaitGroup
		running.Go(func() { _ = p.Serve(listener) })
		running.Go(func() { p.setLeading(nil) })
		running.Go(p.Stop)
		running.Wait()
		if p.standby != nil {
			t.Fatal("a standby server is left after Stop")
		}
	}
}
