package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/storage"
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
)

// Sample yields about n records, or fewer from small input or long records.
// They come from places spread evenly over the bytes of the files, and are the
// same every time. A record is valid until yield returns.
//
// A compressed or UTF-16 file is sampled as far from its start as its probes
// together may read. Bad data is passed over: its map will report it.
func Sample(ctx context.Context, fsys storage.FS, files []storage.Info, settings config.Settings, n int,
	yield func(file string, offset int64, record []byte),
) error {
	total := totalSize(files)
	if n <= 0 || total == 0 {
		return nil
	}
	stride := divideUp(total, int64(n)/divideUp(int64(n), maxProbes))
	s := sampler{ctx: ctx, fsys: fsys, settings: settings, yield: yield, stride: stride}
	s.perProbe = max(1, n/int(divideUp(total, stride)))
	s.perVisit = max(1, min(int64(visitRecords/s.perProbe), divideUp(total, stride)/minVisits))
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
	ctx      context.Context
	fsys     storage.FS
	settings config.Settings
	yield    func(file string, offset int64, record []byte)
	stride   int64
	perProbe int   // records
	perVisit int64 // probes
}

func (s *sampler) sampleFile(file storage.Info, first, probes int64) error {
	cut, err := cuttable(s.ctx, s.fsys, file)
	if err != nil {
		return err
	}
	// A probe inside a small file might find no record, where its start has one.
	if !cut || file.Size <= minRead*probes {
		return ignoreBadData(s.sampleHead(file, probes))
	}
	for done := int64(0); done < probes; done += s.perVisit {
		if err := ignoreBadData(s.visit(file, first+done*s.stride, min(s.perVisit, probes-done))); err != nil {
			return err
		}
	}
	return nil
}

// visit yields the records of some probes, from an offset on.
func (s *sampler) visit(file storage.Info, offset, probes int64) error {
	reader, err := Open(s.ctx, s.fsys, fileRange(file, offset, min(probes*min(probeSpan, s.stride), file.Size-offset)), s.settings)
	if err != nil {
		return err
	}
	defer reader.Close()
	for taken := 0; taken < int(probes)*s.perProbe && reader.Next(); taken++ {
		s.yield(file.Path, reader.Offset(), reader.Record())
	}
	return reader.Err()
}

// sampleHead yields a file's share of records, drawn evenly from its start.
func (s *sampler) sampleHead(file storage.Info, probes int64) error {
	reader, err := Open(s.ctx, s.fsys, fileRange(file, 0, file.Size), s.settings)
	if err != nil {
		return err
	}
	defer reader.Close()
	type sample struct {
		offset int64
		record []byte
	}
	var reservoir []sample
	share, random := int(probes)*s.perProbe, rand.New(rand.NewPCG(uint64(file.Size), 0))
	for seen := 1; reader.Next() && reader.Offset() < probes*probeSpan; seen++ {
		if seen <= share {
			reservoir = append(reservoir, sample{reader.Offset(), bytes.Clone(reader.Record())})
		} else if i := random.IntN(seen); i < share {
			reservoir[i] = sample{reader.Offset(), append(reservoir[i].record[:0], reader.Record()...)}
		}
	}
	slices.SortFunc(reservoir, func(a, b sample) int { return cmp.Compare(a.offset, b.offset) })
	for _, kept := range reservoir {
		s.yield(file.Path, kept.offset, slices.Grow(kept.record, Slack))
	}
	return reader.Err()
}

func ignoreBadData(err error) error {
	if errors.Is(err, ErrBadData) {
		return nil
	}
	return err
}
