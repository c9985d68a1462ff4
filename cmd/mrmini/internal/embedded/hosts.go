package embedded

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobhosts"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobspec"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/netaddr"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/remote"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	hostLogsDir = "host-logs"
	// lookupTimeout is short, since the hosts' names only put this machine's addresses in order.
	lookupTimeout = 300 * time.Millisecond
)

// startOnHosts returns once the JobTracker listens, and the hosts are being dialled.
func (r *Run) startOnHosts(ctx context.Context, s *jobspec.Submission, hosts []remote.Host) (err error) {
	var names []string
	for _, host := range hosts {
		names = append(names, host.Name)
	}
	addresses, listen := netaddr.Own(lookupTimeout, names...), ":0"
	if addresses[0] == netaddr.Loopback {
		listen = loopback
	}
	if r.daemons, err = startDaemons(ctx, r.dir, listen, noTracker, killJobs); err != nil {
		return err
	}
	key, err := os.ReadFile(r.dir.path(keyFile))
	question, questionErr := s.Question()
	if err := cmp.Or(err, questionErr, r.daemons.client.Upload(ctx, s.Parcels)); err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(r.daemons.address)
	for i, ip := range addresses {
		addresses[i] = net.JoinHostPort(ip, port)
	}
	r.daemons.hosts = jobhosts.Start(jobhosts.Config{
		Hosts: hosts, JobTracker: r.daemons.client, Addresses: addresses, Key: key,
		Settings: s.Settings, Question: question,
	})
	return nil
}

// AwaitHosts returns their map slots once a job can start on the run's hosts, and gives the
// job their parts of its fingerprint. Where old work is at stake, it waits for every host.
func (r *Run) AwaitHosts(ctx context.Context, s *jobspec.Submission) (slots int, err error) {
	s.Hosts, slots, err = r.daemons.hosts.Await(ctx, s.Resume || config.IfChanged.Get(s.Settings), r.warn)
	return slots, err
}

// TryHosts is AwaitHosts for a job that is not to run. It leaves the output's state alone.
func TryHosts(ctx context.Context, s *jobspec.Submission, hosts []remote.Host, warn func(text string)) (slots int, err error) {
	r, err := startIn(ctx, dirOf([]byte(rand.Text())), s, hosts, warn)
	if err != nil {
		return 0, err
	}
	slots, err = r.AwaitHosts(ctx, s)
	return slots, errors.Join(err, r.Close(true))
}

// saveLogs fetches the logs that a job's summary may refer to, since their trackers end with the run.
func (d *daemons) saveLogs(ctx context.Context, job string) {
	const mostLogs, atOnce, patience = 100, 8, 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	attempts, _ := d.client.Attempts(ctx, job) // `job logs` says so if a log is missing.
	failed := slices.DeleteFunc(slices.Clone(attempts), func(a *pb.Attempt) bool { return a.State != pb.State_FAILED })
	slices.SortFunc(failed, func(a, b *pb.Attempt) int { return int(b.EndedMs - a.EndedMs) })
	wanted := append(failed[:min(len(failed), mostLogs/2)], slices.DeleteFunc(attempts, func(a *pb.Attempt) bool {
		return a.State != pb.State_SUCCEEDED || len(a.Result.GetNotices())+len(a.Result.GetSkipped()) == 0
	})...)
	dir := d.dir.path(hostLogsDir)
	if errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)) != nil {
		return
	}
	var saving errgroup.Group
	saving.SetLimit(atOnce)
	for _, attempt := range wanted[:min(len(wanted), mostLogs)] {
		saving.Go(func() error {
			log, err := os.Create(filepath.Join(dir, attempt.Id))
			if err == nil && errors.Join(d.client.CopyLog(ctx, log, attempt.Id), log.Close()) != nil {
				err = os.Remove(log.Name())
			}
			return err
		})
	}
	_ = saving.Wait()
}

// SavedLog opens the log of an attempt that ran on another host. It returns nil if none was saved.
func SavedLog(attempt id.Attempt) *os.File {
	dirs, _ := allDirs()
	for _, dir := range dirs {
		if log, err := os.Open(filepath.Join(dir.path(hostLogsDir), attempt.String())); err == nil {
			return log
		}
	}
	return nil
}
