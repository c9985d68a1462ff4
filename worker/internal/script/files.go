package script

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// This file deals with the files that commands leave.

// takeSideFiles publishes what a start has left in $mapreduce_task_output_dir, and empties that.
func (t *task) takeSideFiles(cmd command) error {
	switch left, err := os.ReadDir(t.sideDir); {
	case errors.Is(err, fs.ErrNotExist): // A command may remove it.
	case err == nil && len(left) == 0:
		return nil
	default:
		if err := t.publish(t.sideDir, "", cmp.Or(cmd.file, "the "+cmd.role)); err != nil {
			return err
		}
	}
	return os.Mkdir(t.sideDir, 0o700)
}

// publish adds the files at or below top to the job's output, where top has a name. It moves them
// away, so that a later start cannot write over them unnoticed. start says what this one was for.
func (t *task) publish(top, topName, start string) error {
	held := t.engine.TempPath()
	makeWritable(top)
	err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		below, _ := filepath.Rel(top, path) // Both are absolute.
		name := filepath.Join(topName, below)
		if other, found := t.sideFiles[name]; found {
			return engine.SideFileClash(name, other, start)
		}
		t.sideFiles[name] = start
		t.engine.Publish(name, filepath.Join(held, below))
		if entry.Type().IsRegular() {
			return nil
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return &engine.UserError{
				Err:  fmt.Errorf("%q, which was left for the output, is not a file, so it cannot be published", name),
				Hint: "keep working files in $TMPDIR",
			}
		}
		return replaceLink(path)
	})
	return cmp.Or(err, os.Rename(top, held))
}

// makeWritable lets a tree be moved and removed. An unpacked archive may have read-only directories.
func makeWritable(top string) {
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // The move or the removal will tell.
		}
		return nil
	})
}

// replaceLink puts a copy in the place of a symbolic link, whose target may be about to go.
func replaceLink(path string) error {
	target, err := os.Open(path)
	if err != nil {
		return err
	}
	defer target.Close()
	if err := os.Remove(path); err != nil {
		return err
	}
	return appendTo(path, func(w io.Writer) error {
		_, err := io.Copy(w, target)
		return err
	})
}

// leftFiles returns the names in the working directory that were not shipped, but for Python's cache.
func (t *task) leftFiles() (names []string) {
	entries, _ := os.ReadDir(".") // The tracker notices a directory that is gone.
	for _, entry := range entries {
		isShipped := slices.ContainsFunc(t.engine.Job.Spec.Files, func(file *pb.ShippedFile) bool {
			return strings.HasPrefix(string(file.Name)+"/", entry.Name()+"/")
		})
		if !isShipped && entry.Name() != "__pycache__" {
			names = append(names, entry.Name())
		}
	}
	return names
}

// noteLeftFiles tells of files that may be all that a task was meant to make.
func (t *task) noteLeftFiles() {
	if t.printed || len(t.sideFiles) > 0 {
		return
	}
	if left := t.leftFiles(); len(left) > 0 {
		t.engine.WarnOnce(pb.LeftFilesTopic, printable.Line(left[0]))
	}
}
