package fingerprint

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/uses"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// With --hosts, a job's programs and environment are those of its hosts, so each host takes its
// own part of the fingerprint. Hosts are alike if the programs and files that the job uses there
// have the same paths and bytes, and their environments differ only in who and where the user is.
// Work is kept if every host that may have done it is unchanged or, if it is not there now, was
// like one that is. A host that comes after the fingerprint is taken may work only if it is like
// one in it.

const (
	// mostStoredHosts is how many a fingerprint holds, but for those that are like no other.
	// It travels with every launch.
	mostStoredHosts = 10
	// mostRead bounds the bytes that a host reads. The files past that go by their versions,
	// which are the same only on a disk that the hosts share.
	mostRead = 256 << 20
)

// sharedEnvironment names, in a stored fingerprint, all of the environment that likeness covers.
const sharedEnvironment = "the rest of " + wholeEnvironment

// ownToHost matches the names of what may differ between hosts that are alike. The programs
// that PATH leads to are compared by themselves, and the job brings its time zone.
var ownToHost = regexp.MustCompile(`^` + wholeEnvironment + `('s (HOME|USER|LOGNAME|XDG_\w+_HOME|PATH|time zone))?$`)

// likeness returns what must be the same on hosts that are alike.
func (f Fingerprint) likeness() Fingerprint {
	rest := Fingerprint{}
	for name, version := range f {
		if !ownToHost.MatchString(name) {
			rest[name] = version
		}
	}
	return rest
}

// A Host is the part of a job's fingerprint that depends on where its tasks run.
type Host struct {
	Environment, Files Fingerprint
	// Markers are files that are empty or only tested for. With them tasks wait for something,
	// or note how far they have come, so a resume leaves them out.
	Markers Fingerprint
	Words   map[string]bool
}

// UnseenHost stands for a host that could not answer.
func UnseenHost(why error) *Host {
	return &Host{Files: Fingerprint{"its programs cannot be looked at: " + printable.Line(why.Error()): unseen}}
}

// DifferenceFromAll names a way in which a host differs from some others, or returns "" if it is like one.
func (h *Host) DifferenceFromAll(others map[string]*Host) (difference string) {
	for _, name := range slices.Sorted(maps.Keys(others)) {
		changes := append(h.Files.ChangesSince(others[name].Files),
			h.Environment.likeness().ChangesSince(others[name].Environment.likeness())...)
		if len(changes) == 0 {
			return ""
		}
		isProgram := func(change Change) bool { return strings.HasPrefix(change.name, string(uses.Program)) }
		difference = changes[max(0, slices.IndexFunc(changes, isProgram))].name
	}
	return difference
}

// HostWarnings tell of the first thing of each kind by which the job may give another result than it would here.
func (j *Job) HostWarnings() []string {
	names := slices.Sorted(maps.Keys(j.Hosts))
	var unlike, variable, file string
	for _, name := range names {
		host := j.Hosts[name]
		if difference := host.DifferenceFromAll(map[string]*Host{names[0]: j.Hosts[names[0]]}); difference != "" {
			unlike = cmp.Or(unlike, fmt.Sprintf("%s and %s differ in %s, so results may depend on the host", names[0], name, difference))
		}
		for _, word := range slices.Sorted(maps.Keys(j.thisHost().Words)) {
			if key := inheritedKind + " " + word; j.thisHost().Environment[key] != "" && host.Environment[key] == "" {
				variable = cmp.Or(variable, fmt.Sprintf("the job names $%s, which is set here and not on %s: "+
					`to pass it on, add --cmdenv "%[1]s=$%[1]s"`, word, name))
			}
			key := string(j.Uses().Files[word]) + " " + word
			if j.thisHost().Files[key] != "" && host.Files[key] == "" && host.Files[usedFiles] == "" {
				file = cmp.Or(file, fmt.Sprintf("the job names %s, which is here and not on %s: "+
					"to have it shipped, name it by a relative path", word, name))
			}
		}
	}
	return slices.DeleteFunc([]string{unlike, variable, file}, func(warning string) bool { return warning == "" })
}

// A Question is what a host needs to take its part.
type Question struct {
	Spec         []byte
	Shipped      [][]byte // the names that are copies of the submitter's files
	TrustedPaths []string
}

