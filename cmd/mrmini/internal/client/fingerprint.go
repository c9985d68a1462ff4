package client

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/uses"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Fingerprint holds what can be seen of all that decides a job's output. It
// maps the name of each such thing, as a user would say it, to its version. Where
// something cannot be seen, it maps the reason to unseen.
type Fingerprint map[string]string

const unseen = "?"

// smallFile is the size up to which a file that has no Version is always read.
const smallFile = 1 << 20

// Fingerprint returns what must be the same for an interrupted run to go on. That is not
// so of markers, with which tasks wait for something, or note how far they have come.
func (s *Submission) Fingerprint() Fingerprint {
	used := s.findUses()
	maps.DeleteFunc(used.Files, func(path string, kind uses.Kind) bool {
		info, err := os.Stat(path)
		return kind == uses.Marker || kind == uses.Data && err == nil && info.Size() == 0
	})
	f := s.jobFingerprint(used)
	maps.Copy(f, s.usedFingerprint(used))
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
		switch {
		case known:
			f.add(kind, file.Path, content)
		case file.Version.Tag == "":
			f.doubt("the input's file system does not show every edit")
			fallthrough
		default:
			f.add(kind, file.Path, factsOf(file))
		}
	}
	return f
}

// jobFingerprint covers what tasks are told, and what they inherit.
func (s *Submission) jobFingerprint(used *uses.List) Fingerprint {
	f := Fingerprint{}
	for _, file := range s.Spec.Files {
		f.add("the shipped file", string(file.Name), file.Sha256, file.Packing)
	}
	for key, value := range s.Settings {
		if !slices.Contains(schedulingSettings, key) || namesSetting(used.Words, key) {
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
		if command != nil {
			f["the "+role] = version(command.Argv)
		}
	}
	f["the job's name"] = version(s.Spec.Name)
	if script != nil { // Its default name is made of the commands.
		f["the job's name"] = version(s.job.Name)
	}
	if s.job.Binary != "" || len(commandsOf(script)) > 0 {
		f["the list of inputs"], f["the output's path"] = version(s.inputsAsNamed()), version(s.Spec.Output)
		maps.Copy(f, s.environmentFingerprint(used.Words))
	}
	return f
}

// namesSetting reports whether the variable of a setting is among some words.
func namesSetting(words map[string]bool, key string) bool {
	names := append([]string{key}, config.Lookup(key).Aliases...)
	return slices.ContainsFunc(names, func(name string) bool { return words[config.VariableName(name)] })
}

// inputsAsNamed leaves out the copies of pipes, whose paths are new for every run.
func (s *Submission) inputsAsNamed() [][]byte {
	return slices.DeleteFunc(slices.Clone(s.Spec.Inputs), func(path []byte) bool {
		return slices.ContainsFunc(s.job.copies, func(copied InputCopy) bool { return copied.Path == string(path) })
	})
}

// usedFingerprint covers the files that tasks use in place.
func (s *Submission) usedFingerprint(used *uses.List) Fingerprint {
	f := Fingerprint{}
	for path, kind := range used.Files {
		f.add(string(kind), path, s.localFacts(f, path))
	}
	for dir, paths := range used.Dirs {
		files := Fingerprint{}
		for _, path := range paths {
			if !s.trusts(path) {
				files[path] = version(s.localFacts(f, path))
			}
		}
		f.add("the directory", dir, files)
	}
	maps.DeleteFunc(f, s.isTrusted)
	if self, err := os.Executable(); err == nil && s.job.Builtin != "" {
		f.add(string(uses.Program), self, s.localFacts(f, self))
	}
	for _, doubt := range used.Doubts {
		f.doubt(doubt)
	}
	if s.job.UnseenTrackers != "" && len(commandsOf(s.job.Script)) > 0 {
		f.doubt(s.job.UnseenTrackers)
	}
	return f
}

// usedData matches the name in a Fingerprint of data that tasks use in place, and captures its path.
var usedData = regexp.MustCompile(`^the (?:file|marker|directory) (/.*)`)

func (s *Submission) isTrusted(name, _ string) bool {
	match := usedData.FindStringSubmatch(name)
	return match != nil && s.trusts(match[1])
}

func (s *Submission) trusts(path string) bool {
	return slices.ContainsFunc(s.trustedPaths, func(trusted string) bool {
		resolved, err := storage.Resolve(trusted)
		return err == nil && trusted != "" && isBelow(path+"/", resolved)
	})
}

// localFacts tells one content of a file from another, or else adds a doubt to f. Only
// --if-changed is worth reading a large file for.
func (s *Submission) localFacts(f Fingerprint, path string) any {
	file, err := storage.StatLocal(path)
	switch {
	case err != nil || file.Dir || file.Unreadable != nil:
		return err == nil
	case file.Version.Tag != "":
		return factsOf(file)
	case file.Size <= smallFile || config.IfChanged.Get(s.Settings):
		if content, err := commit.HashFile(context.Background(), storage.New(nil, nil), path); err == nil {
			return content
		}
	}
	f.doubt("the file system of " + printable.Line(path) + " does not show every edit")
	return factsOf(file)
}

// factsOf leaves out the scope of the file's version, which a reboot changes.
func factsOf(file storage.Info) []any {
	return []any{file.Size, file.Modified.UnixNano(), file.Version.Tag}
}

func (f Fingerprint) doubt(reason string) { f[reason] = unseen }

// Doubts returns the reasons why an equal Fingerprint would not prove that nothing has changed.
func (f Fingerprint) Doubts() (reasons []string) {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if f[name] == unseen {
			reasons = append(reasons, name)
		}
	}
	return reasons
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
		switch then, known := earlier[name]; {
		case now == unseen:
		case !known:
			changes[name] = " is new"
		case then != now:
			changes[name] = " has changed"
		}
	}
	for name, then := range earlier {
		if _, kept := f[name]; !kept && then != unseen {
			changes[name] = " is gone"
		}
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		lines = append(lines, name+changes[name])
	}
	return lines
}

