package sim

import (
	"fmt"
	"io"
	"slices"
	"strings"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A path is a way of recovering, or a situation that calls for one.
type path string

// The paths that the models see.
const (
	crashIdle                path = "crash between turns"
	crashBeforeWrite         path = "crash before a journal write"
	crashAfterWrite          path = "crash after a journal write"
	crashPreparing           path = "crash while preparing"
	crashPublishing          path = "crash while publishing"
	crashCleaning            path = "crash while cleaning up"
	restartedWithoutRecovery path = "restart without recovery"
	journalRestored          path = "journal restored from a backup"
	submitRepeated           path = "submit repeated"
	messagesLost             path = "messages lost with a stream"
	streamRefused            path = "stream refused"
	outputDiscarded          path = "map output discarded"
	zombieKeptOut            path = "zombie kept out of the staging area"
	ranExactlyOnce           path = "job checked for tasks run twice"
	limitReached             path = "job at its limit of running attempts"
	drainHeldUp              path = "draining tracker still needed"
	lowJobPassedOver         path = "lower job passed over"
	overBudgetConfirmed      path = "task over the skip budget, with attempts left"
	resumeRefused            path = "resume refused"
	succeededAfterResumes    path = "success after several resumes"
	fileKept                 path = "file of the old output kept"
)

var modelPaths = []path{
	crashIdle, crashBeforeWrite, crashAfterWrite, crashPreparing, crashPublishing, crashCleaning, journalRestored,
	restartedWithoutRecovery, submitRepeated, messagesLost,
	streamRefused, outputDiscarded, zombieKeptOut, ranExactlyOnce,
	limitReached, lowJobPassedOver, drainHeldUp, overBudgetConfirmed,
	resumeRefused, succeededAfterResumes, fileKept,
}

// eventPaths are those that the scheduler tells of: a kind of event, and a
// phrase in its text.
var eventPaths = []struct{ kind, phrase string }{
	{"jobtracker-restarted", ""}, {"jobtracker-resumed", ""},
	{"tracker-suspect", "connection broke"}, {"tracker-suspect", "heartbeats"}, {"tracker-lost", ""},
	{"tracker-back", "restart"}, {"tracker-back", "resumed"}, {"tracker-back", "reconnected"},
	{"tracker-excluded", ""}, {"tracker-blacklisted", ""}, {"tracker-graylisted", ""}, {"tracker-barred", ""},
	{"tracker-cleared", "allowed"}, {"tracker-cleared", "blacklist"}, {"tracker-cleared", "graylist"},
	{"tracker-draining", ""}, {"tracker-cleared", "draining"}, {"tracker-lost", "forgotten"},
	{"backup-started", "suspect"}, {"backup-started", "slow"},
	{"attempt-failed", "exit status"}, {"attempt-failed", "Timed out"},
	{"attempt-lost", "restarted"}, {"attempt-lost", "never reached"}, {"attempt-lost", "is lost"},
	{"attempt-lost", "not current"}, {"attempt-lost", "has been replaced"}, {"attempt-lost", "cannot reach"},
	{"attempt-killed", "another attempt"}, {"attempt-killed", "is back"}, {"attempt-killed", "gave its slot"},
	{"attempt-killed", "gave its place"},
	{"output-lost", "corrupt"}, {"output-lost", "missing"}, {"output-lost", "local dirs"},
	{"output-lost", "without it"}, {"output-lost", "cannot fetch"},
	{"output-adopted", ""}, {"map-remade", ""}, {"version-changed", ""}, {"task-dropped", ""},
	{"storage-wait", "creating"}, {"storage-wait", "publishing"}, {"storage-wait", "removing"},
	{"storage-wait", "a disk is full"}, {"job-failed", "staging directory is gone"},
	{"job-failed", "prepare the output: /data/out-0 has changed"}, {"job-failed", "publish the output: /data/out-0 has changed"},
	{"job-failed", "was lost after it was written"},
	{"attempt-agreed", ""}, {"attempt-failed", "may lack"}, {"attempt-failed", "each reject"}, {"check-waived", ""},
	{"attempt-killed", "nothing left to check"}, {"job-failed", "past its budget"}, {"retry-delayed", ""},
	{"job-resumed", ""}, {"work-freed", "time is up"}, {"work-freed", "a user"}, {"work-freed", "the room"},
	{"job-succeeded", ""}, {"job-failed", ""}, {"job-killed", ""},
}

// Paths counts how often each path was taken.
type Paths map[path]int

func (p Paths) add(taken path) { p[taken]++ }

func (p Paths) addEvent(event *pb.Event) {
	for _, e := range eventPaths {
		if e.kind == event.Kind && strings.Contains(event.Text, e.phrase) {
			p.add(eventPath(e.kind, e.phrase))
		}
	}
}

func eventPath(kind, phrase string) path { return path(strings.TrimSuffix(kind+": "+phrase, ": ")) }

// Report prints every path with its count, and fails if one was never taken.
func (p Paths) Report(out io.Writer) error {
	all := slices.Clone(modelPaths)
	for _, e := range eventPaths {
		all = append(all, eventPath(e.kind, e.phrase))
	}
	var never []path
	for _, each := range all {
		fmt.Fprintf(out, "%10d  %s\n", p[each], each)
		if p[each] == 0 {
			never = append(never, each)
		}
	}
	if never != nil {
		return fmt.Errorf("these paths were never taken: %q", never)
	}
	return nil
}
