// Package uses finds, without running anything, what a job's commands use outside
// their task's directory.
//
// The rule is that every word counts. If a word of a command, or of a script that is
// found in this way, names a file, a directory, a module or a program on PATH, the job
// uses that, unless it plainly writes to it. No control flow is followed: a name is looked
// up from every directory that may be current, and in all that PATH may hold. A variable
// is expanded if it has just one value. Where any other may choose a program or a path,
// that is a doubt.
package uses

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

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
	// IsEach is set before Add if {in} and {out} stand for paths in the job's own line.
	IsEach bool

	shipped     map[string]string
	output      string
	listed      map[string]bool // for each of the Dirs, whether all its files count
	written     map[string]bool
	packageDirs []string // Python's
	steps       int
}

// These bound the time: how often a command is read, and how many scripts and simple commands in all.
const mostRounds, mostSteps = 12, 20_000

// taskDir stands for the directory in which a task starts.
const taskDir = "/\uE003"

// A reader reads one command and its scripts. Its maps hold anywhere in them.
type reader struct {
	*List
	vars       map[string]string
	assignedIn map[string]string   // for each variable that is assigned, the code that surely does so
	searched   map[string][]string // all that PWD, PATH, sys.path and the libraryVariables may hold
	dir        string              // PWD, in this reading
	read       map[string]bool     // in this reading

	script string     // the file that is being read, or "" in the job's own line
	code   string     // the shell code that is being read
	at     syntax.Pos // the place in the file or line
	zero   string     // $0, if that is known
}

// New returns an empty List for a job. shipped has, for each name in a task's directory,
// the file or folder of this host that is copied there, or "" if there is none.
func New(shipped map[string]string, output string) *List {
	return &List{
		Files: map[string]Kind{}, Dirs: map[string][]string{}, Words: map[string]bool{},
		shipped: shipped, output: output, listed: map[string]bool{}, written: map[string]bool{},
	}
}

// Add adds what a command uses when it is started with env. argv is empty for a program
// that cannot be read. given names the variables that the job sets, which may hold paths.
func (l *List) Add(argv []string, env map[string]string, given []string) {
	defer func() { // The expand package panics at some of what it does not support.
		if recover() != nil {
			l.doubt("a command cannot be read")
		}
		maps.DeleteFunc(l.Files, func(path string, _ Kind) bool { return strings.HasPrefix(path, taskDir) })
	}()
	r := reader{
		List: l, at: syntax.NewPos(0, 1, 1), vars: map[string]string{}, assignedIn: map[string]string{},
		searched: map[string][]string{"PWD": {taskDir}}, read: map[string]bool{},
	}
	for _, name := range []string{"TMPDIR", "mapreduce_task_output_dir", "mapred_work_output_dir"} {
		r.set(name, taskDir+"/$"+name)
	}
	for name, value := range env {
		r.set(name, value)
	}
	// Any line may see what any other sets, so all are read until that shows nothing new.
	for round, before := 0, ""; len(argv) > 0 && before != fmt.Sprint(r.vars, r.searched); round++ {
		if round == mostRounds {
			r.doubt("a command keeps changing its directory or its search paths")
			break
		}
		before = fmt.Sprint(r.vars, r.searched)
		for _, r.dir = range r.searched["PWD"] {
			clear(r.read)
			r.addArguments(r.run(argv)...)
		}
	}
	for _, path := range r.libraries() {
		r.addLibrary(path)
	}
	for _, name := range given {
		isPlace := isSearchPath(name) || name == "HOME" || name == "TMPDIR"
		if value := env[name]; !isPlace && !l.written[value] && !slices.ContainsFunc(r.paths(value), l.isOutput) {
			r.add(value, wholeDir)
		}
	}
}

// step reports whether there is time to read more.
func (l *List) step() bool {
	if l.steps++; l.steps > mostSteps {
		l.doubt("the job's scripts are too long to read")
	}
	return l.steps <= mostSteps
}

func (l *List) doubt(reason string) {
	if reason = printable.Line(strings.ReplaceAll(reason, taskDir+"/", "")); !slices.Contains(l.Doubts, reason) {
		l.Doubts = append(l.Doubts, reason)
	}
}

// doubtHere gives a place and never its words, which may hold a password: doubts are stored in the output.
func (r reader) doubtHere(what string) {
	r.doubt(fmt.Sprintf("line %d, column %d of %s %s", r.at.Line(), r.at.Col(), cmp.Or(r.script, "a command"), what))
}
