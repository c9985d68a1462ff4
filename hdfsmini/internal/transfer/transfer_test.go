package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

const blockChunks = 3

// A fault is what a fake datanode does when it comes to a chunk.
type fault func(ctx context.Context, number int, chunk *hdfspb.Chunk) error

func sound(context.Context, int, *hdfspb.Chunk) error { return nil }

func from(first int, f fault) fault {
	return func(ctx context.Context, number int, chunk *hdfspb.Chunk) error {
		if number < first {
			return nil
		}
		return f(ctx, number, chunk)
	}
}

func broken(context.Context, int, *hdfspb.Chunk) error { return status.Error(codes.Internal, "EIO") }

func stuck(ctx context.Context, _ int, _ *hdfspb.Chunk) error { <-ctx.Done(); return ctx.Err() }

func rotten(_ context.Context, _ int, chunk *hdfspb.Chunk) error { chunk.Data[7]++; return nil }

func content(number int) []byte { return bytes.Repeat([]byte{byte('a' + number)}, block.ChunkSize) }

// A rig is fake datanodes called a, b, c... of which a is on the client's host.
type rig struct {
	peers    *Peers
	replicas []*hdfspb.Location
	file     string // that every datanode names as its replica's

	mu  sync.Mutex
	log []string
}

func newRig(t *testing.T, hedge, timeout string, faults ...fault) *rig {
	path := filepath.Join(t.TempDir(), "key")
	created := rpc.CreateKey(path)
	key, err := rpc.LoadKey(path)
	if err != nil {
		t.Fatal(created, err)
	}
	r := &rig{file: filepath.Join(t.TempDir(), "replica"), peers: NewPeers(key, "a", config.Settings{config.HedgeThreshold.Name: hedge, config.SocketTimeout.Name: timeout})}
	t.Cleanup(func() { r.peers.Close() })
	for i, f := range faults {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		name := string(rune('a' + i))
		r.replicas = append(r.replicas, &hdfspb.Location{Datanode: name, Host: name, Address: listener.Addr().String(), State: hdfspb.DatanodeState_LIVE})
		if f == nil { // A frozen process: the kernel accepts, and nothing answers.
			t.Cleanup(func() { listener.Close() })
			continue
		}
		server := key.NewServer(hclog.NewNullLogger())
		hdfspb.RegisterDataNodeServer(server, &fake{rig: r, name: name, fault: f})
		go func() { _ = server.Serve(listener) }() // until Stop
		t.Cleanup(server.Stop)
	}
	return r
}

func (r *rig) note(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log = append(r.log, fmt.Sprintf(format, args...))
}

func (r *rig) checkLog(t *testing.T, want ...string) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.log, want) {
		t.Errorf("got %q, want %q", r.log, want)
	}
}

// read reads so many blocks with one reader.
func (r *rig) read(t *testing.T, blocks uint32) error {
	reader := r.peers.NewReader(t.Context())
	defer reader.Close()
	for index := range blocks {
		b := &hdfspb.LocatedBlock{Id: &hdfspb.BlockID{Index: index}, Length: blockChunks * block.ChunkSize, Replicas: r.replicas}
		for number := range blockChunks {
			chunk, err := reader.Chunk(b, number, blockChunks)
			if err != nil {
				return err
			}
			if !bytes.Equal(chunk.GetData(), content(number)) {
				t.Fatalf("chunk %d has the wrong bytes", number)
			}
		}
	}
	return nil
}

type fake struct {
	hdfspb.UnimplementedDataNodeServer
	rig   *rig
	name  string
	fault fault
}

func (f *fake) Find(context.Context, *hdfspb.BlockID) (*hdfspb.ReplicaFile, error) {
	return &hdfspb.ReplicaFile{Path: []byte(f.rig.file)}, nil
}

func (f *fake) Read(request *hdfspb.ReadRequest, stream hdfspb.DataNode_ReadServer) error {
	id, first := block.FromProto(request.GetBlock()), int(request.GetFirstChunk())
	f.rig.note("%s %d.%d", f.name, id.Index, first)
	for number := first; number < first+int(request.GetChunks()); number++ {
		chunk := &hdfspb.Chunk{Data: content(number), Checksum: id.Checksum(number, content(number))}
		if err := f.fault(stream.Context(), number, chunk); err != nil {
			return err
		}
		if err := stream.Send(chunk); err != nil {
			return err
		}
	}
	return nil
}

func (f *fake) Write(stream hdfspb.DataNode_WriteServer) error {
	for number := -1; ; number++ {
		request, err := stream.Recv()
		switch {
		case err != nil:
		case len(request.GetData()) == 0:
			err = stream.Send(&hdfspb.WriteReply{})
		case !bytes.Equal(request.GetData(), content(number)):
			err = errors.New("wrong bytes")
		default:
			err = f.fault(stream.Context(), number, nil)
		}
		if err != nil {
			return err
		}
	}
}

