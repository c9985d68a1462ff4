package client

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/base/printable"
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
	copies []InputCopy

	// Exactly one of these is the program.
	Builtin string
	Binary  string // the path of a compiled Go job
	Script  *pb.Script

	Files    []File
	Env      []string        // NAME=value
	Settings config.Settings // checked

	// OnOtherHosts says that the trackers may not be on this machine.
	OnOtherHosts bool
	// TrackerEnvs are the environments of a cluster's trackers. With none, that of this
	// process stands in. UnseenTrackers says why they may not be all.
	TrackerEnvs    [][]string
	UnseenTrackers string
	// StateDirs hold the state of the cluster or the run, and so cannot be overwritten.
	StateDirs []string

	inPlace []string // programs that commands named by a relative path, and that are not shipped
}

// An InputCopy is a file that holds what was read from a pipe.
type InputCopy struct {
	Path   string // new for every run
	Origin string // the name by which the user knows the pipe
	SHA256 []byte
}

// AddCopy adds a pipe's copy to the job's input.
func (j *Job) AddCopy(copied InputCopy) {
	j.LiteralInputs = append(j.LiteralInputs, copied.Path)
	j.copies = append(j.copies, copied)
}

// A File is a file or folder, of any file system, to put in each task's directory.
type File struct {
	Path    string
	Name    string // its relative path there; by default the last element of Path
	Archive bool   // unpack it under Name
}

func (f File) name() string { return cmp.Or(f.Name, filepath.Base(f.absolute())) }

func (f File) absolute() string {
	path, _ := storage.Resolve(f.Path) // if this fails, so will reading the file
	return path
}

// programName is what to call the job's program.
func (j *Job) programName() string {
	argv := cmp.Or(j.Script.GetMapper(), j.Script.GetReducer()).GetArgv()
	if len(argv) > len(shell) && string(argv[0]) == shell[0] {
		argv = argv[len(shell):]
	}
	return cmp.Or(j.Builtin, j.Binary, printable.Short(bytes.Join(argv, []byte(" ")), 60), "identity")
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

// dropRepeatedFiles also refuses two files that would take one place in a task's
// directory.
func (j *Job) dropRepeatedFiles() error {
	var distinct []File
	byName := map[string]File{}
	for _, file := range j.Files {
		switch other, taken := byName[file.name()]; {
		case !taken:
			byName[file.name()], distinct = file, append(distinct, file)
		case other.absolute() != file.absolute() || other.Archive != file.Archive:
			return errkind.Errorf(ErrInvalid, "%q and %q would both be %q in a task's directory: rename one",
				other.Path, file.Path, file.name())
		}
	}
	j.Files = distinct
	return nil
}
