package shuffle

import (
	"context"
	"errors"
	"os"

	"github.com/mrmini/mrmini/internal/mapred/shuffle/runfile"
)

// fanIn is the most runs that are merged at once. Each takes a descriptor and
// 64 KiB, or twice that if it is compressed.
const fanIn = 128

// activityRecords is how many records are written between two signs of life.
const activityRecords = 1024

// A run is sorted records: a spill, or else a segment that a reducer has fetched.
type run struct {
	spill string // its path
	runfile.Summary
	file    *runfile.File // the spill, once it has been opened
	fetched runfile.Segment
}

// segment opens a spill if need be. It stays open until it is removed.
func (r *run) segment(partition int) (_ runfile.Segment, err error) {
	if r.spill == "" {
		return r.fetched, nil
	}
	if r.file == nil {
		if r.file, err = runfile.Open(r.spill); err != nil {
			return runfile.Segment{}, err
		}
	}
	return r.file.Segment(partition)
}

// scratch makes an attempt's temporary files, in each of its directories in turn.
type scratch struct {
	dirs  []string
	files int
}

func (s *scratch) create() (*os.File, error) {
	if len(s.dirs) == 0 {
		return nil, errors.New("the task has no directory to spill to")
	}
	s.files++
	return os.CreateTemp(s.dirs[(s.files-1)%len(s.dirs)], "spill-")
}

// A runSet is the runs of an attempt, on either side of the shuffle. Equal keys keep the
// order of their runs.
type runSet struct {
	scratch
	first, partitions int // no partition before the first has records
	compress          bool
	activity          func() // may be nil
	// explain gives the error for a merge that has failed.
	explain func(error) error

	runs    []*run
	written int64 // records, so far
}

func (s *runSet) spill(records Stream) (*run, error) {
	file, err := s.create()
	if err != nil {
		return nil, err
	}
	summary, err := s.write(file, records)
	return &run{spill: file.Name(), Summary: summary}, err
}

// write fills and closes an empty file. After an error the file is gone.
func (s *runSet) write(file *os.File, records Stream) (runfile.Summary, error) {
	w := runfile.NewWriter(file, s.partitions, s.compress)
	var err error
	for err == nil && records.Next() {
		if s.written%activityRecords == 0 && s.activity != nil {
			s.activity()
		}
		s.written++
		err = w.Add(records.Partition(), records.Key(), records.Value())
	}
	if err == nil {
		err = records.Err()
	}
	if err != nil {
		w.Abort()
		return runfile.Summary{}, err
	}
	return w.Finish()
}

// narrow leaves few enough runs for one merge.
func (s *runSet) narrow(ctx context.Context) (err error) {
	s.runs, err = narrow(s.runs, func(runs []*run) (*run, error) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		merged, err := s.spill(s.merge(runs))
		if err != nil {
			return nil, err
		}
		return merged, removeRuns(runs)
	})
	return err
}

// narrow merges runs until at most fanIn are left, and no more of them than
// that takes. It merges only neighbours, which keeps equal keys in order. After
// an error it returns the runs that remain.
func narrow[Run any](runs []Run, merge func([]Run) (Run, error)) ([]Run, error) {
	var merged []Run // in this pass; they come before runs
	for len(merged)+len(runs) > fanIn {
		if len(runs) < 2 {
			merged, runs = nil, append(merged, runs...)
		}
		n := min(fanIn, len(runs), len(merged)+len(runs)-fanIn+1)
		run, err := merge(runs[:n])
		if err != nil {
			return append(merged, runs...), err
		}
		merged, runs = append(merged, run), runs[n:]
	}
	return append(merged, runs...), nil
}

// close removes the spills. It may be repeated.
func (s *runSet) close() error {
	err := removeRuns(s.runs)
	s.runs = nil
	return err
}

func removeRuns(runs []*run) (err error) {
	for _, r := range runs {
		if r.file != nil {
			r.file.Close()
		}
		if r.spill != "" {
			err = errors.Join(err, os.Remove(r.spill))
		}
	}
	return err
}

// merge returns the records of up to fanIn runs, from their start.
func (s *runSet) merge(runs []*run) Stream {
	return &mergedRuns{set: s, runs: runs, partition: s.first - 1}
}

// mergedRuns merges one partition after another.
type mergedRuns struct {
	runfile.Merger
	set       *runSet
	runs      []*run
	partition int
	err       error
}

func (m *mergedRuns) Next() bool {
	for !m.Merger.Next() {
		if err := m.Merger.Err(); err != nil && m.err == nil {
			m.err = m.set.explain(err)
		}
		if m.err != nil || m.partition+1 == m.set.partitions {
			return false
		}
		m.err = m.nextPartition()
	}
	return true
}

func (m *mergedRuns) nextPartition() (err error) {
	m.partition++
	segments := make([]runfile.Segment, len(m.runs))
	for i, r := range m.runs {
		if segments[i], err = r.segment(m.partition); err != nil {
			return m.set.explain(err)
		}
	}
	m.Reset(segments)
	return nil
}

func (m *mergedRuns) Partition() int { return m.partition }
func (m *mergedRuns) Err() error     { return m.err }
