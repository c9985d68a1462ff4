package namenode_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/hdfsmini/datanode"
	"github.com/mrmini/mrmini/hdfsmini/internal/dfstest"
	"github.com/mrmini/mrmini/hdfsmini/namenode/internal/namespace"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

var check = dfstest.Check

func dial(t *testing.T, s *dfstest.Store) hdfspb.NameNodeClient {
	key, err := rpc.LoadKey(s.KeyFile)
	check(t, err)
	conn, err := key.Dial(s.NameNode.Addr())
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	return hdfspb.NewNameNodeClient(conn)
}

func second[T any](_ T, err error) error { return err }

func TestBadRequestsGetErrorsAndChangeNothing(t *testing.T) {
	s, ctx := dfstest.Start(t, 1), t.Context()
	nn, path := dial(t, s), []byte("/f")
	upload, err := nn.Create(ctx, &hdfspb.CreateRequest{Path: path, BlockSize: 512})
	check(t, err)
	complete := func(file uint64, size int64, blocks ...uint32) error {
		held := map[string]*hdfspb.CompleteRequest_Blocks{"datanode-1": {Indexes: blocks}}
		return second(nn.Complete(ctx, &hdfspb.CompleteRequest{Request: 1, File: file, Path: path, Size: size, Acknowledged: held}))
	}
	for want, errs := range map[codes.Code][]error{
		codes.InvalidArgument: {
			second(nn.Stat(ctx, &hdfspb.PathRequest{})),
			second(nn.ReadDir(ctx, &hdfspb.ListRequest{Path: []byte("//")})),
			second(nn.MkdirAll(ctx, &hdfspb.MkdirRequest{Path: path})),
			second(nn.MkdirAll(ctx, &hdfspb.MkdirRequest{Request: 1, Path: []byte("/../\xff")})),
			second(nn.Remove(ctx, &hdfspb.RemoveRequest{Request: 1, Path: []byte("/"), Recursive: true})),
			second(nn.Rename(ctx, &hdfspb.RenameRequest{Request: 1, From: []byte("/"), To: path})),
			second(nn.SetReplication(ctx, &hdfspb.SetReplicationRequest{Request: 1, Path: []byte("/")})),
			second(nn.Create(ctx, &hdfspb.CreateRequest{Path: path, BlockSize: -1})),
			second(nn.Create(ctx, &hdfspb.CreateRequest{Path: path, Replication: 9999})),
			complete(upload.GetFile(), -1),
			complete(upload.GetFile(), math.MaxInt64),
			complete(upload.GetFile(), 513, 0),
			complete(upload.GetFile(), 512, 0, 1),
			complete(upload.GetFile(), 512),
		},
		codes.Aborted: {
			complete(7, 0),
			second(nn.Place(ctx, &hdfspb.PlaceRequest{File: 7})),
			second(nn.Renew(ctx, &hdfspb.UploadRequest{File: 7})),
			second(nn.Abandon(ctx, &hdfspb.UploadRequest{File: 7})),
		},
		codes.NotFound:    {second(nn.Locate(ctx, &hdfspb.LocateRequest{File: 7, FirstBlock: math.MaxUint32}))},
		codes.Unavailable: {second(nn.Locate(ctx, &hdfspb.LocateRequest{File: upload.GetFile()}))},
	} {
		for i, err := range errs {
			if status.Code(err) != want {
				t.Errorf("case %d: got %v, want %v", i, err, want)
			}
		}
	}
	if infos, err := s.Client.ReadDir(ctx, "/"); len(infos) != 0 || err != nil {
		t.Errorf("got %v, %v; want an empty root", infos, err)
	}
}

