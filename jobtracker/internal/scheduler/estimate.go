package scheduler

import (
	"time"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	// From estimateAfter into a phase's first search, a rest of over longRest is worth a warning.
	estimateAfter = 8 * time.Second
	longRest      = 10 * time.Second
	estimateTopic = "long-search"
)

// noteSearch tells of an attempt's search for bad records. Only a job's first is a notice.
func (s *Scheduler) noteSearch(a *attempt) {
	j, p := a.task.job, a.task.phase()
	e := routine("search-started", "%s is looking for the record that makes it fail", a).of(a)
	if config.FilesAreRecords(j.settings) {
		e.text = a.String() + " tries a file again that it has failed on"
	}
	e.notice = j.maps().estimateAt == 0 && j.reduces().estimateAt == 0
	s.tell(j, e)
	if a.searched = true; p.estimateAt == 0 {
		p.estimateAt = s.uptime + estimateAfter
	}
}

// estimate warns a job once, if its search for bad records has long to go. A job that
// counts files shows its own time left.
func (s *Scheduler) estimate(j *job, kind id.Kind) {
	p := &j.phases[kind]
	if !p.skips || j.files != nil || p.estimateAt == 0 || s.uptime < p.estimateAt || j.warned.has(estimateTopic) {
		return
	}
	var searcher *attempt
	var running, underWay, longest float64
	spent := p.pace.busy
	for a := range p.running.all() {
		fraction := float64(a.progress.GetFraction())
		if a.task.done() || a.progress.GetPhase() == pb.Progress_SHUFFLE {
			continue
		}
		running, underWay, spent = running+1, underWay+fraction, spent+s.busyTime(a)
		if a.searched && fraction > 0 {
			searcher, longest = a, max(longest, s.secondsLeft(a))
		}
	}
	if searcher == nil {
		return
	}
	perTask := spent.Seconds() / (float64(p.pace.attempts) + underWay)
	seconds := max(longest, perTask*(float64(len(p.tasks)-p.done)-underWay)/running)
	rest := time.Duration(min(seconds, 1e9)) * time.Second
	if rest > longRest && j.noteTopic(estimateTopic) {
		searcher.record.NoticeTopic = estimateTopic
		s.journal(j, searcher.record)
		s.tell(j, notice("warning", "at this rate the %ss need about %v more to find their bad records%s",
			kind, rest.Round(longRest), s.searchAdvice(j, kind)).of(searcher))
	}
}

// searchAdvice lists what would shorten a job's search.
func (s *Scheduler) searchAdvice(j *job, kind id.Kind) (advice string) {
	spec := j.plan.Job.GetSpec()
	stateless, tries := "--stateless", "--tries 2"
	if spec.GetProgram().GetScript().GetHadoopLines() {
		stateless, tries = "-D "+config.Stateless.Name+"=true", "-D "+config.Tries.Name+"=2"
	}
	if !config.Stateless.IsSet(j.settings) && !config.FilesAreRecords(j.settings) {
		advice += "; " + stateless + " is faster, if the program's work on a record does not depend on earlier ones"
	}
	if kind == id.Map && spec.MapsLinesTogether() && !config.StatesRecords(j.settings) && len(j.maps().tasks) < s.MapSlots() {
		advice += "; a --format, such as --format lines, lets idle slots share a file"
	}
	if !config.Tries.IsSet(j.settings) {
		advice += "; " + tries + " repeats less, at more risk to the good records of a flaky program"
	}
	return advice
}