// Question returns nil for a job that uses nothing of a host.
func (j *Job) Question() (*Question, error) {
	if !j.usesHosts() {
		return nil, nil
	}
	spec, err := proto.Marshal(j.Spec)
	q := &Question{Spec: spec, TrustedPaths: j.TrustedPaths}
	for name, source := range j.Shipped {
		if source != "" {
			q.Shipped = append(q.Shipped, []byte(name))
		}
	}
	return q, err
}

func (j *Job) usesHosts() bool {
	return j.Spec.Program.GetBinary() != nil || len(j.Spec.Program.GetScript().Commands()) > 0
}

// DecodeSpec returns the job's spec.
func (q *Question) DecodeSpec() (*pb.JobSpec, error) {
	spec := &pb.JobSpec{}
	return spec, proto.Unmarshal(q.Spec, spec)
}

// Answer takes this host's part. dir holds the shipped files.
func (q *Question) Answer(spec *pb.JobSpec, dir string) (*Host, error) {
	settings, err := config.Check(spec.Settings)
	if err != nil {
		return nil, err
	}
	j := &Job{Spec: spec, Settings: settings, TrustedPaths: q.TrustedPaths, Shipped: map[string]string{}, toRead: mostRead}
	for _, file := range spec.Files {
		j.Shipped[string(file.Name)] = ""
	}
	for _, name := range q.Shipped {
		j.Shipped[string(name)] = filepath.Join(dir, string(name))
	}
	seen := j.thisHost()
	seen.Files, seen.Markers = seen.Files.bounded(usedFiles), seen.Markers.bounded(usedMarkers)
	return seen, nil
}

// byPrefix returns the parts to compare, by what their names begin with.
func (j *Job) byPrefix() map[string]*Host {
	if j.Hosts == nil {
		return map[string]*Host{"": j.thisHost()}
	}
	parts := map[string]*Host{}
	for _, name := range slices.Sorted(maps.Keys(j.Hosts)) {
		if len(parts) < mostStoredHosts || j.Hosts[name].DifferenceFromAll(parts) != "" {
			parts["on "+name+", "] = j.Hosts[name]
		}
	}
	return parts
}

// include adds a host's part.
func (f Fingerprint) include(prefix string, part Fingerprint) {
	for name, version := range part {
		f[prefix+name] = version
	}
}

// split undoes include. What is of no host has the prefix "". A host's name has no comma.
func (f Fingerprint) split() map[string]Fingerprint {
	parts := map[string]Fingerprint{"": {}}
	for name, version := range f {
		prefix := ""
		if host, _, found := strings.Cut(name, ", "); found && strings.HasPrefix(host, "on ") {
			prefix = host + ", "
		}
		if parts[prefix] == nil {
			parts[prefix] = Fingerprint{}
		}
		parts[prefix][name[len(prefix):]] = version
	}
	return parts
}

// alignHosts returns two fingerprints to compare name by name. Each earlier host is paired
// with itself, or else with one that is like it. If there is none, that is a doubt.
func alignHosts(now, earlier Fingerprint) (Fingerprint, Fingerprint) {
	partsNow, partsEarlier := now.split(), earlier.split()
	hostsNow, hostsEarlier := slices.Sorted(maps.Keys(partsNow))[1:], slices.Sorted(maps.Keys(partsEarlier))[1:]
	if len(hostsNow) == 0 || len(hostsEarlier) == 0 {
		return now, maps.Clone(earlier)
	}
	haveOneInCommon := slices.ContainsFunc(hostsEarlier, func(host string) bool { return partsNow[host] != nil })
	now, earlier = partsNow[""], partsEarlier[""]
	for _, host := range hostsEarlier {
		pair := host
		if partsNow[host] == nil {
			like := slices.IndexFunc(hostsNow, func(other string) bool {
				return maps.Equal(partsNow[other].likeness(), partsEarlier[host].likeness())
			})
			if like < 0 {
				now.doubt(host + "which is not there now, things were not as on any host that is")
			}
			if like < 0 || haveOneInCommon { // Otherwise nothing else would tell of what is a host's own.
				continue
			}
			pair = hostsNow[like]
		}
		now.include(pair, partsNow[pair])
		earlier.include(pair, partsEarlier[host])
	}
	return now, earlier
}
