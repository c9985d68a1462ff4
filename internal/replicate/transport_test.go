package replicate

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"
)

func TestOnlyTheMainLoopHandlesAHeartbeatAndNoneWaitsForIt(t *testing.T) {
	inner, err := raft.NewTCPTransport("127.0.0.1:0", nil, 0, time.Minute, io.Discard)
	check(t, err)
	defer inner.Close()
	var used raft.Transport = transport{inner, newInbox(t.Context(), inner), &disk{}}
	used.SetHeartbeatHandler(func(heartbeat raft.RPC) {
		heartbeat.Respond(nil, errors.New("the heartbeat was handled beside Raft's main loop"))
	})
	beat := func() (reply raft.AppendEntriesResponse) {
		heartbeat := &raft.AppendEntriesRequest{RPCHeader: raft.RPCHeader{Addr: []byte("leader")}, Term: 1}
		check(t, used.AppendEntries("", used.LocalAddr(), heartbeat, &reply))
		return reply
	}
	if !beat().Success {
		t.Error("a busy member's leader got no answer")
	}
	go func() {
		select {
		case heartbeat := <-used.Consumer():
			heartbeat.Respond(&raft.AppendEntriesResponse{Term: 7}, nil)
		case <-t.Context().Done():
		}
	}()
	waitUntil(t, "the main loop answers", func() bool { return beat().Term == 7 })
}

func TestALongMessageGetsTheTimeThatASlowLinkNeeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		defer near.Close()
		const size, bytesPerSecond = 4 << 20, 64 << 10
		go func() {
			for range size / bytesPerSecond {
				time.Sleep(time.Second)
				_, _ = io.CopyN(io.Discard, far, bytesPerSecond)
			}
		}()
		conn := &callingConn{Conn: near}
		check(t, conn.SetDeadline(time.Now().Add(messageTimeout)))
		_, err := conn.Write(make([]byte, size))
		check(t, err)
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("the wait for an answer that never came ended in %v", err)
		}
	})
}

func TestOnlyACallerThatIsSilentWithinAMessageIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		defer near.Close()
		go func() {
			_, _ = far.Write([]byte("?"))
			_, _ = far.Read(make([]byte, 1))
			time.Sleep(time.Hour) // in the pool
			_, _ = far.Write([]byte("?"))
		}()
		conn, piece := &calledConn{Conn: near}, make([]byte, 1)
		for _, step := range []func([]byte) (int, error){conn.Read, conn.Write, conn.Read} {
			_, err := step(piece)
			check(t, err)
		}
		if _, err := conn.Read(piece); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("the wait for the rest of a message ended in %v", err)
		}
	})
}

func TestOnlyTheInstanceThatIsCalledAnswers(t *testing.T) {
	r := newTrio(t)
	callee := &member{config: Config{Key: r.key}, instance: "this run"}
	unnamed := r.key.TLS("")
	unnamed.NextProtos, unnamed.VerifyConnection = nil, nil
	call := func(config *tls.Config) error {
		listener := newChanListener(t.Context(), nil)
		far, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		defer far.Close()
		calling, err := net.Dial("tcp", far.Addr().String())
		check(t, err)
		defer calling.Close()
		called, err := far.Accept()
		check(t, err)
		go listener.offer(t.Context(), called)
		go func() { _, _ = tls.Client(calling, config).Write([]byte("?")) }()
		conn, err := (&network{listener, callee}).Accept()
		check(t, err)
		defer conn.Close()
		_, err = conn.Read(make([]byte, 1))
		return err
	}
	check(t, call(r.key.TLS(callee.instance)))
	if call(r.key.TLS("an earlier run")) == nil || call(unnamed) == nil {
		t.Error("a message that was not for this instance was read")
	}
}