func TestBadSessionsGetErrors(t *testing.T) {
	s := dfstest.Start(t, 1)
	register := func(name string) *hdfspb.Heartbeat {
		return &hdfspb.Heartbeat{Registration: &hdfspb.Registration{Name: name, Host: "h", Address: s.Datanodes[1].Addr()}}
	}
	for name, test := range map[string]struct {
		beats []*hdfspb.Heartbeat
		want  codes.Code
	}{
		"no registration":        {[]*hdfspb.Heartbeat{{Reported: true}}, codes.InvalidArgument},
		"an unprintable name":    {[]*hdfspb.Heartbeat{register("a\n")}, codes.InvalidArgument},
		"two registrations":      {[]*hdfspb.Heartbeat{register("a"), register("a")}, codes.InvalidArgument},
		"a replica of nothing":   {[]*hdfspb.Heartbeat{register("b"), {Replicas: []*hdfspb.Replica{{}}}}, codes.InvalidArgument},
		"a live datanode's name": {[]*hdfspb.Heartbeat{register("datanode-1")}, codes.Aborted},
	} {
		stream, err := dial(t, s).Connect(t.Context())
		for _, beat := range test.beats {
			check(t, errors.Join(err, stream.Send(beat)))
		}
		for err == nil {
			_, err = stream.Recv()
		}
		if status.Code(err) != test.want {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}

func TestARepeatedRequestIsCarriedOutOnce(t *testing.T) {
	s, ctx := dfstest.Start(t, 0), t.Context()
	check(t, s.Client.MkdirAll(ctx, "/a"))
	rename := &hdfspb.RenameRequest{Request: 2, From: []byte("/a"), To: []byte("/b")}
	remove := &hdfspb.RemoveRequest{Request: 4, Path: []byte("/a"), Recursive: true}
	send := func() {
		nn := dial(t, s)
		check(t, errors.Join(second(nn.Rename(ctx, rename)), second(nn.Remove(ctx, remove))))
	}
	send()
	check(t, s.Client.MkdirAll(ctx, "/a"))
	send()
	s.StartNameNode("namenode")
	send()
	if infos, err := s.Client.ReadDir(ctx, "/"); err != nil || len(infos) != 2 {
		t.Errorf("got %v, %v; want /a and /b", infos, err)
	}
}

func TestSafeModeHoldsCallsUntilTheReportsAreIn(t *testing.T) {
	s := dfstest.Start(t, 1, "mrmini.namenode.safemode.limit=1h")
	check(t, s.Put("/f", []byte("data")))
	s.StopDatanode(1)
	s.StartNameNode("namenode")
	if _, err := dial(t, s).Remove(t.Context(), &hdfspb.RemoveRequest{Request: 2, Path: []byte("/f")}); status.Code(err) != codes.Unavailable ||
		!strings.Contains(err.Error(), "safe mode: 0 of 1 datanodes") {
		t.Errorf("got %v, want to be told of safe mode", err)
	}
	if safe, unhealthy := s.Metric("namenode", "mrmini_namenode_safe_mode"), s.Metric("namenode", "mrmini_namenode_hurt_blocks"); safe != 1 || unhealthy != 1 {
		t.Errorf("got metrics safe_mode=%d and hurt_blocks=%d, want 1 and 1", safe, unhealthy)
	}
	s.StartDatanode(1)
	s.CheckFile("/f", []byte("data"))
}

func TestADatanodeKeepsItsBlocksFromTheWrongNamespace(t *testing.T) {
	s := dfstest.Start(t, 0)
	check(t, s.NameNode.Stop())
	check(t, os.CopyFS(filepath.Join(s.Dir, "backup"), os.DirFS(filepath.Join(s.Dir, "namenode"))))
	s.StartNameNode("namenode")
	s.StartDatanode(1)
	check(t, s.Put("/f", []byte("data")))
	for dir, want := range map[string]string{"fresh": "holds blocks of cluster", "backup": "never had a file"} {
		s.StartNameNode(dir)
		<-s.Datanodes[1].Done()
		if err := s.Datanodes[1].Stop(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q in it", dir, err, want)
		}
		s.StartNameNode("namenode")
		s.StartDatanode(1)
		s.WaitState(hdfsmini.Live, 1)
		s.CheckFile("/f", []byte("data"))
	}
}

func TestANameNodeFromABackupDeletesOnlyWhatItHasKnown(t *testing.T) {
	s, ctx := dfstest.Start(t, 1), t.Context()
	check(t, s.Put("/old", []byte("old")))
	check(t, os.CopyFS(filepath.Join(s.Dir, "backup"), os.DirFS(filepath.Join(s.Dir, "namenode"))))
	check(t, s.Put("/new", []byte("new")))
	newer := s.Replicas(1)

	// The datanode misses the removal, so only its report can bring /old up again.
	s.StopDatanode(1)
	s.Settings["mrmini.namenode.safemode.limit"] = "1ms"
	s.StartNameNode("backup")
	check(t, errors.Join(s.Client.Remove(ctx, "/old"), s.Put("/empty", nil), s.Put("/empty too", nil)))
	s.StartNameNode("backup")
	s.StartDatanode(1)
	dfstest.Wait(t, "the block of /old to go", func() bool { return len(s.Replicas(1)) < len(newer) })
	// Orders are obeyed in turn, so once this file is gone the earlier ones are done.
	left := len(s.Replicas(1))
	check(t, errors.Join(s.Put("/last", []byte("last")), s.Client.Remove(ctx, "/last")))
	dfstest.Wait(t, "the block of /last to go", func() bool { return len(s.Replicas(1)) <= left })

	s.StartNameNode("namenode")
	s.WaitState(hdfsmini.Live, 1)
	s.CheckFile("/new", []byte("new"))
}

func TestAnUnreachableDatanodeIsReportedWithTheCure(t *testing.T) {
	s := dfstest.Start(t, 0)
	cfg := s.DatanodeConfig(1)
	cfg.Advertise = "127.0.0.1:0" // a port on which nothing can listen
	server, err := datanode.Start(cfg)
	check(t, err)
	defer func() { check(t, server.Stop()) }()
	if reason := s.WaitState(hdfsmini.Refused, 1).Datanodes[0].Reason; !strings.Contains(reason, cfg.Advertise) || !strings.Contains(reason, "--advertise") {
		t.Errorf("got %q, want the address and the flag", reason)
	}
}

func TestAListingOfSeveralPagesIsWhole(t *testing.T) {
	s := dfstest.Start(t, 0)
	const dirs = 1001
	names, err := namespace.Open(filepath.Join(s.Dir, "namespace.db"))
	check(t, err)
	check(t, names.Update(0, func(tx namespace.Tx) (err error) { // one sync for all
		for i := range dirs {
			err = errors.Join(err, tx.MkdirAll(fmt.Sprintf("/%04d", i)))
		}
		return err
	}))
	check(t, names.Close())
	s.StartNameNode(".")
	infos, err := s.Client.ReadDir(t.Context(), "/")
	if err != nil || len(infos) != dirs || infos[dirs-1].Name() != "1000" {
		t.Errorf("got %d entries, %v; want %d", len(infos), err, dirs)
	}
}
