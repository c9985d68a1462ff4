package shuffle

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/mrmini/mrmini/internal/mapred/shuffle/runfile"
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
	partition int
	digest    uint64
	counts    Counts
	store     *store
	scratch   scratch
	runs      []run // in map order
	borrowed  []*holding
}

// A run is a fetched segment, or a spill that merges neighbouring runs.
type run struct {
	segment runfile.Segment
	spill   string
	file    *runfile.File // the spill, while it is open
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
	in := &Input{
		partition: f.Partition,
		counts:    Counts{Bytes: f.heldBytes, Failures: f.failures},
		store:     f.store,
		scratch:   scratch{dirs: f.ScratchDirs, compress: f.Job.GetCompressMapOutput(), activity: f.Activity},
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
			in.runs = append(in.runs, run{segment: h.segment})
		}
		if h.borrowed != nil {
			in.borrowed = append(in.borrowed, h)
		}
	}
	return in
}

// narrow leaves few enough runs for one merge, and opens them.
func (in *Input) narrow(ctx context.Context) (err error) {
	in.runs, err = narrow(in.runs, func(runs []run) (run, error) {
		if ctx.Err() != nil {
			return run{}, context.Cause(ctx)
		}
		return in.mergeRuns(runs)
	})
	in.counts.Spilled = in.scratch.records
	if err != nil {
		return err
	}
	return openRuns(in.runs)
}

func (in *Input) mergeRuns(runs []run) (run, error) {
	if err := openRuns(runs); err != nil {
		return run{}, err
	}
	merged, err := in.scratch.spill(in.merge(runs, 0), 1)
	if err != nil {
		return run{}, err
	}
	return run{spill: merged.path}, removeRuns(runs)
}

func openRuns(runs []run) (err error) {
	for i := range runs {
		if r := &runs[i]; r.spill != "" {
			if r.file, err = runfile.Open(r.spill); err != nil {
				return err
			}
			if r.segment, err = r.file.Segment(0); err != nil {
				return err
			}
		}
	}
	return nil
}

func removeRuns(runs []run) (err error) {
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

// Records returns the records from their start, each time that it is called.
// They can be read until Close. The stream may end with a *BadOutputError.
func (in *Input) Records() (Stream, error) {
	return in.merge(in.runs, in.partition), nil
}

func (in *Input) merge(runs []run, partition int) Stream {
	segments := make([]runfile.Segment, len(runs))
	for i, r := range runs {
		segments[i] = r.segment
	}
	s := &inputStream{input: in, partition: partition}
	s.Reset(segments)
	return s
}

// Digest is the sum of pb.VersionTerm over all maps. A dropped map's version is 0.
func (in *Input) Digest() uint64 { return in.digest }

// Counts returns the figures of the fetch.
func (in *Input) Counts() Counts { return in.counts }

// Close frees the memory and removes the files. It may be repeated.
func (in *Input) Close() error {
	in.store.close()
	err := removeRuns(in.runs)
	in.runs = nil
	return err
}

// blame finds out why a merge failed. Copies were checked as they came, so
// only a borrowed segment can be a map's fault. All of those are checked, so
// that a bad disk costs the reducer one attempt and not one for each map.
func (in *Input) blame(err error) error {
	var problems []*pb.FetchProblem
	for _, h := range in.borrowed {
		if in.scratch.activity != nil {
			in.scratch.activity()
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

type inputStream struct {
	runfile.Merger
	input     *Input
	partition int
	err       error
}

func (s *inputStream) Partition() int { return s.partition }

func (s *inputStream) Err() error {
	if err := s.Merger.Err(); err != nil && s.err == nil {
		s.err = s.input.blame(err)
	}
	return s.err
}
