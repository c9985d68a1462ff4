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

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Fingerprint holds what can be seen of all that decides a job's output. It
// maps the name of each such thing, as a user would say it, to its version.
type Fingerprint map[string]string

// Fingerprint returns the job's fingerprint.
func (s *Submission) Fingerprint() Fingerprint {
	f := s.programFingerprint()
	maps.Copy(f, s.inputFingerprint())
	return f
}

func (s *Submission) inputFingerprint() Fingerprint {
	f := Fingerprint{}
	readings := map[string]int{} // a file that is named twice is read twice
	for _, file := range s.inputs {
		content, known := s.contents[file.Path]
		for _, copied := range s.job.copies {
			if copied.Path == file.Path {
				file.Path, content, known = copied.Origin, copied.SHA256, true
			}
		}
		readings[file.Path]++
		kind := "the input"
		if n := readings[file.Path]; n > 1 {
			kind = fmt.Sprintf("reading %d of the input", n)
		}
		if known {
			f.add(kind, file.Path, content)
		} else {
			f.addFile(kind, file)
		}
	}
	return f
}

// programFingerprint covers all but the input.
func (s *Submission) programFingerprint() Fingerprint {
	f := Fingerprint{}
	for _, file := range s.Spec.Files {
		f.add("the shipped file", string(file.Name), file.Sha256, file.Packing)
	}
	for key, value := range s.Settings {
		if !slices.Contains(schedulingSettings, key) {
			f.add("the setting", key, value)
		}
	}
	for _, pair := range s.job.Env {
		name, value, _ := strings.Cut(pair, "=")
		f.add("the variable", name, value)
	}
	script := s.job.Script
	binaryHash := s.Spec.Program.GetBinary().GetSha256()
	f["the program"] = version(s.job.Builtin, binaryHash, script.GetAggregate(), script.GetHadoopLines())
	commands := map[string]*pb.Command{
		"mapper": script.GetMapper(), "combiner": script.GetCombiner(), "reducer": script.GetReducer(),
	}
	for role, command := range commands {
		f.addCommand(role, command, !s.job.OnOtherHosts)
	}
	if script != nil {
		f.addShell(&s.job)
	}
	if self, err := os.Executable(); err == nil && s.job.Builtin != "" {
		f.addProgram(self, true)
	}
	return f
}

// addCommand also adds the programs that the command names by an absolute path,
// which are not shipped.
func (f Fingerprint) addCommand(role string, command *pb.Command, sharesPath bool) {
	if command == nil {
		return
	}
	var onPath Fingerprint
	if sharesPath {
		onPath = programsOnPath(command)
	}
	f["the "+role] = version(command.Argv, onPath)
	scripts := interpreted(command)
	for _, arg := range command.Argv {
		for _, path := range append(namedFiles(string(arg)), string(arg)) {
			if filepath.IsAbs(path) {
				isScript := slices.Contains(scripts, path) || slices.Contains(scriptSuffixes, filepath.Ext(path))
				f.addProgram(path, isScript)
			}
		}
	}
}

var scriptSuffixes = []string{
	".awk", ".bash", ".jar", ".jq", ".js", ".lua", ".php", ".pl", ".py", ".R", ".rb", ".sed", ".sh",
}

var interpreter = regexp.MustCompile(
	`^([gm]?awk|(ba|da|z)?sh|grep|jq|lua|node|perl|php|python[0-9.]*|Rscript|ruby|sed)$`)

// interpreted returns the words of a command that may name an interpreter's
// script: its first operand, and what it is given with -f.
func interpreted(command *pb.Command) (scripts []string) {
	words := wordsOf(command)
	wanted := false
	for i, word := range words {
		if wanted && !strings.HasPrefix(word, "-") {
			scripts, wanted = append(scripts, word), false
		}
		followsScript := i > 0 && slices.Contains(scripts, words[i-1])
		wanted = wanted || interpreter.MatchString(filepath.Base(word)) || word == "-f" && followsScript
	}
	return scripts
}

// addProgram adds an executable or a script. It leaves out other files, such as
// a log that the job itself writes.
func (f Fingerprint) addProgram(path string, isScript bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 && !isScript {
		return
	}
	if file, err := storage.StatLocal(path); err == nil {
		f.addFile("the program", file)
	}
}

// addFile leaves out the scope of the file's version, which a reboot changes.
func (f Fingerprint) addFile(kind string, file storage.Info) {
	f.add(kind, file.Path, file.Size, file.Modified.UnixNano(), file.Version.Tag)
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

// SummarizeChanges names the first few of some changes, and counts the rest.
func SummarizeChanges(changes []string) string {
	const mostNamed = 3
	if more := len(changes) - mostNamed; more > 0 {
		changes = append(changes[:mostNamed:mostNamed], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(changes, ", ")
}

// schedulingSettings decide only when a job's tasks run, and so not its output.
var schedulingSettings = []string{
	config.Priority.Name, config.RunningLimit.Name, config.RunningMapLimit.Name, config.RunningReduceLimit.Name,
}
