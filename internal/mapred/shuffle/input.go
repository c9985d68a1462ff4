package shuffle

import (
	"fmt"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Input is one partition of the output of all maps.
type Input struct {
	// Digest is the sum of pb.VersionTerm over all maps. A dropped map's version is 0.
	Digest uint64
	// Counters are those of the fetch, with the number of records.
	Counters *pb.Counters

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
	in := &Input{Counters: &pb.Counters{}, store: f.store}
	in.Counters.Add(pb.StandardCounter_REDUCE_SHUFFLE_BYTES, f.heldBytes)
	in.Counters.Add(pb.StandardCounter_FAILED_SHUFFLE, f.failures)
	in.fetched = runSet{
		scratch: scratch{dirs: f.ScratchDirs}, first: f.Partition, partitions: f.Partition + 1,
		compress: f.Job.GetCompressMapOutput(), activity: f.Activity, explain: in.blame,
	}
	for i, h := range f.held {
		if h == nil {
			continue
		}
		in.Digest += pb.VersionTerm(i, h.version)
		in.Counters.Add(pb.StandardCounter_REDUCE_INPUT_RECORDS, h.segment.Records)
		if h.attempt != "" { // It was not dropped.
			in.Counters.Add(pb.StandardCounter_SHUFFLED_MAPS, 1)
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
func (in *Input) Records() Stream { return in.fetched.merge(in.fetched.runs) }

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
