package fingerprint

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/uses"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Job is what a Fingerprint is taken of.
type Job struct {
	Spec *pb.JobSpec
	// Settings are the user's and the cluster's, without what the client chose.
	Settings config.Settings
	// Name leaves out a default that is made of the commands.
	Name   string
	Inputs []storage.Info
	Copies []InputCopy
	// Shipped has, for each name in a task's directory, the file or folder of this host
	// that is copied there, or "" if there is none.
	Shipped  map[string]string
	Trackers Trackers
	// Hosts, if not nil, stand in for this host and for Trackers: see hosts.go.
	Hosts map[string]*Host

	TrustsUnseen bool
	TrustedPaths []string

	// These are made on first use.
	used     *uses.List
	host     *Host
	toResume Fingerprint
	// Files count by their bytes while toRead allows.
	toRead int64
}

// Trackers are what can be seen of a cluster's trackers.
type Trackers struct {
	Envs   [][]string // with none, the environment of this process stands in
	Unseen string     // why they may not be all
}

// An InputCopy is a file that holds what was read from a pipe.
type InputCopy struct {
	Path   string // new for every run
	Origin string // the name by which the user knows the pipe
	SHA256 []byte
}

const listOfInputs, usedFiles, usedMarkers = "the list of inputs", "a file that the commands use", "a marker that the commands use"

// smallFile is the size up to which a file that has no Version is always read.
const smallFile = 1 << 20

// schedulingSettings decide only when a job's tasks run, and so not its output.
var schedulingSettings = []string{
	config.Priority.Name, config.RunningLimit.Name, config.RunningMapLimit.Name, config.RunningReduceLimit.Name,
	config.RetryDelay.Name, config.ResumeRetention.Name,
}

// toleranceSettings decide what fails, and what may be skipped. They do not change what a task
// that has succeeded has made of the rest, so they may differ where its work is kept by itself.
var toleranceSettings = []string{
	config.SkipBudget.Name, config.SkipMapRecords.Name, config.SkipReduceGroups.Name, config.SkipFiles.Name,
	config.Tries.Name, config.CommandTimeout.Name, config.TaskTimeout.Name, config.Memory.Name,
}

// choiceSettings decide which files "mrmini each" runs, in which tasks and under what names.
var choiceSettings = []string{
	config.RetrySkipped.Name, config.OutputName.Name, config.Recursive.Name, config.SplitSize.Name, config.Stateless.Name,
}

// WhyNotResume says why the work of a job with an earlier resume key cannot be kept, or returns "".
func (j *Job) WhyNotResume(key []byte) string {
	var earlier Fingerprint
	if err := json.Unmarshal(key, &earlier); err != nil {
		return "nothing tells what it was made from"
	}
	return j.WhyRedo(j.ToResume(), earlier)
}

// ResumeKey returns ToResume as the JobTracker stores it.
func (j *Job) ResumeKey() []byte {
	key, _ := json.Marshal(j.ToResume()) // Strings cannot fail.
	return key
}

func (j *Job) thisHost() *Host {
	if j.host == nil {
		j.host = &Host{Environment: Fingerprint{}, Words: j.Uses().Words}
		j.host.Files, j.host.Markers = j.ofUsedFiles()
		if j.usesHosts() {
			j.addEnvironment(j.host.Environment)
		}
	}
	return j.host
}

// ToResume returns what must be the same for a job to be resumed.
func (j *Job) ToResume() Fingerprint {
	if j.toResume != nil {
		return j.toResume
	}
	j.toResume = j.ofSpec(toleranceSettings...)
	for prefix, host := range j.byPrefix() {
		j.toResume.include(prefix, host.Environment)
		j.toResume.include(prefix, host.Files)
	}
	maps.Copy(j.toResume, j.ofInputs(nil))
	return j.toResume
}

// ofInputs takes, by path, the SHA-256 of those inputs for which it is known. Many inputs are one entry.
func (j *Job) ofInputs(contents map[string][]byte) Fingerprint {
	f, all := Fingerprint{}, sha256.New()
	readings := map[string]int{} // a file that is named twice is read twice
	for _, file := range j.Inputs {
		facts := factsOf(file)
		if at := slices.IndexFunc(j.Copies, func(copied InputCopy) bool { return copied.Path == file.Path }); at >= 0 {
			file.Path, facts = j.Copies[at].Origin, j.Copies[at].SHA256
		} else if content, known := contents[file.Path]; known {
			facts = content
		} else if file.Version.Tag == "" {
			f.doubt("the input's file system does not show every edit")
		}
		if len(j.Inputs) > mostStoredFiles {
			fmt.Fprintf(all, "%s\x00%x\n", file.Path, facts)
		} else if readings[file.Path]++; readings[file.Path] > 1 {
			f.add(fmt.Sprintf("reading %d of the input", readings[file.Path]), file.Path, facts)
		} else {
			f.add("the input", file.Path, facts)
		}
	}
	if len(j.Inputs) > mostStoredFiles {
		f["the input"] = version(all.Sum(nil))
	}
	return f
}

