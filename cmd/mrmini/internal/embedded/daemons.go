package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobhosts"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/netaddr"
	"github.com/mrmini/mrmini/internal/base/rungroup"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/workerproc"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/jobtracker"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/tasktracker"
)

// settleTimeout bounds each wait for the daemons to get ready or to tidy up.
const settleTimeout = time.Minute

// daemons are a JobTracker and its trackers, on a locked state directory.
type daemons struct {
	dir        stateDir
	log        *os.File
	jobTracker *rungroup.Group
	tracker    *tasktracker.Server
	hosts      *jobhosts.Hosts // nil unless they run the tasks
	client     *client.Client
	address    string // at which this host reaches the JobTracker
}

// A mode says what becomes of a job that the journal has as running. One that is killed keeps
// its finished work, like any other.
type mode bool

const (
	keepJobs mode = true
	killJobs mode = false
)

const (
	trackerName = "embedded"
	loopback    = netaddr.Loopback + ":0"
	// noTracker, as a number of slots, leaves the tasks to other hosts.
	noTracker = -1
)

// startDaemons returns once the tracker has registered. It gets the given number of each kind of slot.
func startDaemons(ctx context.Context, dir stateDir, listen string, slots int, mode mode) (*daemons, error) {
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	d := &daemons{dir: dir}
	if err := d.start(ctx, listen, slots, mode); err != nil {
		return nil, fmt.Errorf("start the embedded JobTracker and TaskTracker in %s: %w",
			dir, errors.Join(err, d.stop()))
	}
	return d, nil
}

func (d *daemons) start(ctx context.Context, listen string, slots int, mode mode) (err error) {
	key := d.dir.path(keyFile)
	if _, err = os.Stat(key); errors.Is(err, fs.ErrNotExist) {
		err = rpc.CreateKey(key)
	}
	if err != nil {
		return err
	}
	if d.log, err = os.Create(d.dir.path("daemons.log")); err != nil {
		return err
	}
	logger := hclog.New(&hclog.LoggerOptions{Output: d.log, Level: hclog.Warn})
	settings := d.dir.settings()
	settings[config.RestartRecover.Name] = strconv.FormatBool(bool(mode))
	d.jobTracker, err = jobtracker.Start(jobtracker.Config{
		Dir: d.dir.path("jobtracker"), KeyFile: key, Listen: listen,
		Settings: settings, Logger: logger.Named("jobtracker"),
	})
	if err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(d.jobTracker.Addr())
	d.address = net.JoinHostPort(netaddr.Loopback, port)
	if d.client, err = client.Dial(d.dir.access(d.address)); err != nil || slots == noTracker {
		return err
	}
	d.tracker, err = tasktracker.Start(tasktracker.Config{
		Name: trackerName, Host: "localhost", KeyFile: key, Listen: loopback, JobTracker: d.address,
		MapSlots: slots, ReduceSlots: slots, Worker: workerproc.Launcher(),
		Settings: settings, Logger: logger.Named("tasktracker"),
	})
	if err != nil {
		return err
	}
	return d.tracker.WaitRegistered(ctx)
}

func isRunning(job *pb.JobStatus) bool { return job.State == pb.State_RUNNING }

// holdsWork reports whether a job may have files beside its output, or map output.
func holdsWork(job *pb.JobStatus) bool { return isRunning(job) || job.ResumableUntilMs != 0 }

// recordJobs brings the directory's list of jobs up to date, and returns it.
func (d *daemons) recordJobs(ctx context.Context) ([]*pb.JobStatus, error) {
	jobs, err := d.client.Jobs(ctx)
	if err == nil {
		err = d.client.AddDropped(ctx, jobs...)
	}
	if err != nil {
		return nil, err
	}
	return jobs, d.dir.writeJobs(jobs)
}

// close records the jobs and stops the daemons. If no job holds any work, it first
// waits for their intermediate files to go.
func (d *daemons) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), settleTimeout)
	defer cancel()
	jobs, err := d.recordJobs(ctx)
	isOver := err == nil && !slices.ContainsFunc(jobs, holdsWork)
	if isOver && d.tracker != nil {
		err = d.tracker.WaitIdle(ctx)
	}
	if isOver && err == nil {
		err = os.RemoveAll(d.dir.path(unfinishedFile))
	}
	if d.hosts != nil && len(jobs) > 0 {
		d.saveLogs(ctx, jobs[len(jobs)-1].Id)
	}
	err = errors.Join(err, d.stop())
	if d.hosts != nil {
		d.hosts.Close(isOver)
	}
	return err
}

// stop ends the JobTracker first, so that it does not take the end of its
// tracker for a fault.
func (d *daemons) stop() error {
	var errs []error
	if d.client != nil {
		errs = append(errs, d.client.Close())
	}
	if d.jobTracker != nil {
		errs = append(errs, d.jobTracker.Stop())
	}
	if d.tracker != nil {
		errs = append(errs, d.tracker.Stop())
	}
	if d.log != nil {
		errs = append(errs, d.log.Close())
	}
	return errors.Join(errs...)
}

// check returns why no work can be done, or nil. With one tracker there is
// nowhere else to go, so that is worth stopping for.
func (d *daemons) check(ctx context.Context) error {
	select {
	case <-d.jobTracker.Done():
		return fmt.Errorf("the embedded JobTracker has stopped: %w", d.jobTracker.Stop())
	default:
	}
	if d.hosts != nil {
		return d.hosts.Check(ctx)
	}
	select {
	case <-d.tracker.Done():
		return fmt.Errorf("the embedded TaskTracker has stopped: %w", d.tracker.Stop())
	default:
	}
	trackers, _ := d.client.Trackers(ctx) // a failure shows as one of the above
	for _, tracker := range trackers {
		if barred := jobhosts.WhyBarred(tracker); tracker.Name == trackerName && barred != "" {
			return errors.New("tasks cannot run here: " + barred)
		}
	}
	return nil
}
