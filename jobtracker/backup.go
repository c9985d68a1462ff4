package jobtracker

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/replicate"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/jobtracker/internal/journal"
	"github.com/mrmini/mrmini/proto/adminpb"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

type backupService struct {
	adminpb.UnimplementedBackupServer
	master *service
}

// Take sends the journal, and the shipped files that its running jobs need.
func (b backupService) Take(_ *adminpb.TakeRequest, stream adminpb.Backup_TakeServer) error {
	snapshot, hashes, err := b.master.journal.Snapshot()
	if err != nil {
		return refuse(codes.FailedPrecondition, err)
	}
	defer snapshot.Close()
	if b.master.loop.elected {
		hashes = nil // The files are in the journal.
	}
	// Their jobs may end, and expire, while the journal is on its way.
	for _, hash := range hashes {
		if _, err := b.master.shipped.Keep(hash); err != nil {
			return refuse(codes.Aborted, fmt.Errorf("a running job's shipped file is gone: %w", err))
		}
	}
	if err := rpc.SendFile(stream, "journal.db", snapshot); err != nil {
		return err
	}
	for _, hash := range hashes {
		if err := stream.Send(&adminpb.FilePiece{Name: path.Join("files", hash)}); err != nil {
			return err
		}
		err := b.master.shipped.Read(hash, func(data []byte) error { return stream.Send(&adminpb.FilePiece{Data: data}) })
		if err != nil {
			return refuse(codes.Aborted, err)
		}
	}
	return nil
}

// PrepareRestore checks the journal file of a backup, which is to replace those of
// one or three stopped JobTrackers. If one of those can be read, it describes each
// job that this sets back. It leaves a copy of that one beside the backup.
func PrepareRestore(backup string, current []string) (losses []string, compared bool, err error) {
	kept, err := readJobs(backup)
	if err != nil {
		return nil, false, err
	}
	newest := backup + ".current"
	if found, err := replicate.CopyNewest(current, journal.Format(time.Now()), newest); !found {
		return nil, false, err
	}
	present, err := readJobs(newest)
	if errors.Is(err, boltfile.ErrDamaged) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	for job, status := range present {
		old, known := kept[job]
		switch {
		case !known && status == nil:
			losses = append(losses, fmt.Sprintf("%s is forgotten; it was running, so submit it again", job))
		case !known:
			losses = append(losses, fmt.Sprintf("%s is forgotten; it had %s", job, outcome(status)))
		case old == nil && status != nil:
			losses = append(losses, fmt.Sprintf("%s is running again, and may fail; it had %s", job, outcome(status)))
		}
	}
	slices.Sort(losses)
	return losses, true, nil
}

func outcome(status *pb.JobStatus) string {
	switch status.State {
	case pb.State_SUCCEEDED:
		return fmt.Sprintf("written %s", status.Output)
	case pb.State_KILLED:
		return "been killed"
	}
	return strings.ToLower(status.State.String())
}

// readJobs returns the final status of each job in a journal file. That of a running job is nil.
func readJobs(file string) (map[id.Job]*pb.JobStatus, error) {
	history, err := journal.Open(file, time.Now())
	if err != nil {
		return nil, err
	}
	statuses, err := history.FinalStatuses()
	return statuses, errors.Join(err, history.Close())
}
