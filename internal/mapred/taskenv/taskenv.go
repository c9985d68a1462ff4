// Package taskenv says which variables a job's commands get: the tracker's, then a few of
// the submitter's, then the job's settings, and last the job's own. The worker builds the
// environment from these rules, and the client foresees it.
package taskenv

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// An Env has the value of each variable.
type Env = map[string]string

// Apply makes changes of the form NAME=value. A bare NAME is unset.
func Apply[T string | []byte](env Env, changes ...T) {
	for _, change := range changes {
		if name, value, isSet := strings.Cut(string(change), "="); isSet {
			env[name] = value
		} else {
			delete(env, name)
		}
	}
}

// Inherited returns what a job's commands get from their tracker and their submitter.
//
// It leaves out what would make a shell print or behave as the tracker's owner likes their
// own to: BASH_ENV names a file that bash runs first, and with CDPATH, cd prints. Doing so
// in the environment makes it hold for nested shells too.
func Inherited(tracker []string, spec *pb.JobSpec) Env {
	env := Env{}
	Apply(env, tracker...)
	Apply(env, "BASH_ENV", "BASHOPTS", "SHELLOPTS", "CDPATH")
	Apply(env, spec.ShellEnv...)
	return env
}

// Own returns the variables that a job sets: the items of mapreduce.map.env or its like,
// and then those of --cmdenv. As in Hadoop, $NAME in an item is taken from the rest of
// the environment.
func Own(rest Env, items []string, spec *pb.JobSpec) Env {
	own := Env{}
	for _, item := range items {
		if name, value, ok := strings.Cut(item, "="); ok && name != "" { // Submit has told of any other.
			own[name] = os.Expand(value, func(name string) string { return rest[name] })
		}
	}
	Apply(own, spec.Env...)
	return own
}

// OutputCategories are the parts of a locale that can change what a program computes.
var OutputCategories = []string{"LC_CTYPE", "LC_COLLATE", "LC_NUMERIC", "LC_TIME", "LC_MONETARY"}

// FromSubmitter returns a job's ShellEnv. Only the variables that are named here leave
// the submitter's shell, since others may hold secrets, and a job's spec is stored.
func FromSubmitter(toOtherHosts bool) (changes [][]byte) {
	names := slices.Concat(OutputCategories, []string{
		"LANG", "LANGUAGE", "LC_ALL", "LC_MESSAGES",
		"LC_ADDRESS", "LC_IDENTIFICATION", "LC_MEASUREMENT", "LC_NAME", "LC_PAPER", "LC_TELEPHONE",
	})
	if !toOtherHosts {
		names = append(names, "TZ", "VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV")
		if path := os.Getenv("PATH"); path != "" {
			changes = append(changes, []byte("PATH="+absoluteSearchPath(path)))
		}
	} else if zone := zoneName(); zone != "" {
		changes = append(changes, []byte("TZ="+zone))
	}
	for _, name := range names {
		if value, isSet := os.LookupEnv(name); isSet {
			name += "=" + value
		}
		changes = append(changes, []byte(name))
	}
	return changes
}

// ZoneFile returns the file of this host's time zone, or "" if it has only a copy.
func ZoneFile() string {
	file, _ := os.Readlink("/etc/localtime")
	return file
}

// zoneName names this process's zone in a way that holds on other hosts, or returns "".
func zoneName() string {
	if zone, isSet := os.LookupEnv("TZ"); isSet {
		return cmp.Or(zone, "UTC")
	}
	_, zone, _ := strings.Cut(ZoneFile(), "zoneinfo/")
	return zone
}

// absoluteSearchPath leaves "." alone, which in a task is where shipped files are.
func absoluteSearchPath(path string) string {
	dirs := filepath.SplitList(path)
	for i, dir := range dirs {
		if filepath.Clean(dir) != "." && !filepath.IsAbs(dir) {
			dirs[i], _ = storage.Resolve(dir) // Without a working directory it leads nowhere anyway.
		}
	}
	return strings.Join(dirs, string(filepath.ListSeparator))
}
