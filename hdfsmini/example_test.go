package hdfsmini_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"path/filepath"
	"time"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/hdfsmini/datanode"
	"github.com/mrmini/mrmini/hdfsmini/namenode"
	"github.com/mrmini/mrmini/internal/testutil/exampledir"
)

// This runs a store of one datanode, writes a file and reads it back.
func Example() {
	dir, remove := exampledir.New() // stands in for `mrmini cluster init`
	defer remove()
	key, ctx := filepath.Join(dir, "cluster.key"), context.Background()

	master, err := namenode.Start(namenode.Config{Dir: filepath.Join(dir, "names"), KeyFile: key, Listen: "127.0.0.1:0"})
	must(err)
	defer func() { _ = master.Stop() }()
	node, err := datanode.Start(datanode.Config{
		Name: "node-1", Dir: filepath.Join(dir, "blocks"), KeyFile: key, Listen: "127.0.0.1:0", NameNode: master.Addr(),
	})
	must(err)
	defer func() { _ = node.Stop() }()

	client, err := hdfsmini.Dial(hdfsmini.Config{NameNode: master.Addr(), KeyFile: key})
	must(err)
	defer client.Close()
	awaitDatanode(ctx, client)

	must(client.MkdirAll(ctx, "/books"))
	w, err := client.Create(ctx, "/books/hamlet.txt")
	must(err)
	_, err = fmt.Fprint(w, "to be or not to be")
	must(err)
	must(w.Close()) // Only now does the file exist.

	text, err := fs.ReadFile(client.FS(ctx), "books/hamlet.txt")
	must(err)
	fmt.Println(string(text))
	// Output: to be or not to be
}

func awaitDatanode(ctx context.Context, client *hdfsmini.Client) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for ; ; time.Sleep(10 * time.Millisecond) {
		report, err := client.Report(ctx)
		must(err)
		if len(report.Datanodes) > 0 && report.Datanodes[0].State == hdfsmini.Live {
			return
		}
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
