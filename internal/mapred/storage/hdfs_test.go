package storage_test

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/hdfsmini/datanode"
	"github.com/mrmini/mrmini/hdfsmini/namenode"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func TestHDFS(t *testing.T) {
	s := subject{T: t, root: "hdfs:///"}
	key := filepath.Join(t.TempDir(), "key")
	s.must(rpc.CreateKey(key))
	master, err := namenode.Start(namenode.Config{Dir: t.TempDir(), KeyFile: key, Listen: "127.0.0.1:0"})
	s.must(err)
	defer func() { s.must(master.Stop()) }()
	node, err := datanode.Start(datanode.Config{
		Name: "datanode-1", Host: "node-1", Dir: t.TempDir(), KeyFile: key, Listen: "127.0.0.1:0", NameNode: master.Addr(),
	})
	s.must(err)
	defer func() { s.must(node.Stop()) }()
	access := &pb.Access{KeyFile: []byte(key), Namenode: master.Addr()}
	store := storage.New(access, config.Settings{config.BlockSize.Name: "4MiB"})
	defer store.Close()
	s.fsys = store.FSOf(s.root).(storage.RenameFS)

	s.must(s.create("f", make([]byte, 5<<20)).Close())
	got, err := store.Blocks(t.Context(), s.path("f"))
	hosts := []string{"node-1"}
	want := []storage.Block{{Length: 4 << 20, Hosts: hosts}, {Offset: 4 << 20, Length: 1 << 20, Hosts: hosts}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got blocks %v, %v; want %v", got, err, want)
	}

	checkContract(t, s.fsys, s.root)
	s.must(store.Probe(t.Context(), []string{"/local", s.root}))

	s.must(master.Stop())
	impatient := storage.New(access, config.Settings{config.NameNodeWait.Name: "100ms"})
	defer impatient.Close()
	_, err = impatient.Stat(t.Context(), s.path("f"))
	s.refuses(err, storage.ErrUnavailable, "f")
	if !strings.Contains(err.Error(), "hdfsmini is unavailable") {
		t.Errorf("got %v, want hdfsmini's own words", err)
	}
	s.must(impatient.Probe(t.Context(), []string{"/local"}))
	if err := impatient.Probe(t.Context(), []string{"/local", s.root}); err == nil {
		t.Error("a stopped NameNode passed the probe")
	}
}
