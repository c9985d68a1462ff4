package embedded

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/fingerprint"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/statefile"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// interrupted says why a job waits that has not ended and has no run, and how it goes on.
func (d stateDir) interrupted() string {
	if config.ResumeRetention.Get(d.settings()) == 0 {
		return "interrupted, and keeps no work"
	}
	flags := "--resume"
	if statefile.Read[unfinished](d.path(unfinishedFile)).HasDoubts {
		flags += " -D " + fingerprint.Trust + ", if nothing that it uses has changed,"
	}
	return "interrupted; the same command with " + flags + " continues it"
}

// Jobs returns the jobs of all embedded runs, oldest first.
func Jobs(ctx context.Context) ([]*pb.JobStatus, error) {
	dirs, err := allDirs()
	var all []*pb.JobStatus
	for _, dir := range dirs {
		for _, job := range dir.jobs() {
			if isRunning(job) {
				job = dir.latest(ctx, job)
			}
			all = append(all, job)
		}
	}
	slices.SortStableFunc(all, func(a, b *pb.JobStatus) int { return cmp.Compare(a.SubmittedMs, b.SubmittedMs) })
	return all, err
}

// latest asks the run, if there is one, about a job last recorded as running.
func (d stateDir) latest(ctx context.Context, job *pb.JobStatus) *pb.JobStatus {
	if lock, _ := d.tryLock(); lock != nil {
		lock.Close()
		job.Waiting = d.interrupted()
		return job
	}
	address := d.address()
	if address == "" {
		return job
	}
	run, err := client.Dial(d.access(address))
	if err != nil {
		return job
	}
	defer run.Close()
	status, _ := run.Status(ctx, job.Id)
	return cmp.Or(status, job)
}

// Visit calls use with a client of the JobTracker that knows an embedded job,
// and reports whether there is such a job.
//
// If a run is on, that is the run's, and use is called again should the run end
// meanwhile. Otherwise it is started for the purpose, with no slots, so that it leaves
// an unfinished job as it is. interrupted then says how such a job would go on, and use
// should be quick, since it holds up runs for the same output.
func Visit(ctx context.Context, job string, use func(c *client.Client, interrupted string) error) (bool, error) {
	dirs, err := allDirs()
	for _, dir := range dirs {
		if slices.ContainsFunc(dir.jobs(), func(status *pb.JobStatus) bool { return status.Id == job }) {
			return true, dir.visit(ctx, use)
		}
	}
	return false, err
}

func (d stateDir) visit(ctx context.Context, use func(*client.Client, string) error) error {
	lock, address, err := d.acquire(ctx)
	if err != nil {
		return err
	}
	if lock != nil {
		defer lock.Close()
		daemons, err := startDaemons(ctx, d, loopback, 0, keepJobs)
		if err != nil {
			return err
		}
		return errors.Join(use(daemons.client, d.interrupted()), daemons.close())
	}
	run, err := client.Dial(d.access(address))
	if err != nil {
		return err
	}
	defer run.Close()
	if err = use(run, ""); errors.Is(err, client.ErrUnavailable) && rpc.Probe(ctx, d.path(keyFile), address) != nil {
		return d.visit(ctx, use)
	}
	return err
}