func TestAnIOErrorIsRetriedOnceAtTheSameOffset(t *testing.T) {
	r := newRig(t, "1h", "1h", from(1, broken), sound)
	if err := r.read(t, 2); err != nil {
		t.Fatal(err)
	}
	r.checkLog(t, "a 0.0", "a 0.1", "b 0.1", "b 1.0")
}

func TestAnErrorAtTheFirstChunkIsRetriedAtOnce(t *testing.T) {
	var failed atomic.Bool
	r := newRig(t, "1h", "1h", func(ctx context.Context, number int, chunk *hdfspb.Chunk) error {
		if failed.Swap(true) {
			return nil
		}
		return broken(ctx, number, chunk)
	})
	if err := r.read(t, 1); err != nil {
		t.Fatal(err)
	}
}

func TestOneBadReplicaKeepsNoOtherReaderFromItsDatanode(t *testing.T) {
	r := newRig(t, "1h", "1h", from(2, rotten), sound)
	if err := errors.Join(r.read(t, 1), r.read(t, 1)); err != nil {
		t.Fatal(err)
	}
	r.checkLog(t, "a 0.0", "b 0.2", "a 0.0", "b 0.2")
}

func TestAChecksumErrorIsNotRetried(t *testing.T) {
	r := newRig(t, "1h", "1h", from(2, rotten), sound)
	if err := r.read(t, 1); err != nil {
		t.Fatal(err)
	}
	r.checkLog(t, "a 0.0", "b 0.2")
}

func TestAStuckDatanodeIsHedgedAndRemembered(t *testing.T) {
	r := newRig(t, "10ms", "1h", from(1, stuck), sound)
	if err := r.read(t, 1); err != nil {
		t.Fatal(err)
	}
	// With no more hedging, a reader that asked the stuck datanode would hang.
	r.peers.step = r.peers.timeout
	delete(r.peers.slow, "b") // On a busy machine it may have lost a race too.
	if err := r.read(t, 3); err != nil {
		t.Fatal(err)
	}
}

func TestAFailedRoundTellsWhatEachReplicaDid(t *testing.T) {
	r := newRig(t, "10ms", "30ms", nil, nil, sound)
	r.replicas[2].State = hdfspb.DatanodeState_LOST
	if got, want := fmt.Sprint(r.read(t, 1)), "a was silent for 30ms; b was silent for 30ms; c is lost"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func (r *rig) write(t *testing.T, replicas int) (holders []string, err error) {
	w, err := r.peers.NewWriter(t.Context(), block.ID{}, r.replicas, replicas, Failures{})
	for number := 0; err == nil && number < 40; number++ { // more than a stream's window
		err = w.Write(content(number))
	}
	if err == nil {
		err = w.End()
	}
	if err != nil {
		return nil, err
	}
	return w.Wait()
}

func TestAWriteGoesOnWithTheDatanodesThatWork(t *testing.T) {
	for name, test := range map[string]struct {
		rig      *rig
		replicas int
		want     []string
	}{
		"no more than asked":           {newRig(t, "1h", "1h", sound, sound, sound), 2, []string{"a", "b"}},
		"two fail, one at the end":     {newRig(t, "1h", "1h", from(5, broken), sound, from(39, broken)), 3, []string{"b"}},
		"a frozen one misses its ping": {newRig(t, "10ms", "1h", nil, sound), 1, []string{"b"}},
	} {
		if got, err := test.rig.write(t, test.replicas); err != nil || !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, test.want)
		}
	}
}

func TestADatanodeThatFailedTheNextBlockIsAwaitedOnlyAsALastResort(t *testing.T) {
	for want, r := range map[string]*rig{
		"b": newRig(t, "1h", "1h", stuck, sound),
		"a": newRig(t, "1h", "1h", sound, broken),
	} {
		failures := Failures{}
		w, err := r.peers.NewWriter(t.Context(), block.ID{}, r.replicas, 2, failures)
		if err := errors.Join(err, w.Write(content(0)), w.End()); err != nil {
			t.Fatal(err)
		}
		failures["a"] = errors.New("failed the next block")
		if got, err := w.Wait(); err != nil || !slices.Equal(got, []string{want}) {
			t.Errorf("got %v, %v; want %s", got, err, want)
		}
	}
}

func TestAWriteWithNoDatanodeLeftFails(t *testing.T) {
	for want, r := range map[string]*rig{
		"a failed: EIO; b failed: EIO": newRig(t, "1h", "1h", broken, from(20, broken)),
		"a was silent for 50ms":        newRig(t, "10ms", "50ms", from(1, stuck)),
	} {
		if _, err := r.write(t, 2); fmt.Sprint(err) != "block 0: "+want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
