// Package uses finds, without running anything, what a job's commands use outside
// their task's directory.
//
// Whatever a command or its scripts name counts, unless it is plainly written to. No
// control flow is followed: a name is looked up from every directory that may be
// current, and in all that PATH may hold. Shell is parsed, and its words are expanded
// with the variables that have just one value. Other scripts are searched for names.
// Where an unknown value may choose a program or a path, that is a doubt.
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

// A scope is what may hold anywhere in one command and its scripts.
type scope struct {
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
	s := &scope{
		List: l, at: syntax.NewPos(0, 1, 1), vars: map[string]string{}, assignedIn: map[string]string{},
		searched: map[string][]string{"PWD": {taskDir}},
	}
	for _, name := range []string{"TMPDIR", "mapreduce_task_output_dir", "mapred_work_output_dir"} {
		s.set(name, taskDir+"/$"+name)
	}
	for name, value := range env {
		s.set(name, value)
	}
	// Any line may see what any other sets, so all are read until that shows nothing new.
	for round, before := 0, ""; len(argv) > 0 && before != fmt.Sprint(s.vars, s.searched); round++ {
		if round == mostRounds {
			s.doubt("a command keeps changing its directory or its search paths")
			break
		}
		before = fmt.Sprint(s.vars, s.searched)
		for _, dir := range s.searched["PWD"] {
			s.dir, s.read = dir, map[string]bool{}
			s.addArguments(s.run(argv)...)
		}
	}
	for _, path := range s.libraries() {
		s.addLibrary(path)
	}
	for _, name := range given {
		if value := env[name]; !IsSearchPath(name) && name != "HOME" && name != "TMPDIR" && !l.written[value] && !slices.ContainsFunc(s.paths(value), l.isOutput) {
			s.addPath(value)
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

func (l *List) doubt(format string, args ...any) {
	doubt := printable.Line(strings.ReplaceAll(fmt.Sprintf(format, args...), taskDir+"/", ""))
	if !slices.Contains(l.Doubts, doubt) {
		l.Doubts = append(l.Doubts, doubt)
	}
}

// doubtHere gives a place and never its words, which may hold a password: doubts are stored in the output.
func (s *scope) doubtHere(format string, args ...any) {
	s.doubt("line %d, column %d of %s %s", s.at.Line(), s.at.Col(), cmp.Or(s.script, "a command"), fmt.Sprintf(format, args...))
}
