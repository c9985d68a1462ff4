package steps

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/skipreport"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// longestReason is short because a reason is repeated for each file of its task.
const longestReason = 400

// reportDropped returns one more winner for a job that has dropped tasks. Its only
// file is their rows, which Publish joins to the report as it does an attempt's.
// The rows follow from the journal, so every repeat has the same bytes.
//
// If the staging directory is gone, nothing is written. Publish then needs only the
// file's size, to tell whether the output is already in place.
func reportDropped(
	ctx context.Context, work scheduler.Work, committer commit.Committer, stagingGone bool,
) (*pb.Attempt, error) {
	name := work.Job.String() + "-dropped"
	var file *pb.StagedFile
	var err error
	if stagingGone {
		var size byteCount
		err = writeDropped(&size, work.Dropped)
		file = &pb.StagedFile{Name: []byte(skipreport.Name), Size: int64(size)}
	} else {
		file, err = stageDropped(ctx, committer, name, work.Dropped)
	}
	if err != nil {
		return nil, fmt.Errorf("list the dropped tasks in %s: %w", skipreport.Name, err)
	}
	return &pb.Attempt{Id: name, Result: &pb.Result{Files: []*pb.StagedFile{file}}}, nil
}

func stageDropped(
	ctx context.Context, committer commit.Committer, name string, tasks []*pb.DroppedTask,
) (*pb.StagedFile, error) {
	if err := committer.Discard(ctx, name, nil); err != nil {
		return nil, err
	}
	files, err := committer.Create(ctx, name, 0, skipreport.Name)
	if err != nil {
		return nil, err
	}
	file := files[0]
	defer file.Abort()
	buffered := bufio.NewWriter(file)
	if err := writeDropped(buffered, tasks); err != nil {
		return nil, err
	}
	if err := buffered.Flush(); err != nil {
		return nil, err
	}
	return file.Finish()
}

// writeDropped writes a row for each range of a map, and one for a reduce.
func writeDropped(w io.Writer, tasks []*pb.DroppedTask) error {
	for _, task := range tasks {
		name, err := id.ParseTask(task.Id)
		if err != nil {
			return err
		}
		row := skipreport.Row{Kind: skipreport.Task, Error: printable.Short(task.Reason, longestReason)}
		if name.Kind == id.Reduce {
			row.Partition = &name.Index
			if err := skipreport.Write(w, row); err != nil {
				return err
			}
		}
		for _, lost := range task.Split.GetRanges() {
			row.File, row.Offset, row.Length = string(lost.Path), lost.Offset, lost.Length
			if err := skipreport.Write(w, row); err != nil {
				return err
			}
		}
	}
	return nil
}

// A byteCount is a writer that only counts.
type byteCount int64

func (c *byteCount) Write(p []byte) (int, error) {
	*c += byteCount(len(p))
	return len(p), nil
}
