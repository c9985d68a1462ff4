// Package jobshell does what the job commands ask for, on a cluster or embedded,
// and tells the user how it goes.
package jobshell

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/mrmini/mrmini/internal/client"
	"github.com/mrmini/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/internal/embedded"
	"github.com/mrmini/mrmini/internal/printable"
	"github.com/mrmini/mrmini/internal/report"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Target is where jobs run.
type Target struct {
	// Cluster is nil for embedded runs.
	Cluster *cluster.Cluster
	// Flags are what a suggested command needs to find the same cluster.
	Flags []string
	// Log gets progress, warnings and summaries.
	Log io.Writer
}

func (t *Target) say(format string, args ...any) {
	fmt.Fprintln(t.Log, printable.Line(fmt.Sprintf(format, args...)))
}

// OnCluster calls use with a client of the cluster, which t must have.
func (t *Target) OnCluster(use func(*client.Client) error) error {
	c, err := client.Dial(t.Cluster.Access())
	if err != nil {
		return err
	}
	defer c.Close()
	if err = use(c); errors.Is(err, client.ErrUnavailable) {
		return fmt.Errorf("the cluster in %s is down, since its JobTracker at %s does not answer: %w%s",
			t.Cluster.Dir, t.Cluster.JobTracker, err, t.revival())
	}
	return err
}

// revival says how to bring back the daemons of a cluster on this machine.
func (t *Target) revival() string {
	if t.Cluster.Local == nil {
		return ""
	}
	command := func(verb string) string {
		return report.CommandLine(append([]string{"mrmini", "cluster", verb}, t.Flags...)...)
	}
	return fmt.Sprintf("\nTo see its daemons, and to start those that do not run:\n  %s\n  %s", command("status"), command("start"))
}

// Jobs returns the target's jobs, oldest first.
func (t *Target) Jobs(ctx context.Context) (jobs []*pb.JobStatus, err error) {
	if t.Cluster == nil {
		return embedded.Jobs(ctx)
	}
	err = t.OnCluster(func(c *client.Client) error {
		jobs, err = c.Jobs(ctx)
		return err
	})
	return jobs, err
}

// A connection leads to the JobTracker that knows a job.
type connection struct {
	*client.Client
	*Target
	job string
	// idle is set for an embedded job whose run has exited, so that nothing
	// would come of waiting.
	idle bool
}

// withJob finds a job and calls use, perhaps more than once, with a connection
// for it. Ids are unique, so an embedded job is found whatever the target.
func (t *Target) withJob(ctx context.Context, job string, use func(connection) error) error {
	found, err := embedded.Visit(ctx, job, func(c *client.Client, idle bool) error {
		return use(connection{c, &Target{Log: t.Log}, job, idle})
	})
	switch {
	case found:
		return err
	case t.Cluster != nil:
		return t.OnCluster(func(c *client.Client) error { return use(connection{c, t, job, false}) })
	case err != nil:
		return err
	}
	return client.Errorf(client.ErrNotFound, "there is no embedded job %s, and no cluster is started or named: 'mrmini job list' shows the jobs", job)
}
