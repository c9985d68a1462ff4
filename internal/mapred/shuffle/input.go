package shuffle

import (
	"fmt"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Counts are the figures of a fetch.
type Counts struct {
	Maps     int64 // not counting the dropped
	Records  int64
	Bytes    int64
	Failures int64 // tries that had to be repeated
	Spilled  int64 // records written by merges before the last one
}

// Input is one partition of the output of all maps.
type Input struct {
	digest   uint64
	counts   Counts
	store    *store
	fetched  runSet // in map order
	borrowed []*holding
}

// BadOutputError says that map output which the reducer read in place turned
// out bad when some of it may have been used.
type BadOutputError struct {
	Problems []*pb.FetchProblem // at least one
}

func (e *BadOutputError) Error() string {
	text := fmt.Sprintf("the output of %s is bad: %s", e.Problems[0].MapAttempt, e.Problems[0].Detail)
	if more := len(e.Problems) - 1; more > 0 {
		text += fmt.Sprintf(" (and that of %d more)", more)
	}
	return text
}

// input takes over what the fetcher holds.
func (f *fetcher) input() *Input {
	in := &Input{counts: Counts{Bytes: f.heldBytes, Failures: f.failures}, store: f.store}
	in.fetched = runSet{
		scratch: scratch{dirs: f.ScratchDirs}, first: f.Partition, partitions: f.Partition + 1,
		compress: f.Job.GetCompressMapOutput(), activity: f.Activity, explain: in.blame,
	}
	for i, h := range f.held {
		if h == nil {
			continue
		}
		in.digest += pb.VersionTerm(i, h.version)
		in.counts.Records += h.segment.Records
		if h.attempt != "" {
			in.counts.Maps++
		}
		if h.segment.Length > 0 || h.segment.Records > 0 {
			in.fetched.runs = append(in.fetched.runs, &run{fetched: h.segment})
		}
		if h.borrowed != nil {
			in.borrowed = append(in.borrowed, h)
		}
	}
	return in
}

// Records returns the records from their start, each time that it is called.
// They can be read until Close. The stream may end with a *BadOutputError.
func (in *Input) Records() (Stream, error) { return in.fetched.merge(in.fetched.runs), nil }

// Digest is the sum of pb.VersionTerm over all maps. A dropped map's version is 0.
func (in *Input) Digest() uint64 { return in.digest }

// Counts returns the figures of the fetch.
func (in *Input) Counts() Counts { return in.counts }

// Close frees the memory and removes the files. It may be repeated.
func (in *Input) Close() error {
	in.store.close()
	return in.fetched.close()
}

// blame finds out why a merge failed. Copies were checked as they came, so
// only a borrowed segment can be a map's fault. All of those are checked, so
// that a bad disk costs the reducer one attempt and not one for each map.
func (in *Input) blame(err error) error {
	var problems []*pb.FetchProblem
	for _, h := range in.borrowed {
		if in.fetched.activity != nil {
			in.fetched.activity()
		}
		if err := h.segment.Check(); err != nil {
			problems = append(problems, problemOf(h.attempt, err))
		}
	}
	if len(problems) > 0 {
		return &BadOutputError{problems}
	}
	return fmt.Errorf("read fetched map output: %w", err)
}
