package tasktracker_test

import (
	"context"
	"fmt"
	"log"
	"path/filepath"
	"time"

	"github.com/mrmini/mrmini/internal/testutil/exampledir"
	"github.com/mrmini/mrmini/jobtracker"
	"github.com/mrmini/mrmini/tasktracker"
)

// This starts a JobTracker, and a tracker that joins it.
func ExampleStart() {
	dir, remove := exampledir.New() // stands in for `mrmini cluster init`
	defer remove()
	key := filepath.Join(dir, "cluster.key")
	master, err := jobtracker.Start(jobtracker.Config{Dir: filepath.Join(dir, "jobtracker"), KeyFile: key, Listen: "127.0.0.1:0"})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = master.Stop() }()

	tracker, err := tasktracker.Start(tasktracker.Config{
		Name:        "node-1",
		KeyFile:     key,
		Listen:      "127.0.0.1:0",
		JobTracker:  master.Addr(),
		MapSlots:    2,
		ReduceSlots: 2,
		Worker:      []string{"/usr/local/bin/mrmini", "worker"},
		Settings:    map[string]string{"mapred.local.dir": filepath.Join(dir, "local")},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = tracker.Stop() }()

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	fmt.Println("registered:", tracker.WaitRegistered(ctx) == nil)
	// Output: registered: true
}
