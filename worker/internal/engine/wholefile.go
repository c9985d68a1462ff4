package engine

import (
	"context"
	"io"
	"os"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Where a command gets whole files and may be spared the bad ones, each file has a pass of its
// own. What those that succeed have left is saved, and stands in for the command in the pass
// that is kept. So a bad file leaves nothing, and no good file runs twice.

type savedFiles struct {
	stdout    *os.File // of one pass after another
	size      int64
	byName    map[string]savedFile
	sideFiles map[string]string // the input file of each
}

type savedFile struct {
	task   *Task
	stdout *io.SectionReader
}

// runAndSave runs a pass over one whole file.
func (r *runner) runAndSave(ctx context.Context, pass *pb.Pass, cursor *Cursor) (err error) {
	saved := &r.saved
	if saved.stdout == nil {
		saved.byName, saved.sideFiles = map[string]savedFile{}, map[string]string{}
		if saved.stdout, err = os.CreateTemp(r.scratch[0], "saved-"); err != nil {
			return err
		}
	}
	task, stdout := r.newTask(ctx, os.Stderr), io.NewOffsetWriter(saved.stdout, saved.size)
	task.SaveStdout = stdout
	r.gauge.setFraction(int64(len(saved.byName)), int64(len(r.launch.Split.Ranges)))
	r.reporter.enter(pb.Progress_MAP, task)
	if _, err := r.runOnCopy(task, pass, cursor); err != nil {
		task.removeTempDirs()
		return err
	}
	for _, side := range task.sideFiles {
		if other, taken := saved.sideFiles[side.name]; taken {
			return SideFileClash(side.name, other, r.copiedFile.Name)
		}
		saved.sideFiles[side.name] = r.copiedFile.Name
	}
	size, err := stdout.Seek(0, io.SeekCurrent)
	saved.byName[r.copiedFile.Name] = savedFile{task, io.NewSectionReader(saved.stdout, saved.size, size)}
	saved.size, r.gauge.filesDone = saved.size+size, int64(len(saved.byName))
	return err
}

// TakeSaved returns what a command has printed for a whole file, or nil if it has yet to
// run. All else that it left becomes the task's.
func (t *Task) TakeSaved(name string) (stdout io.Reader, err error) {
	saved, ok := t.saved[name]
	if !ok {
		return nil, nil
	}
	for _, counter := range []pb.StandardCounter{
		pb.StandardCounter_COMMANDS_WITH_STDERR, pb.StandardCounter_COMMANDS_WITH_UNREAD_INPUT,
	} {
		t.Add(counter, saved.task.standard.Get(counter))
	}
	for _, notice := range saved.task.notices {
		t.WarnOnce(notice.Topic, notice.Text)
	}
	t.sideFiles = append(t.sideFiles, saved.task.sideFiles...)
	for name, total := range saved.task.User {
		if err := t.Count(name.group, name.name, *total); err != nil {
			return nil, err
		}
	}
	return io.NewSectionReader(saved.stdout, 0, saved.stdout.Size()), nil
}
