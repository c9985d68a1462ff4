package scheduler

import (
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/config"
)

// Hosts are the operator's lists of host labels and tracker names, in any
// letter case. An empty Allow allows all.
type Hosts struct {
	Allow, Deny []string
}

// SetHosts replaces the lists. A barred tracker's work moves, and it stays
// connected so that it can work again as soon as it is allowed.
func (s *Scheduler) SetHosts(hosts Hosts) {
	s.hosts = hosts
	for _, t := range s.trackers {
		s.applyHosts(t)
	}
}

func (s *Scheduler) applyHosts(t *tracker) {
	before := t.excluded
	t.excluded = s.hosts.bar(t)
	if t.excluded == before {
		return
	}
	s.requeue(t)
	if t.excluded != "" {
		why := t.name() + " is excluded: " + t.excluded
		s.tellAll(notice("tracker-excluded", "%s", why).on(t))
		s.loseAttempts(t, why)
	} else {
		s.tellAll(notice("tracker-cleared", "%s is allowed again", t.name()).on(t))
	}
	s.reviewWork(t)
}

// bar returns why a tracker may not work, or "".
func (h Hosts) bar(t *tracker) string {
	names := func(entry string) bool {
		return strings.EqualFold(entry, t.name()) || strings.EqualFold(entry, t.record.Host)
	}
	switch {
	case slices.ContainsFunc(h.Deny, names):
		return "it is listed in " + config.ExcludeFile.Name
	case len(h.Allow) > 0 && !slices.ContainsFunc(h.Allow, names):
		return "it is not listed in " + config.HostsFile.Name
	}
	return ""
}
