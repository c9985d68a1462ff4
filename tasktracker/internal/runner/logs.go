package runner

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/tasktracker/internal/localdir"
)

// ReadLog sends an attempt's log as it is now.
func (r *Runner) ReadLog(request *pb.AttemptRequest, stream pb.TaskTracker_ReadLogServer) error {
	name, err := id.ParseAttempt(request.Attempt)
	if err != nil {
		return status.Error(codes.InvalidArgument, err.Error())
	}
	for _, dir := range r.dirs.Working() {
		file, err := os.Open(dir.Log(name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		defer file.Close()
		send := func(data []byte) error { return stream.Send(&pb.Chunk{Data: data}) }
		return rpc.SendChunks(r.currentLog(name, file), send)
	}
	return status.Errorf(codes.NotFound, "%s has no log of %v: "+
		"it never started there, its log has expired (%s), or its local directory has failed",
		r.config.Name, name, config.LogRetention.Name)
}

// currentLog takes a running attempt's tail from memory, since that in the file is
// rewritten under a reader.
func (r *Runner) currentLog(name id.Attempt, file io.Reader) io.Reader {
	r.mu.Lock()
	a := r.attempts[name]
	open := a != nil && a.log != nil
	r.mu.Unlock()
	if open {
		return a.log.Snapshot(file)
	}
	return file
}

// expiryMarker names the file whose modification time is when a job's logs go.
func expiryMarker(dir *localdir.Dir, job id.Job) string {
	return filepath.Join(dir.Logs(job), "expires")
}

// expireLogs has an ended job's logs removed when due, also if the tracker is
// restarted meanwhile.
func (r *Runner) expireLogs(dir *localdir.Dir, job id.Job, due time.Time) {
	// This fails where the job has no logs. Elsewhere a restart then takes the default.
	_ = dir.Do(func() error {
		marker := expiryMarker(dir, job)
		return errors.Join(os.WriteFile(marker, nil, 0o600), os.Chtimes(marker, due, due))
	})
	r.removeLogsAt(dir, job, due)
}

// adoptLogs arranges the expiry of the logs that a directory already holds.
func (r *Runner) adoptLogs(dir *localdir.Dir) error {
	jobs, err := dir.JobsWithLogs()
	for _, job := range jobs {
		due := time.Now().Add(config.LogRetention.Get(r.config.Settings))
		if marker, err := os.Stat(expiryMarker(dir, job)); err == nil {
			due = marker.ModTime()
		}
		r.removeLogsAt(dir, job, due)
	}
	return err
}

// removeLogsAt spares the logs of a job that the tracker holds by then, or that has
// ended again since. Each end of a job sets a timer of its own.
func (r *Runner) removeLogsAt(dir *localdir.Dir, job id.Job, due time.Time) {
	time.AfterFunc(time.Until(due), func() {
		marker, err := os.Stat(expiryMarker(dir, job))
		postponed := err == nil && marker.ModTime().After(due)
		r.mu.Lock()
		held := r.jobs[job] != nil
		r.mu.Unlock()
		if !postponed && !held && r.ctx.Err() == nil {
			r.remove(dir, dir.Logs(job))
		}
	})
}