// Trust is the setting that keeps work in spite of a Fingerprint's Doubts.
var Trust = config.TrustUnseen.Name + "=true"

// WhyRedo says why work that was done with an earlier fingerprint cannot be kept, or
// returns "".
func (s *Submission) WhyRedo(now, earlier Fingerprint) string {
	const mostNamed = 3
	earlier = maps.Clone(earlier)
	maps.DeleteFunc(earlier, s.isTrusted)
	changes := now.ChangesSince(earlier)
	if len(changes) > 1 { // The others say more.
		changes = slices.DeleteFunc(changes, func(change string) bool { return change == wholeEnvironment+" has changed" })
	}
	// What has no path is what the user typed, and is the cause of the rest.
	slices.SortStableFunc(changes, func(a, b string) int {
		return min(strings.Count(a, "/"), 1) - min(strings.Count(b, "/"), 1)
	})
	if more := len(changes) - mostNamed; more > 0 {
		changes = append(changes[:mostNamed], fmt.Sprintf("and %d more", more))
	}
	if doubts := append(now.Doubts(), earlier.Doubts()...); len(doubts) > 0 && len(changes) == 0 && !s.TrustsUnseen {
		return fmt.Sprintf("something may have changed unseen, as %s; -D %s takes that to be unchanged", doubts[0], Trust)
	}
	if len(changes) > 0 && usedData.MatchString(changes[0]) {
		return strings.Join(changes, ", ") + "; -D " + config.TrustPaths.Name + "=PATH leaves out what tasks only write"
	}
	return strings.Join(changes, ", ")
}

// schedulingSettings decide only when a job's tasks run, and so not its output.
var schedulingSettings = []string{
	config.Priority.Name, config.RunningLimit.Name, config.RunningMapLimit.Name, config.RunningReduceLimit.Name,
}
