// Package uses finds, without running anything, what a job's commands use outside
// their task's directory.
//
// It follows shell text as bash would (shell.go), into the programs that this starts
// (programs.go). Of any other script it reads only names and paths (text.go). It errs
// on the side of too much: whatever is named counts, unless it is plainly written to.
// Where the program to be run cannot be known, it says so.
package uses

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/mrmini/mrmini/internal/base/printable"
)

// A Kind says how a file is used, in a user's words.
type Kind string

// A Marker is only tested for, as with "test -e".
const (
	Program Kind = "the program"
	Data    Kind = "the file"
	Marker  Kind = "the marker"
)

// A List is what commands use. Its paths are absolute, and exist.
type List struct {
	Files map[string]Kind
	// Dirs holds the paths that count in each directory that is used as a whole.
	Dirs map[string][]string
	// Words are those of the commands and their scripts.
	Words map[string]bool
	// Doubts say why the list may lack something.
	Doubts []string

	shipped     map[string]string
	output      string
	read        map[string]bool       // the scripts that have been followed
	called      map[*syntax.Stmt]bool // and the functions
	whole       map[string]bool       // the Dirs of which every file counts
	written     map[string]bool
	packageDirs []string // Python's
	steps       int      // the commands that have been followed
}

// TaskDir stands for the directory in which a task starts.
const TaskDir = "/\uE002"

// New returns an empty List for a job. shipped has, for each name in a task's directory,
// the file or folder of this host that is copied there, or "" if there is none.
func New(shipped map[string]string, output string) *List {
	return &List{
		Files: map[string]Kind{}, Dirs: map[string][]string{}, Words: map[string]bool{},
		shipped: shipped, output: output, read: map[string]bool{}, called: map[*syntax.Stmt]bool{},
		written: map[string]bool{}, whole: map[string]bool{},
	}
}

// Add adds what a command uses when it is started with env, whose PWD is TaskDir. argv is
// empty for a program that cannot be read. values are the job's own, and may be paths.
func (l *List) Add(argv [][]byte, env map[string]string, values []string) {
	defer func() { // The expand package panics at some of what it does not support.
		if problem := recover(); problem != nil {
			l.doubt("a command cannot be followed: %v", problem)
		}
	}()
	s := &shell{List: l, place: "a command", vars: map[string]expand.Variable{}}
	for name, value := range env {
		s.export(name, value)
	}
	s.addLibraries()
	var words []string
	for _, word := range argv {
		words = append(words, string(word))
	}
	if len(words) > 0 {
		s.run(words)
	}
	for _, value := range values {
		if !l.written[value] {
			s.addPath(value)
		}
	}
}

func (l *List) doubt(format string, args ...any) {
	if doubt := printable.Line(fmt.Sprintf(format, args...)); !slices.Contains(l.Doubts, doubt) {
		l.Doubts = append(l.Doubts, doubt)
	}
}

// onThisHost returns where the file that a task sees at path can be read now. That is
// "" in a task's directory, unless a local file is shipped there.
func (l *List) onThisHost(path string) (local string, isShipped bool) {
	name, inTaskDir := strings.CutPrefix(path+"/", TaskDir+"/")
	if !inTaskDir {
		return path, false
	}
	for top, source := range l.shipped {
		if rest, found := strings.CutPrefix(name, top+"/"); found && source != "" {
			return filepath.Join(source, rest), true
		} else if found {
			return "", true
		}
	}
	return "", false
}
