package client

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/jobfiles"
	"github.com/mrmini/mrmini/internal/mapred/workerproc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Replay is a map attempt that is ready to run again on this machine. It
// needs the JobTracker no more.
type Replay struct {
	Launch *pb.Launch

	access    *pb.Access
	root      string
	workspace *jobfiles.Workspace
}

// FetchReplay gets a map attempt's order and files. The caller closes the result.
func (c *Client) FetchReplay(ctx context.Context, attempt string) (*Replay, error) {
	detail, err := c.Attempt(ctx, attempt)
	if err != nil {
		return nil, err
	}
	temp, err := os.MkdirTemp("", "mrmini-replay-")
	if err != nil {
		return nil, err
	}
	r := &Replay{Launch: detail.Launch, access: c.access}
	if r.root, err = filepath.Abs(temp); err == nil {
		r.workspace, err = c.Lay(ctx, r.Launch.Job.Spec, r.root)
	}
	if err != nil {
		return nil, errors.Join(fromRPC(err), os.RemoveAll(temp))
	}
	return r, nil
}

// Lay fetches a job's shipped files to an absolute path, which the caller removes.
func (c *Client) Lay(ctx context.Context, spec *pb.JobSpec, root string) (*jobfiles.Workspace, error) {
	cache := jobfiles.NewCache(filepath.Join(root, "cache"), config.MaxShippedBytes, c.jobTracker)
	return cache.Lay(ctx, spec, filepath.Join(root, "task"))
}

// Run runs the map with its records going to stdout and its log to stderr, and
// returns how it ended. It publishes nothing, and has no timeout.
func (r *Replay) Run(ctx context.Context, stdout, stderr io.Writer) (*pb.Result, error) {
	spec := r.Launch.Job.Spec
	command := workerproc.Command{
		Argv: workerproc.Argv(spec.Program, workerproc.Launcher(), r.workspace.Binary),
		Dir:  r.workspace.Dir, TempDir: r.workspace.Temp, Stdout: stdout, Log: stderr,
	}
	assignment := &pb.Assignment{Launch: r.Launch, ScratchDirs: [][]byte{[]byte(r.root)}, Replay: true}
	request := &pb.Request{Access: r.access, Kind: &pb.Request_Assignment{Assignment: assignment}}
	report, err := workerproc.Run(ctx, command, request)
	if ctx.Err() != nil {
		return nil, errkind.Errorf(ErrInterrupted, "interrupted")
	}
	return report.GetResult(), err
}

// Close removes the replay's files.
func (r *Replay) Close() error { return os.RemoveAll(r.root) }
