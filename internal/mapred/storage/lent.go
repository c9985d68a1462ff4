package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/mapred/storage/fault"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A job's local paths are those of the JobTracker's host. On another host the same path may
// lead nowhere, or to other data. So an attempt there uses its own file only on proof that
// it is the planned one, as on a shared disk, and otherwise the JobTracker lends it.

// lenderPatience is how long a call waits for a JobTracker that is away or silent.
const lenderPatience = time.Minute

// View is the same for two processes only if every local path means one file to both.
func View() uint64 { return localScope() }

// A Lender is a connection to the JobTracker, which the attempts of a process share.
type Lender func() (*grpc.ClientConn, error)

// NewLender connects on first use, and stays connected while the process lives.
func NewLender(access *pb.Access) Lender {
	return sync.OnceValues(func() (*grpc.ClientConn, error) {
		key, err := rpc.LoadKey(string(access.GetKeyFile()))
		if err != nil {
			return nil, err
		}
		return key.Dial(access.Jobtracker)
	})
}

// Borrowing returns a Store whose local paths mean what they do to an attempt's JobTracker. It
// shares the connections of s, and needs no Close.
func (s *Store) Borrowing(lender Lender, launch *pb.Launch) *Store {
	if launch.MasterView == 0 || launch.MasterView == View() {
		return s
	}
	b := &borrower{lender: lender, attempt: launch.Attempt, planned: map[string]*pb.FileRange{}}
	for _, file := range slices.Concat(launch.Split.GetControls(), launch.Split.GetRanges()) {
		b.planned[string(file.Path)] = file
	}
	// Only the JobTracker makes the staging directory, and its name is the job's.
	staging := string(launch.Job.Staging)
	b.seesStaging = sync.OnceValue(func() bool { return unix.Access(staging, unix.W_OK|unix.X_OK) == nil })
	return &Store{access: s.access, remotes: s.remotes, borrower: b}
}

// IsLent reports whether a local path is reached through the JobTracker.
func (s *Store) IsLent(path string) bool {
	return s.borrower != nil && IsLocal(path) && !s.borrower.sees(path)
}

// A borrower is the RenameFS of an attempt's local paths, for the calls that an attempt makes.
type borrower struct {
	local
	lender      Lender
	attempt     string
	planned     map[string]*pb.FileRange
	seesStaging func() bool
	seesInput   sync.Map // by path; the first answer stands, so that a later change is noticed as one
}

// sees takes the inode and its change time for proof: no copy has those of its original.
func (b *borrower) sees(path string) bool {
	planned := b.planned[path]
	if planned == nil {
		return b.seesStaging()
	}
	sees, known := b.seesInput.Load(path)
	if !known {
		own, err := StatLocal(path)
		isSame := err == nil && own.Version.Tag != "" && own.Version.Tag == string(planned.FileVersionTag)
		sees, _ = b.seesInput.LoadOrStore(path, isSame && own.ChangeSince(PlannedInfo(planned)) == "")
	}
	return sees.(bool)
}

// Lent returns the Info as it travels to a borrower.
func (i Info) Lent() *pb.LentInfo {
	return &pb.LentInfo{
		Size: i.Size, ModifiedNs: i.Modified.UnixNano(), VersionTag: []byte(i.Version.Tag), VersionScope: i.Version.Scope,
	}
}

func lentInfo(path string, info *pb.LentInfo) Info {
	return Info{
		Path: path, Size: info.GetSize(), Modified: time.Unix(0, info.GetModifiedNs()),
		Version: Version{string(info.GetVersionTag()), info.GetVersionScope()},
	}
}

func (b *borrower) Stat(ctx context.Context, path string) (info Info, err error) {
	if b.sees(path) {
		if info, err = StatLocal(path); b.planned[path] != nil {
			info.Version.Scope = b.planned[path].FileVersionScope // The tags have proved to be comparable.
		}
		return info, err
	}
	return b.ask(ctx, "stat", path, pb.LenderClient.Stat)
}

func (b *borrower) RemoveAll(ctx context.Context, path string) error {
	if b.sees(path) {
		return b.local.RemoveAll(ctx, path)
	}
	_, err := b.ask(ctx, "remove", path, pb.LenderClient.Remove)
	return err
}

func (b *borrower) ask(ctx context.Context, op, path string,
	method func(pb.LenderClient, context.Context, *pb.LentRequest, ...grpc.CallOption) (*pb.LentInfo, error),
) (Info, error) {
	var info *pb.LentInfo
	err := b.call(ctx, op, path, func(lender pb.LenderClient) (err error) {
		ctx, cancel := context.WithTimeout(ctx, lenderPatience)
		defer cancel()
		info, err = method(lender, ctx, b.request(path))
		return err
	})
	return lentInfo(path, info), err
}

func (b *borrower) request(path string) *pb.LentRequest {
	return &pb.LentRequest{Attempt: b.attempt, Path: []byte(path)}
}

// call repeats try across a restart of the JobTracker.
func (b *borrower) call(ctx context.Context, op, path string, try func(pb.LenderClient) error) error {
	conn, err := b.lender()
	if err != nil {
		return err
	}
	return fault.WaitOut(ctx, lenderPatience, func() error { return fromLender(op, path, try(pb.NewLenderClient(conn))) })
}

func fromLender(op, path string, err error) error {
	if err == nil {
		return nil
	}
	cause := errors.New(rpc.Message(err))
	switch status.Code(err) {
	case codes.NotFound:
		cause = errkind.Mark(fs.ErrNotExist, cause)
	case codes.AlreadyExists:
		cause = errkind.Mark(fs.ErrExist, cause)
	case codes.ResourceExhausted:
		cause = errkind.Mark(syscall.ENOSPC, cause)
	case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled:
		cause = errkind.Mark(ErrUnavailable, cause)
	}
	return &fs.PathError{Op: op, Path: path, Err: fmt.Errorf("on the JobTracker's host: %w", cause)}
}
