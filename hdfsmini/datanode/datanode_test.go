package datanode_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/hdfsmini/datanode"
	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/hdfsmini/internal/dfstest"
	"github.com/mrmini/mrmini/internal/base/rungroup"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

var check = dfstest.Check

// The store has one datanode, so no second replica can hide its mistakes.
func TestNoFailingCallLosesAnAcknowledgedFile(t *testing.T) {
	for _, powerCut := range []bool{false, true} {
		t.Run(fmt.Sprint("power cut ", powerCut), func(t *testing.T) {
			t.Parallel()
			s := dfstest.Start(t, 0, "dfs.block.size=300KiB", "dfs.client.max.block.acquire.failures=1")
			n := 1
			for ; runUntilFault(t, s, newFaultyFS(n, powerCut)); n++ {
				check(t, s.Client.RemoveAll(t.Context(), "/dir"))
			}
			if n < 40 {
				t.Errorf("the work made only %d calls", n)
			}
		})
	}
}

// runUntilFault writes and reads files, cuts the power, and checks what is left.
// It reports whether the file system came to its fault.
func runUntilFault(t *testing.T, s *dfstest.Store, files *faultyFS) bool {
	cfg := s.DatanodeConfig(1)
	server, err := datanode.StartOn(cfg, files)
	if err != nil {
		return true
	}
	check(t, s.Client.MkdirAll(t.Context(), "/dir"))
	dfstest.Wait(t, "the datanode to join", func() bool { return files.failed() || isLive(t, s) })
	contents := map[string][]byte{"/dir/two-blocks": dfstest.Data(400 << 10), "/dir/small": dfstest.Data(10)}
	acknowledged := map[string]bool{}
	for _, path := range []string{"/dir/two-blocks", "/dir/small"} {
		if !isLive(t, s) {
			break
		}
		acknowledged[path] = s.Put(path, contents[path]) == nil
		if got, _ := fs.ReadFile(s.Client.FS(t.Context()), path[1:]); !bytes.HasPrefix(contents[path], got) {
			t.Fatalf("fault at call %d: %s has wrong bytes", files.failAt, path)
		}
	}
	stop(t, s, server)
	for _, keepNames := range []bool{false, true} {
		server, err := datanode.StartOn(s.DatanodeConfig(1), files.reboot(cfg.Dir, keepNames))
		check(t, err)
		s.WaitState(hdfsmini.Live, 1)
		for path, want := range contents {
			got, err := fs.ReadFile(s.Client.FS(t.Context()), path[1:])
			if acknowledged[path] && (err != nil || !bytes.Equal(got, want)) || !acknowledged[path] && !errors.Is(err, fs.ErrNotExist) {
				t.Fatalf("fault at call %d: %s, acknowledged %v: got %d bytes, %v", files.failAt, path, acknowledged[path], len(got), err)
			}
		}
		stop(t, s, server)
	}
	return files.failed()
}

func isLive(t *testing.T, s *dfstest.Store) bool {
	report, err := s.Client.Report(t.Context())
	check(t, err)
	return len(report.Datanodes) > 0 && report.Datanodes[0].State == hdfsmini.Live
}

func stop(t *testing.T, s *dfstest.Store, server *rungroup.Group) {
	check(t, server.Stop())
	dfstest.Wait(t, "the datanode to be missed", func() bool { return !isLive(t, s) })
}

func dial(t *testing.T, s *dfstest.Store) hdfspb.DataNodeClient {
	key, err := rpc.LoadKey(s.KeyFile)
	check(t, err)
	conn, err := key.Dial(s.Datanodes[1].Addr())
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	return hdfspb.NewDataNodeClient(conn)
}

func TestBadWritesGetErrorsAndLeaveNothing(t *testing.T) {
	s, id := dfstest.Start(t, 1), block.ID{File: 1}
	client := dial(t, s)
	header := func(name string) *hdfspb.WriteRequest {
		return &hdfspb.WriteRequest{Header: &hdfspb.WriteRequest_Header{Block: id.Proto(), Datanode: name}}
	}
	chunk := func(number, size int) *hdfspb.WriteRequest {
		return &hdfspb.WriteRequest{Data: dfstest.Data(size), Checksum: id.Checksum(number, dfstest.Data(size))}
	}
	start := header("datanode-1")
	for name, requests := range map[string][]*hdfspb.WriteRequest{
		"no header":                 {chunk(0, 5)},
		"two headers":               {start, start},
		"another datanode's header": {header("datanode-2")},
		"an empty message":          {start, {}},
		"a chunk out of order":      {start, chunk(1, 5)},
		"a chunk too large":         {start, chunk(0, block.ChunkSize+1)},
		"a chunk after a short one": {start, chunk(0, 5), chunk(0, 5)},
		"no length":                 {start, chunk(0, block.ChunkSize)},
		"the wrong length":          {start, chunk(0, 5), {Length: 6}},
		"a length with no data":     {start, {Length: -1}},
	} {
		stream, err := client.Write(t.Context())
		check(t, err)
		for _, request := range requests {
			check(t, stream.Send(request))
		}
		for err = stream.CloseSend(); err == nil; {
			_, err = stream.Recv()
		}
		if code := status.Code(err); code != codes.InvalidArgument && code != codes.FailedPrecondition {
			t.Errorf("%s: got %v, want a refusal", name, err)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(s.Dir, "datanode-1", "*", "*")); len(left) > 0 {
		t.Errorf("files are left: %q", left)
	}
}

func TestBadReadsGetErrors(t *testing.T) {
	s := dfstest.Start(t, 1)
	check(t, s.Put("/f", []byte("data")))
	id, _ := block.Parse(filepath.Base(s.Replicas(1)[0]))
	for want, request := range map[codes.Code]*hdfspb.ReadRequest{
		codes.InvalidArgument: {},
		codes.NotFound:        {Block: &hdfspb.BlockID{}, Chunks: 1},
		codes.DataLoss:        {Block: id.Proto(), FirstChunk: math.MaxUint32, Chunks: math.MaxUint32},
	} {
		stream, err := dial(t, s).Read(t.Context(), request)
		check(t, err)
		if _, err := stream.Recv(); status.Code(err) != want {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestADirectoryThatCannotBeUsedIsRefused(t *testing.T) {
	s := dfstest.Start(t, 1)
	check(t, os.MkdirAll(filepath.Join(s.Dir, "datanode-2", "blocks-v2-ABC"), 0o700))
	for number, want := range map[int]string{1: "another datanode runs", 2: "format version 2"} {
		if _, err := datanode.Start(s.DatanodeConfig(number)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}
