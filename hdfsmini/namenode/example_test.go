package namenode_test

import (
	"fmt"
	"log"
	"path/filepath"

	"github.com/mrmini/mrmini/hdfsmini/namenode"
	"github.com/mrmini/mrmini/internal/testutil/exampledir"
)

// The example of package hdfsmini adds a datanode and a client.
func ExampleStart() {
	dir, remove := exampledir.New() // stands in for `mrmini cluster init`
	defer remove()
	server, err := namenode.Start(namenode.Config{
		Dir:     filepath.Join(dir, "names"),
		KeyFile: filepath.Join(dir, "cluster.key"),
		Listen:  "127.0.0.1:0",
	})
	if err != nil {
		log.Fatal(err)
	}
	// Datanodes and clients dial server.Addr(). A daemon would now wait for server.Done().
	fmt.Println("fatal error:", server.Stop())
	// Output: fatal error: <nil>
}
