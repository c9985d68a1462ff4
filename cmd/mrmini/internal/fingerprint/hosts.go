package fingerprint

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// With --hosts, a job's programs and environment are those of its hosts, so each host takes its
// own part of the fingerprint. Hosts are alike if the programs and files that the job uses there
// have the same paths and bytes. Work is kept if every host that may have done it is unchanged or,
// if it is not there now, was like one that is. A host that comes after the fingerprint is
// taken may work only if it is like one in it.

const (
	// mostStoredHosts is how many a fingerprint holds, but for those that are like no other.
	// It travels with every launch.
	mostStoredHosts = 10
	// mostRead bounds the bytes that a host reads. The files past that go by their versions,
	// which are the same only on a disk that the hosts share.
	mostRead = 256 << 20
)

// A Host is the part of a job's fingerprint that depends on where its tasks run.
type Host struct {
	Environment          Fingerprint
	Files, FilesToResume Fingerprint
	Words                map[string]bool
}

// UnseenHost stands for a host that could not answer.
func UnseenHost(why error) *Host {
	f := Fingerprint{}
	f.doubt("its programs cannot be looked at: " + printable.Line(why.Error()))
	return &Host{Files: f, FilesToResume: f}
}

// DifferenceFromAll names a way in which a host differs from some others, or returns "" if it is like one.
func (h *Host) DifferenceFromAll(others map[string]*Host) (difference string) {
	for _, name := range slices.Sorted(maps.Keys(others)) {
		changes := h.FilesToResume.ChangesSince(others[name].FilesToResume)
		if len(changes) == 0 {
			return ""
		}
		difference = changes[0].name
	}
	return difference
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
	j := &Job{Spec: spec, Settings: settings, TrustedPaths: q.TrustedPaths, Shipped: map[string]string{}}
	j.contents, j.toRead = map[string][]byte{}, mostRead
	for _, file := range spec.Files {
		j.Shipped[string(file.Name)] = ""
	}
	for _, name := range q.Shipped {
		j.Shipped[string(name)] = filepath.Join(dir, string(name))
	}
	seen := j.thisHost()
	seen.FilesToResume = seen.FilesToResume.bounded(usedFiles)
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
				return maps.Equal(partsNow[other].withoutEnvironment(), partsEarlier[host].withoutEnvironment())
			})
			if like < 0 {
				now.doubt(host + "which is not there now, the programs were unlike those of any host that is")
			}
			if like < 0 || haveOneInCommon { // Otherwise nothing else would tell of the environment.
				continue
			}
			pair = hostsNow[like]
		}
		now.include(pair, partsNow[pair])
		earlier.include(pair, partsEarlier[host])
	}
	return now, earlier
}

func (f Fingerprint) withoutEnvironment() Fingerprint {
	rest := maps.Clone(f)
	maps.DeleteFunc(rest, func(name, _ string) bool { return strings.HasPrefix(name, wholeEnvironment) })
	return rest
}
