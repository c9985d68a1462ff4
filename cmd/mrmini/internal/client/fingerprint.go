package client

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/printable"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Fingerprint holds what can be seen of all that decides a job's output. It
// maps the name of each such thing, as a user would say it, to its version.
type Fingerprint map[string]string

// Fingerprint returns the job's fingerprint.
func (s *Submission) Fingerprint() Fingerprint {
	f := Fingerprint{}
	for _, file := range s.inputs {
		f.add("the input", file.Path, file.Size, file.Modified.UnixNano())
	}
	for _, file := range s.Spec.Files {
		f.add("the shipped file", string(file.Name), file.Sha256, file.Packing)
	}
	for key, value := range s.Settings {
		f.add("the setting", key, value)
	}
	for _, pair := range s.job.Env {
		name, value, _ := strings.Cut(pair, "=")
		f.add("the variable", name, value)
	}
	script := s.job.Script
	f["the program"] = version(s.job.Builtin, s.Spec.Program.GetBinary().GetSha256(), script.GetAggregate(), script.GetHadoopLines())
	for role, command := range map[string]*pb.Command{"mapper": script.GetMapper(), "combiner": script.GetCombiner(), "reducer": script.GetReducer()} {
		f.addCommand(role, command)
	}
	if self, err := os.Executable(); err == nil && s.job.Builtin != "" {
		f.addProgram(self, true)
	}
	return f
}

// addCommand also adds the programs that the command names by an absolute path,
// which are not shipped.
func (f Fingerprint) addCommand(role string, command *pb.Command) {
	if command == nil {
		return
	}
	f["the "+role] = version(command.Argv)
	scripts := interpreted(command)
	for _, arg := range command.Argv {
		for _, path := range append(namedFiles(string(arg)), string(arg)) {
			if filepath.IsAbs(path) {
				f.addProgram(path, slices.Contains(scripts, path) || slices.Contains(scriptSuffixes, filepath.Ext(path)))
			}
		}
	}
}

var scriptSuffixes = []string{".awk", ".bash", ".jar", ".jq", ".js", ".lua", ".php", ".pl", ".py", ".R", ".rb", ".sed", ".sh"}

var interpreter = regexp.MustCompile(`^([gm]?awk|(ba|da|z)?sh|grep|jq|lua|node|perl|php|python[0-9.]*|Rscript|ruby|sed)$`)

// interpreted returns the words of a command that may name an interpreter's
// script: its first operand, and what it is given with -f.
func interpreted(command *pb.Command) (scripts []string) {
	var words []string
	for _, arg := range command.Argv {
		words = append(words, shellWords(string(arg))...)
	}
	wanted := false
	for i, word := range words {
		if wanted && !strings.HasPrefix(word, "-") {
			scripts, wanted = append(scripts, word), false
		}
		wanted = wanted || interpreter.MatchString(filepath.Base(word)) || word == "-f" && i > 0 && slices.Contains(scripts, words[i-1])
	}
	return scripts
}

// addProgram adds an executable or a script. It leaves out other files, such as
// a log that the job itself writes.
func (f Fingerprint) addProgram(path string, isScript bool) {
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() && (info.Mode()&0o111 != 0 || isScript) {
		f.add("the program", path, info.Size(), info.ModTime().UnixNano())
	}
}

// add puts the name into the version too, since escaping can make two alike.
func (f Fingerprint) add(kind, name string, facts ...any) {
	f[kind+" "+printable.Line(name)] = version(name, facts)
}

func version(facts ...any) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%#v", facts)))
}

// ChangesSince names what differs from an earlier fingerprint.
func (f Fingerprint) ChangesSince(earlier Fingerprint) []string {
	changes := map[string]string{}
	for name, now := range f {
		if then, known := earlier[name]; !known {
			changes[name] = " is new"
		} else if then != now {
			changes[name] = " has changed"
		}
	}
	for name := range earlier {
		if _, kept := f[name]; !kept {
			changes[name] = " is gone"
		}
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		lines = append(lines, name+changes[name])
	}
	return lines
}