// ofSpec covers what tasks are told. Some settings, and the
// schedulingSettings, count only if the commands name them.
func (j *Job) ofSpec(unlessNamed ...string) Fingerprint {
	program, script := j.Spec.Program, j.Spec.Program.GetScript()
	f := Fingerprint{
		"the job's name": version(j.Name),
		"the program": version(program.GetBuiltin(), program.GetBinary().GetSha256(),
			script.GetAggregate(), script.GetHadoopLines()),
	}
	for _, file := range j.Spec.Files {
		f.add("the shipped file", string(file.Name), file.Sha256, file.Packing)
	}
	for key, value := range j.Settings {
		if !slices.Contains(schedulingSettings, key) && !slices.Contains(unlessNamed, key) || j.namesSetting(key) {
			f.add("the setting", key, value)
		}
	}
	for _, pair := range j.Spec.Env {
		name, value, _ := strings.Cut(string(pair), "=")
		f.add("the variable", name, value)
	}
	for name, command := range map[string]*pb.Command{
		"the mapper": script.GetMapper(), "the combiner": script.GetCombiner(), "the reducer": script.GetReducer(),
	} {
		if command != nil && config.IsEach(j.Settings) {
			f["the command"] = version(command.Argv)
		} else if command != nil {
			f[name] = version(command.Argv)
		}
	}
	if j.usesHosts() {
		named := slices.DeleteFunc(slices.Clone(j.Spec.Inputs), func(path []byte) bool {
			return slices.ContainsFunc(j.Copies, func(copied InputCopy) bool { return copied.Path == string(path) })
		})
		f[listOfInputs], f["the output's path"] = version(named), version(j.Spec.Output)
	}
	return f
}

// namesSetting reports whether the job's commands or scripts name the variable of a setting.
func (j *Job) namesSetting(key string) bool {
	names := append([]string{key}, config.Lookup(key).Aliases...)
	return slices.ContainsFunc(names, func(name string) bool { return j.names(config.VariableName(name)) })
}

// names reports whether a word is among those of the job's commands and scripts.
func (j *Job) names(word string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(j.byPrefix())), func(host *Host) bool { return host.Words[word] })
}

// ofUsedFiles covers the files and directories that tasks use in place.
func (j *Job) ofUsedFiles() (f, markers Fingerprint) {
	f, markers = Fingerprint{}, Fingerprint{}
	// The order decides which are read.
	for _, path := range slices.Sorted(maps.Keys(j.Uses().Files)) {
		kind, part := j.Uses().Files[path], f
		if info, err := os.Stat(path); kind == uses.Marker || kind == uses.Data && err == nil && info.Size() == 0 {
			part = markers
		}
		part.add(string(kind), path, j.localFacts(part, path))
	}
	for _, dir := range slices.Sorted(maps.Keys(j.Uses().Dirs)) {
		below := map[string]string{}
		for _, path := range j.Uses().Dirs[dir] {
			if !j.trusts(path) {
				below[path] = version(j.localFacts(f, path))
			}
		}
		f.add("the directory", dir, below)
	}
	maps.DeleteFunc(f, j.isTrusted)
	maps.DeleteFunc(markers, j.isTrusted)
	if self, err := os.Executable(); err == nil && j.Spec.Program.GetBuiltin() != "" {
		f.add(string(uses.Program), self, j.localFacts(f, self))
	}
	for _, doubt := range j.Uses().Doubts {
		f.doubt(doubt)
	}
	if j.Trackers.Unseen != "" && len(j.Spec.Program.GetScript().Commands()) > 0 {
		f.doubt(j.Trackers.Unseen)
	}
	return f, markers
}

// localFacts tells one content of a file from another, or else adds a doubt to f. Only
// --if-changed is worth reading a large file for.
func (j *Job) localFacts(f Fingerprint, path string) any {
	file, err := storage.StatLocal(path)
	switch {
	case err != nil || file.Dir || file.Unreadable != nil:
		return err == nil
	case file.Size >= j.toRead && file.Version.Tag != "":
		return factsOf(file)
	case file.Size < j.toRead || file.Size <= smallFile || config.IfChanged.Get(j.Settings):
		if content, err := commit.HashFile(context.Background(), storage.New(nil, nil), path); err == nil {
			j.toRead -= file.Size
			return content
		}
	}
	f.doubt("the file system of " + printable.Line(path) + " does not show every edit")
	return factsOf(file)
}

// factsOf leaves out the scope of the file's version, which a reboot changes.
func factsOf(file storage.Info) any {
	return []any{file.Size, file.Modified.UnixNano(), file.Version.Tag}
}
