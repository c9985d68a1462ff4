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
// own part of the fingerprint. Any task may go to any host, so the hosts of one run stand
// for each other. Work is therefore kept if the hosts that both runs have seen are unchanged,
// whichever have come or gone. If there is no such host, as when Slurm gives other nodes,
// one of each run must be alike.

// mostStoredHosts bounds a stored fingerprint, which travels with every launch.
const mostStoredHosts = 10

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

// Answer takes this host's part. dir holds the shipped files. With byContent it is the
// same on hosts that have copies of the same programs, and takes longer.
func (q *Question) Answer(spec *pb.JobSpec, dir string, byContent bool) (*Host, error) {
	settings, err := config.Check(spec.Settings)
	if err != nil {
		return nil, err
	}
	j := &Job{Spec: spec, Settings: settings, TrustedPaths: q.TrustedPaths, Shipped: map[string]string{}}
	if byContent {
		j.contents = map[string]any{}
	}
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
	for _, name := range slices.Sorted(maps.Keys(j.Hosts))[:min(len(j.Hosts), mostStoredHosts)] {
		parts["on "+name+", "] = j.Hosts[name]
	}
	return parts
}

// include adds a host's part.
func (f Fingerprint) include(prefix string, part Fingerprint) {
	for name, version := range part {
		f[prefix+name] = version
	}
}

// splitName undoes include. A host's name has no comma.
func splitName(name string) (prefix, rest string) {
	if host, rest, found := strings.Cut(name, ", "); found && strings.HasPrefix(host, "on ") {
		return host + ", ", rest
	}
	return "", name
}

func (f Fingerprint) hostPrefixes() (prefixes []string) {
	for name := range f {
		if prefix, _ := splitName(name); prefix != "" && !slices.Contains(prefixes, prefix) {
			prefixes = append(prefixes, prefix)
		}
	}
	return slices.Sorted(slices.Values(prefixes))
}

// alignHosts returns two fingerprints with the parts of the same hosts, under the same names.
func alignHosts(now, earlier Fingerprint) (Fingerprint, Fingerprint) {
	hostsNow, hostsEarlier := now.hostPrefixes(), earlier.hostPrefixes()
	if len(hostsNow) == 0 || len(hostsEarlier) == 0 {
		return maps.Clone(now), maps.Clone(earlier)
	}
	keptNow, keptEarlier := map[string]string{"": ""}, map[string]string{"": ""}
	for _, prefix := range hostsNow {
		if slices.Contains(hostsEarlier, prefix) {
			keptNow[prefix], keptEarlier[prefix] = prefix, prefix
		}
	}
	if len(keptNow) == 1 {
		keptNow[hostsNow[0]], keptEarlier[hostsEarlier[0]] = hostsNow[0], hostsNow[0]
	}
	return now.renamed(keptNow), earlier.renamed(keptEarlier)
}

// renamed gives the parts new prefixes, and leaves out those that get none.
func (f Fingerprint) renamed(prefixes map[string]string) Fingerprint {
	renamed := Fingerprint{}
	for name, version := range f {
		prefix, rest := splitName(name)
		if replacement, kept := prefixes[prefix]; kept {
			renamed[replacement+rest] = version
		}
	}
	return renamed
}
