// Package jobspec turns what a user asks for into a JobSpec: it checks the job, packs its
// files, and has a Go program describe itself. It changes nothing.
package jobspec

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/fingerprint"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/shell"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Job is what a user asks for, with paths as they were typed.
type Job struct {
	Name   string // by default, the program's
	Inputs []string
	// LiteralInputs are paths, and never globs.
	LiteralInputs []string
	Output        string
	// copies says which of the literal inputs stand for pipes.
	copies []fingerprint.InputCopy

	// Exactly one of these is the program.
	Builtin string
	Binary  string // the path of a compiled Go job
	Script  *pb.Script

	Files    []File
	Env      []string        // NAME=value
	Settings config.Settings // checked

	// OnOtherHosts says that the trackers may not be on this machine.
	OnOtherHosts bool
	Trackers     fingerprint.Trackers
	// AskHosts, if set, is called with the job once it is checked and packed. It fills in its Hosts.
	AskHosts func(context.Context, *Submission) error
	// StateDirs hold the state of the cluster or the run, and so cannot be overwritten.
	StateDirs []string

	inPlace string // a program that a command named by a relative path, and that is not shipped
}

// AddCopy adds a pipe's copy to the job's input.
func (j *Job) AddCopy(copied fingerprint.InputCopy) {
	j.LiteralInputs = append(j.LiteralInputs, copied.Path)
	j.copies = append(j.copies, copied)
}

// A File is a file or folder, of any file system, to put in each task's directory.
type File struct {
	Path    string
	Name    string // its relative path there; by default the last element of Path
	Archive bool   // unpack it under Name
}

// ParseFile reads PATH or PATH#ALIAS. The name of a local file wins over that syntax.
func ParseFile(arg string, archive bool) File {
	mark := strings.LastIndexByte(arg, '#')
	if _, err := os.Lstat(arg); mark < 0 || err == nil {
		return File{Path: arg, Archive: archive}
	}
	return File{Path: arg[:mark], Name: arg[mark+1:], Archive: archive}
}

func (f File) name() string { return cmp.Or(f.Name, filepath.Base(f.absolute())) }

func (f File) absolute() string {
	path, _ := storage.Resolve(f.Path) // if this fails, so will reading the file
	return path
}

// localSources returns, for each name in a task's directory, the file or folder of this
// host that is copied there, or "" if there is none.
func (j *Job) localSources() map[string]string {
	sources := map[string]string{}
	for _, file := range j.Files {
		sources[file.name()] = ""
		if path := file.absolute(); storage.IsLocal(path) && !file.Archive {
			sources[file.name()] = path
		}
	}
	return sources
}

// programName is what to call the job's program.
func (j *Job) programName() string {
	line, _ := shell.Line(cmp.Or(j.Script.GetMapper(), j.Script.GetReducer()).Words())
	return cmp.Or(j.Builtin, j.Binary, printable.Short(line, 60), "identity")
}

// whatAJobIs ends the error for a program that is not one.
const whatAJobIs = "\nA job given by its path is a compiled Go program that calls worker.Main. " +
	"Any other program goes after --mapper."

func (j *Job) checkProgram() error {
	if j.Script != nil {
		return nil
	}
	if j.Binary != "" {
		info, err := os.Stat(j.Binary)
		if err != nil {
			return fmt.Errorf("cannot run the job: %w", err)
		}
		if !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
			return fmt.Errorf("cannot run %s: it is not an executable file%s", j.Binary, whatAJobIs)
		}
	}
	return j.Settings.RefuseScriptOnly()
}
