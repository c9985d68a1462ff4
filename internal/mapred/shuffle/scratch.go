package shuffle

import (
	"errors"
	"os"

	"github.com/mrmini/mrmini/internal/mapred/shuffle/runfile"
)

// fanIn is the most runs that are merged at once. Each takes a descriptor and
// 64 KiB, or twice that if it is compressed.
const fanIn = 128

// activityRecords is how many records are written between two signs of life.
const activityRecords = 1024

// scratch makes an attempt's temporary files, in each of its directories in turn.
type scratch struct {
	dirs     []string
	compress bool
	activity func() // may be nil
	files    int
	records  int64 // written so far
}

func (s *scratch) create() (*os.File, error) {
	if len(s.dirs) == 0 {
		return nil, errors.New("the task has no directory to spill to")
	}
	s.files++
	return os.CreateTemp(s.dirs[(s.files-1)%len(s.dirs)], "spill-")
}

// A spill is a run file in a scratch directory.
type spill struct {
	path string
	runfile.Summary
}

func (s *scratch) spill(records Stream, partitions int) (spill, error) {
	file, err := s.create()
	if err != nil {
		return spill{}, err
	}
	summary, err := s.write(file, records, partitions)
	return spill{file.Name(), summary}, err
}

// write fills and closes an empty file. After an error the file is gone.
func (s *scratch) write(file *os.File, records Stream, partitions int) (runfile.Summary, error) {
	w := runfile.NewWriter(file, partitions, s.compress)
	var err error
	for err == nil && records.Next() {
		if s.records%activityRecords == 0 && s.activity != nil {
			s.activity()
		}
		s.records++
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
