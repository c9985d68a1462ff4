package client

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Only the variables that are named here leave the submitter's shell, since others
// may hold secrets, and a job's spec is stored.

// outputCategories are the parts of a locale that can change what a program computes.
var outputCategories = []string{"LC_CTYPE", "LC_COLLATE", "LC_NUMERIC", "LC_TIME", "LC_MONETARY"}

var localeVariables = append([]string{
	"LANG", "LANGUAGE", "LC_ALL", "LC_MESSAGES",
	"LC_ADDRESS", "LC_IDENTIFICATION", "LC_MEASUREMENT", "LC_NAME", "LC_PAPER", "LC_TELEPHONE",
}, outputCategories...)

// pythonVariables say which virtualenv or conda environment is active.
var pythonVariables = []string{"VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV"}

// addShellEnv fills in what a script job's commands take from this process.
func (s *Submission) addShellEnv() {
	add := func(variable string) { s.Spec.ShellEnv = append(s.Spec.ShellEnv, []byte(variable)) }
	names := localeVariables
	if s.job.OnOtherHosts {
		if zone := timeZone(); zone != "" {
			add("TZ=" + zone)
		}
	} else {
		names = slices.Concat(names, pythonVariables, []string{"TZ"})
		if path := os.Getenv("PATH"); path != "" {
			add("PATH=" + absoluteSearchPath(path))
		}
	}
	for _, name := range names {
		if value, isSet := os.LookupEnv(name); isSet {
			name += "=" + value
		}
		add(name)
	}
}

// timeZone names this process's zone in a way that holds on other hosts, or returns "".
func timeZone() string {
	if zone, isSet := os.LookupEnv("TZ"); isSet {
		return cmp.Or(zone, "UTC")
	}
	file, _ := os.Readlink("/etc/localtime") // A zone that is a copy has no name.
	_, zone, _ := strings.Cut(file, "zoneinfo/")
	return zone
}

// absoluteSearchPath leaves "." alone, which in a task is where shipped files are.
func absoluteSearchPath(path string) string {
	dirs := filepath.SplitList(path)
	for i, dir := range dirs {
		if filepath.Clean(dir) != "." && !filepath.IsAbs(dir) {
			dirs[i] = File{Path: dir}.absolute()
		}
	}
	return strings.Join(dirs, string(filepath.ListSeparator))
}

func commandsOf(script *pb.Script) []*pb.Command {
	commands := []*pb.Command{script.GetMapper(), script.GetCombiner(), script.GetReducer()}
	return slices.DeleteFunc(commands, func(command *pb.Command) bool { return command == nil })
}

func wordsOf(command *pb.Command) (words []string) {
	for _, arg := range command.Argv {
		words = append(words, shellWords(string(arg))...)
	}
	return words
}
