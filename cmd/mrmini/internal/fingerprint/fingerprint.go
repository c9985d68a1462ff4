// Package fingerprint tells whether work that a job has done may be kept, for --if-changed
// and --resume. To keep work wrongly is the worst of faults, so what cannot be seen counts
// as changed.
package fingerprint

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// A Fingerprint holds what can be seen of all that decides a job's output. It
// maps the name of each such thing, as a user would say it, to its version. Where
// something cannot be seen, it maps the reason to unseen.
type Fingerprint map[string]string

const unseen = "?"

// Trust is the setting that keeps work in spite of a Fingerprint's Doubts.
var Trust = config.TrustUnseen.Name + "=true"

func (f Fingerprint) doubt(reason string) { f[reason] = unseen }

// Doubts returns the reasons why an equal Fingerprint would not prove that nothing has changed.
func (f Fingerprint) Doubts() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(name string) bool { return f[name] != unseen })
}

// add puts the name into the version too, since escaping can make two alike.
func (f Fingerprint) add(kind, name string, facts ...any) {
	f[kind+" "+printable.Line(name)] = version(name, facts)
}

// version takes values of unnamed types, since a type's name would be part of what is stored.
func version(facts ...any) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%#v", facts)))
}

// A Change is a difference between two fingerprints.
type Change struct{ name, how string }

func (c Change) String() string { return c.name + " " + c.how }

// ChangesSince returns what differs from an earlier fingerprint, in the order of the names.
func (f Fingerprint) ChangesSince(earlier Fingerprint) (changes []Change) {
	for name, now := range f {
		switch then, known := earlier[name]; {
		case now == unseen:
		case !known:
			changes = append(changes, Change{name, "is new"})
		case then != now:
			changes = append(changes, Change{name, "has changed"})
		}
	}
	for name, then := range earlier {
		if _, kept := f[name]; !kept && then != unseen {
			changes = append(changes, Change{name, "is gone"})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.name, b.name) })
	return changes
}

// WhyRedo says why work that was done with an earlier fingerprint cannot be kept, or
// returns "".
func (j *Job) WhyRedo(now, earlier Fingerprint) string {
	const mostNamed = 3
	now, earlier = alignHosts(now, earlier)
	maps.DeleteFunc(earlier, j.isTrusted)
	changes := now.ChangesSince(earlier)
	if len(changes) == 0 {
		if doubts := append(now.Doubts(), earlier.Doubts()...); len(doubts) > 0 && !j.TrustsUnseen {
			return fmt.Sprintf("something may have changed unseen, as %s; -D %s takes that to be unchanged", doubts[0], Trust)
		}
		return ""
	}
	if len(changes) > 1 { // The others say more.
		changes = slices.DeleteFunc(changes, func(change Change) bool { return strings.HasSuffix(change.name, wholeEnvironment) })
	}
	// What has no path is what the user typed, and is the cause of the rest.
	slices.SortStableFunc(changes, func(a, b Change) int {
		return min(strings.Count(a.name, "/"), 1) - min(strings.Count(b.name, "/"), 1)
	})
	why := changes[0].String()
	for _, change := range changes[1:min(len(changes), mostNamed)] {
		why += ", " + change.String()
	}
	if more := len(changes) - mostNamed; more > 0 {
		why += fmt.Sprintf(", and %d more", more)
	}
	if usedData.MatchString(changes[0].name) {
		why += "; -D " + config.TrustPaths.Name + "=PATH leaves out what tasks only write"
	}
	return why
}

// usedData matches the name in a Fingerprint of data that tasks use in place, and captures its path.
var usedData = regexp.MustCompile(`^(?:on [^ ]+, )?the (?:file|marker|directory) (/.*)`)

func (j *Job) isTrusted(name, _ string) bool {
	match := usedData.FindStringSubmatch(name)
	return match != nil && j.trusts(match[1])
}

func (j *Job) trusts(path string) bool {
	return slices.ContainsFunc(j.TrustedPaths, func(trusted string) bool {
		resolved, err := storage.Resolve(trusted)
		return err == nil && strings.HasPrefix(path+"/", storage.Join(resolved, ""))
	})
}
