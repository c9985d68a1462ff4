package render

import (
	"time"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// The field names in this file are an interface: scripts depend on them.

type jobJSON struct {
	ID        string                      `json:"id"`
	Name      string                      `json:"name"`
	State     string                      `json:"state"`
	Error     string                      `json:"error"`
	Waiting   string                      `json:"waiting"`
	Output    string                      `json:"output"`
	Submitted time.Time                   `json:"submitted"`
	Ended     time.Time                   `json:"ended,omitzero"`
	Maps      tasksJSON                   `json:"maps"`
	Reduces   tasksJSON                   `json:"reduces"`
	Files     *filesJSON                  `json:"files,omitempty"` // only for "mrmini each"
	Resumable time.Time                   `json:"resumable_until,omitzero"`
	Counters  map[string]map[string]int64 `json:"counters"`
	Dropped   []droppedJSON               `json:"dropped"`
	Skipped   []skippedJSON               `json:"skipped"` // the first few
	Culprit   string                      `json:"failed_attempt,omitempty"`
	Attempts  []attemptJSON               `json:"attempts,omitzero"` // not in listings
	Stderr    *stderrJSON                 `json:"stderr,omitempty"`  // not in listings
}

type stderrJSON struct {
	Commands int64    `json:"commands"`
	Samples  []sample `json:"samples"`
}

type tasksJSON struct {
	Total   int32 `json:"total"`
	Done    int32 `json:"done"`
	Running int32 `json:"running"`
}

type droppedJSON struct {
	ID     string      `json:"id"`
	Reason string      `json:"reason"`
	Input  []rangeJSON `json:"input,omitempty"`
}

type rangeJSON struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"`
	Length int64  `json:"length"`
}

type attemptJSON struct {
	ID        string      `json:"id"`
	Tracker   string      `json:"tracker"`
	State     string      `json:"state"`
	Reason    string      `json:"reason"`
	Started   time.Time   `json:"started"`
	Ended     time.Time   `json:"ended,omitzero"`
	Backup    bool        `json:"backup"`
	DataLocal bool        `json:"data_local"`
	Status    string      `json:"status,omitempty"`
	Record    *recordJSON `json:"bad_record,omitempty"`
}

type recordJSON struct {
	File   string `json:"file"`
	Line   int64  `json:"line"`
	Offset int64  `json:"offset"`
	Text   string `json:"text"`
}

type skippedJSON struct {
	Kind string `json:"kind"`
	recordJSON
	Error string `json:"error"`
}

type eventJSON struct {
	Sequence int64     `json:"sequence"`
	Time     time.Time `json:"time"`
	Kind     string    `json:"kind"`
	Text     string    `json:"text"`
	Attempt  string    `json:"attempt,omitempty"`
	Tracker  string    `json:"tracker,omitempty"`
}

type trackerJSON struct {
	Name           string    `json:"name"`
	State          string    `json:"state"`
	Reason         string    `json:"reason"`
	Host           string    `json:"host"`
	Address        string    `json:"address"`
	MapSlots       int32     `json:"map_slots"`
	ReduceSlots    int32     `json:"reduce_slots"`
	RunningMaps    int32     `json:"running_maps"`
	RunningReduces int32     `json:"running_reduces"`
	Faults         int32     `json:"faults"`
	Dirs           []dirJSON `json:"dirs"`
}

type dirJSON struct {
	Path      string `json:"path"`
	FreeBytes int64  `json:"free_bytes"`
	Problem   string `json:"problem"`
}

// JSON returns the job's status in the form that --json prints.
func (j *Job) JSON() any {
	job := statusJSON(j.Status)
	job.Stderr = &stderrJSON{j.standard(pb.StandardCounter_COMMANDS_WITH_STDERR), j.samples(pb.StderrTopic)}
	job.Attempts = each(j.Attempts, func(a *pb.Attempt) attemptJSON {
		attempt := attemptJSON{
			ID: a.Id, Tracker: a.Tracker, State: a.State.String(), Reason: a.Reason,
			Started: moment(a.StartedMs), Ended: moment(a.EndedMs),
			Backup: a.Backup, DataLocal: a.DataLocal, Status: a.Progress.GetStatus(),
		}
		if r := a.Result.GetFailure().GetRecord(); r != nil {
			attempt.Record = &recordJSON{string(r.File), r.Line, r.Offset, string(r.Text)}
		}
		return attempt
	})
	return job
}

// JobsJSON returns a listing of jobs in the form that --json prints.
func JobsJSON(jobs []*pb.JobStatus) any { return each(jobs, statusJSON) }

func statusJSON(s *pb.JobStatus) jobJSON {
	counters := map[string]map[string]int64{}
	for _, counter := range s.Counters {
		if counters[counter.Group] == nil {
			counters[counter.Group] = map[string]int64{}
		}
		counters[counter.Group][counter.Name] = counter.Value
	}
	return jobJSON{
		ID: s.Id, Name: s.Name, State: s.State.String(), Error: s.Error, Waiting: s.Waiting,
		Output: string(s.Output), Submitted: moment(s.SubmittedMs), Ended: moment(s.EndedMs),
		Maps:    tasksJSON{s.Maps.GetTotal(), s.Maps.GetDone(), s.Maps.GetRunning()},
		Reduces: tasksJSON{s.Reduces.GetTotal(), s.Reduces.GetDone(), s.Reduces.GetRunning()},
		Files:   countFiles(s), Resumable: moment(s.ResumableUntilMs), Counters: counters, Culprit: s.FailedAttempt,
		Skipped: each(s.Skipped, func(r *pb.BadRecord) skippedJSON {
			return skippedJSON{r.Kind, recordJSON{string(r.File), r.Line, r.Offset, string(r.Text)}, r.Error}
		}),
		Dropped: each(s.Dropped, func(task *pb.DroppedTask) droppedJSON {
			return droppedJSON{task.Id, task.Reason, each(task.Split.GetRanges(), func(r *pb.FileRange) rangeJSON {
				return rangeJSON{string(r.Path), r.Offset, r.Length}
			})}
		}),
	}
}

// EventJSON returns an event in the form that --json prints.
func EventJSON(e *pb.Event) any {
	return eventJSON{e.Sequence, moment(e.TimeMs), e.Kind, e.Text, e.Attempt, e.Tracker}
}

// TrackersJSON returns a listing of trackers in the form that --json prints.
func TrackersJSON(trackers []*pb.TrackerStatus) any {
	return each(trackers, func(t *pb.TrackerStatus) trackerJSON {
		return trackerJSON{
			Name: t.Name, State: t.State, Reason: t.Reason, Host: t.Host, Address: t.Address,
			MapSlots: t.MapSlots, ReduceSlots: t.ReduceSlots,
			RunningMaps: t.RunningMaps, RunningReduces: t.RunningReduces, Faults: t.Faults,
			Dirs: each(t.Dirs, func(d *pb.LocalDir) dirJSON { return dirJSON{d.Path, d.FreeBytes, d.Problem} }),
		}
	})
}

// each converts a list. It never returns nil, which JSON would show as null.
func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// moment returns the zero time for a time that is not set.
func moment(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}
