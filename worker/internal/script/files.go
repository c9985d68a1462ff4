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

// takeSideFiles adds to the job's output what a start has left in $mapreduce_task_output_dir. It
// moves that away, so that a later start cannot write over it unnoticed.
func (t *task) takeSideFiles(cmd command) error {
	if left, err := os.ReadDir(t.sideDir); err == nil && len(left) == 0 {
		return nil
	}
	taken, start := t.engine.TempPath(), cmp.Or(cmd.file, "the "+cmd.role)
	err := walkFiles(t.sideDir, func(name, path string) error {
		if other, found := t.sideFiles[name]; found {
			return engine.SideFileClash(name, other, start)
		}
		t.sideFiles[name] = start
		t.engine.Publish(name, filepath.Join(taken, name))
		return copyIfLink(path)
	})
	if err := os.Rename(t.sideDir, taken); err != nil && !errors.Is(err, fs.ErrNotExist) { // A command may remove it.
		return err
	}
	return cmp.Or(err, os.Mkdir(t.sideDir, 0o700))
}

// walkFiles visits the files at or below top, if that exists, each with its path relative to top too.
func walkFiles(top string, visit func(name, path string) error) error {
	return filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || entry.IsDir() {
			return err
		}
		name, _ := filepath.Rel(top, path) // Both are absolute.
		if !entry.Type().IsRegular() {
			if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
				return &engine.UserError{
					Err:  fmt.Errorf("%q, which was left for the output, is not a file, so it cannot be published", name),
					Hint: "keep working files in $TMPDIR",
				}
			}
		}
		return visit(name, path)
	})
}

// copyIfLink puts a copy in the place of a symbolic link, whose target may be about to go.
func copyIfLink(path string) error {
	if _, err := os.Readlink(path); err != nil {
		return nil //nolint:nilerr // It is no link.
	}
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
