// Package jobcmd does what the job commands ask for, on a cluster or embedded,
// and tells the user how it goes.
package jobcmd

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/embedded"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/remote"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/render"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Target is where jobs run.
type Target struct {
	// Cluster is nil for embedded runs.
	Cluster *cluster.Cluster
	// Hosts, if there are any, run the tasks of an embedded run.
	Hosts []remote.Host
	// Detach leaves a job to the cluster.
	Detach bool
	Flags  render.ClusterFlags
	Rerun  render.Rerun
	// Log gets progress, warnings and summaries.
	Log io.Writer
	// Quiet keeps all but warnings and errors out of Log.
	Quiet bool
	// Warn, if set, gets the warnings in place of Log.
	Warn func(text string)
	// NewDisplay, if set, shows a running job in place of render.Progress.
	NewDisplay func(ctx context.Context, c *client.Client, job string) Display

	// RunPiped sets these. A piped job is killed if its command is interrupted, since
	// the copy of its input goes. A printed one's output path is never used again.
	piped, printed bool
}

// A Display shows a running job.
type Display interface {
	Event(*pb.Event)
	Status(*pb.JobStatus)
	// Outage tells that the JobTracker has gone, or is back.
	Outage(line string)
	Close()
}

// Defaults returns the settings that a job gets from the cluster, if there is one.
func (t *Target) Defaults() config.Settings {
	if t.Cluster == nil {
		return nil
	}
	return t.Cluster.Settings
}

func (t *Target) access() *pb.Access {
	if t.Cluster == nil {
		return &pb.Access{}
	}
	return t.Cluster.Access()
}

func (t *Target) say(line string) { fmt.Fprintln(t.Log, printable.Line(line)) }

// note says what is neither a warning nor an error.
func (t *Target) note(format string, args ...any) {
	if !t.Quiet {
		t.say(fmt.Sprintf(format, args...))
	}
}

func (t *Target) warn(text string) {
	if t.Warn != nil {
		t.Warn(text)
	} else {
		t.say("warning: " + text)
	}
}

// OnCluster calls use with a client of the cluster, which t must have. If another
// JobTracker takes over meanwhile, it calls use again.
func (t *Target) OnCluster(ctx context.Context, use func(*client.Client) error) error {
	return t.onceOnCluster(func(c *client.Client) error { return c.AcrossFailover(ctx, func() error { return use(c) }) })
}

func (t *Target) onceOnCluster(use func(*client.Client) error) error {
	c, err := client.Dial(t.Cluster.Access())
	if err != nil {
		return err
	}
	defer c.Close()
	if err = use(c); !errors.Is(err, client.ErrUnavailable) {
		return err
	}
	err = fmt.Errorf("the cluster in %s is down, since its JobTracker at %s does not answer: %w",
		t.Cluster.Dir, t.Cluster.JobTracker, err)
	if t.Cluster.Local == nil {
		return err
	}
	return fmt.Errorf("%w\nTo see its daemons, and to start those that do not run:\n  %s\n  %s",
		err, t.Flags.Command("cluster", "status"), t.Flags.Command("cluster", "start"))
}

// Jobs returns the target's jobs, oldest first. They may list only their first
// dropped tasks, unless allDropped is set.
func (t *Target) Jobs(ctx context.Context, allDropped bool) (jobs []*pb.JobStatus, err error) {
	if t.Cluster == nil {
		return embedded.Jobs(ctx)
	}
	err = t.OnCluster(ctx, func(c *client.Client) error {
		jobs, err = c.Jobs(ctx)
		if err == nil && allDropped {
			err = c.AddDropped(ctx, jobs...)
		}
		return err
	})
	return jobs, err
}

// A connection leads to the JobTracker that knows a job.
type connection struct {
	*client.Client
	*Target
	job string
	// interrupted is set for an embedded job whose run has exited, so that nothing
	// would come of waiting. It says how the job would go on.
	interrupted string
}

// withJob finds a job and calls use, perhaps more than once, with a connection
// for it. Ids are unique, so an embedded job is found whatever the target.
func (t *Target) withJob(ctx context.Context, job string, use func(connection) error) error {
	found, err := embedded.Visit(ctx, job, func(c *client.Client, interrupted string) error {
		return use(connection{c, &Target{Log: t.Log}, job, interrupted})
	})
	switch {
	case found:
		return err
	case t.Cluster != nil:
		return t.OnCluster(ctx, func(c *client.Client) error { return use(connection{c, t, job, ""}) })
	case err != nil:
		return err
	}
	return errkind.Errorf(client.ErrNotFound,
		"there is no embedded job %s, and no cluster is started or named: 'mrmini job list' shows the jobs", job)
}
