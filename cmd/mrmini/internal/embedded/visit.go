package embedded

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Interrupted says why a job waits that has not ended and has no run, and how it goes on.
func Interrupted(job string) string {
	flags := "--resume"
	dirs, _ := allDirs() // The job was found in one of them.
	for _, dir := range dirs {
		var last unfinished
		if dir.read(unfinishedFile, &last) && last.Job == job && len(last.Fingerprint.Doubts()) > 0 {
			flags += " -D " + client.Trust + ", if nothing that it uses has changed,"
		}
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
		job.Waiting = Interrupted(job.Id)
		return job
	}
	var address string
	if !d.read(addressFile, &address) {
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
// meanwhile. Otherwise it is started for the purpose and is idle: with no slots,
// it leaves an interrupted job as it is. use should then be quick, since it
// holds up runs for the same output.
func Visit(ctx context.Context, job string, use func(c *client.Client, idle bool) error) (found bool, err error) {
	dirs, err := allDirs()
	for _, dir := range dirs {
		if slices.ContainsFunc(dir.jobs(), func(status *pb.JobStatus) bool { return status.Id == job }) {
			return true, dir.visit(ctx, use)
		}
	}
	return false, err
}

func (d stateDir) visit(ctx context.Context, use func(*client.Client, bool) error) error {
	lock, address, err := d.acquire(ctx)
	if err != nil {
		return err
	}
	if lock != nil {
		defer lock.Close()
		daemons, err := startDaemons(ctx, d, 0, keepJobs)
		if err != nil {
			return err
		}
		return errors.Join(use(daemons.client, true), daemons.close())
	}
	run, err := client.Dial(d.access(address))
	if err != nil {
		return err
	}
	defer run.Close()
	if err = use(run, false); errors.Is(err, client.ErrUnavailable) && !d.answers(ctx, address) {
		return d.visit(ctx, use)
	}
	return err
}
