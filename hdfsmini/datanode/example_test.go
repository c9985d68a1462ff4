package datanode_test

import (
	"fmt"
	"log"
	"path/filepath"

	"github.com/mrmini/mrmini/hdfsmini/datanode"
	"github.com/mrmini/mrmini/hdfsmini/namenode"
	"github.com/mrmini/mrmini/internal/testutil/exampledir"
)

// The example of package hdfsmini adds a client.
func ExampleStart() {
	dir, remove := exampledir.New() // stands in for `mrmini cluster init`
	defer remove()
	key := filepath.Join(dir, "cluster.key")
	master, err := namenode.Start(namenode.Config{Dir: filepath.Join(dir, "names"), KeyFile: key, Listen: "127.0.0.1:0"})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = master.Stop() }()

	server, err := datanode.Start(datanode.Config{
		Name:     "node-1",
		Dir:      filepath.Join(dir, "blocks"),
		KeyFile:  key,
		Listen:   "127.0.0.1:0",
		NameNode: master.Addr(),
	})
	if err != nil {
		log.Fatal(err)
	}
	// It joins in the background. A daemon would now wait for server.Done().
	fmt.Println("fatal error:", server.Stop())
	// Output: fatal error: <nil>
}
