package jobtracker_test

import (
	"fmt"
	"log"
	"path/filepath"

	"github.com/mrmini/mrmini/internal/testutil/exampledir"
	"github.com/mrmini/mrmini/jobtracker"
)

// The example of package tasktracker adds a tracker.
func ExampleStart() {
	dir, remove := exampledir.New() // stands in for `mrmini cluster init`
	defer remove()
	server, err := jobtracker.Start(jobtracker.Config{
		Dir:      filepath.Join(dir, "jobtracker"),
		KeyFile:  filepath.Join(dir, "cluster.key"),
		Listen:   "127.0.0.1:0",
		Settings: map[string]string{"mapred.map.max.attempts": "2"},
	})
	if err != nil {
		log.Fatal(err)
	}
	// Trackers and clients dial server.Addr(). A daemon would now wait for server.Done().
	fmt.Println("fatal error:", server.Stop())
	// Output: fatal error: <nil>
}
