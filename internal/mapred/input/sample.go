package input

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/mrmini/mrmini/internal/mapred/input/list"
	"github.com/mrmini/mrmini/internal/mapred/input/record"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

const (
	// maxProbes is the most places at which a sample looks.
	maxProbes = 1000
	// Getting to a place costs far more than reading on from it. So neighbouring
	// probes in one file are made together, up to visitRecords at a time, as long
	// as the sample still visits minVisits places.
	visitRecords = 32
	minVisits    = 100
	// probeSpan is how far from its place a probe looks for records to start.
	probeSpan = 64 << 10
	// A probe inside a small file might find no record, where its start has one.
	leastStride = 4 << 10
)

// Sample yields about n records, or fewer from small input or long records.
// They come from places spread evenly over the bytes of the files, and are the
// same every time. A record is valid until yield returns.
//
// A file that cannot be read from its middle is sampled as far from its start as
// its probes together may read. Bad data is passed over: its map will report it.
func (in *Input) Sample(ctx context.Context, files []storage.Info, n int, yield func(*File, record.Record)) error {
	total := list.TotalSize(files)
	if n <= 0 || total == 0 {
		return nil
	}
	recordsPerProbe := divideUp(int64(n), maxProbes)
	stride := divideUp(total, int64(n)/recordsPerProbe)
	allProbes := divideUp(total, stride)
	s := sampler{Input: in, ctx: ctx, yield: yield, stride: stride}
	s.perProbe = max(1, n/int(allProbes))
	s.perVisit = max(1, min(int64(visitRecords/s.perProbe), allProbes/minVisits))
	var first int64 // the next probe's place in the next file
	for _, file := range files {
		probes := divideUp(max(0, file.Size-first), stride)
		if probes > 0 {
			if err := s.sampleFile(file, first, probes); err != nil {
				return err
			}
		}
		first += probes*stride - file.Size
	}
	return nil
}

type sampler struct {
	*Input
	ctx      context.Context
	yield    func(*File, record.Record)
	stride   int64
	perProbe int   // records
	perVisit int64 // probes
}

func (s *sampler) sampleFile(file storage.Info, first, probes int64) error {
	if file.Size <= leastStride*probes {
		return IgnoreBadFile(s.sampleHead(file, probes))
	}
	switch cutting, err := s.Cutting(s.ctx, file); {
	case err != nil:
		return IgnoreBadFile(err)
	case cutting != record.AtAnyByte:
		return IgnoreBadFile(s.sampleHead(file, probes))
	}
	for done := int64(0); done < probes; done += s.perVisit {
		if err := IgnoreBadFile(s.visit(file, first+done*s.stride, min(s.perVisit, probes-done))); err != nil {
			return err
		}
	}
	return nil
}

// visit yields the records of some probes, from an offset on.
func (s *sampler) visit(file storage.Info, offset, probes int64) error {
	length := min(probes*min(probeSpan, s.stride), file.Size-offset)
	reader := s.NewReader(s.ctx, s.Range(file, offset, length))
	defer reader.Close()
	reader.NextFile()
	for taken := 0; taken < int(probes)*s.perProbe && reader.Next(); taken++ {
		s.yield(reader.File(), *reader.Record())
	}
	return reader.Err()
}

// sampleHead yields a file's share of records, drawn evenly from its start by
// reservoir sampling.
func (s *sampler) sampleHead(file storage.Info, probes int64) error {
	reader := s.NewReader(s.ctx, s.Range(file, 0, file.Size))
	defer reader.Close()
	type sample struct {
		number int
		file   *File
		record record.Record
	}
	var reservoir []sample
	share := int(probes) * s.perProbe
	random := rand.New(rand.NewPCG(uint64(file.Size), 0))
	seen, bytesLeft := 0, probes*probeSpan
	for bytesLeft > 0 && reader.NextFile() {
		for bytesLeft > 0 && reader.Next() {
			next := *reader.Record()
			seen++
			bytesLeft -= int64(len(next.Data)) + 1
			slot := len(reservoir)
			if slot < share {
				reservoir = append(reservoir, sample{})
			} else {
				slot = random.IntN(seen)
			}
			if slot < share {
				next.Data = append(reservoir[slot].record.Data[:0], next.Data...)
				reservoir[slot] = sample{seen, reader.File(), next}
			}
		}
	}
	slices.SortFunc(reservoir, func(a, b sample) int { return cmp.Compare(a.number, b.number) })
	for _, kept := range reservoir {
		s.yield(kept.file, kept.record)
	}
	return reader.Err()
}

func divideUp(a, b int64) int64 { return (a + b - 1) / b }
