package input

import (
	"bytes"
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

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
	// A visit mostly waits for its store, so a large sample makes several at a time.
	visitsAtOnce = 16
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
	s := sampler{Input: in, ctx: ctx, stride: stride}
	s.perProbe = max(1, n/int(allProbes))
	s.perVisit = max(1, min(int64(visitRecords/s.perProbe), allProbes/minVisits))
	var visits []visit
	var first int64 // the next probe's place in the next file
	for _, file := range files {
		probes := divideUp(max(0, file.Size-first), stride)
		visits = append(visits, s.visitsTo(file, first, probes)...)
		first += probes*stride - file.Size
	}
	for together := range slices.Chunk(visits, min(1+n/minVisits, visitsAtOnce)) {
		found := make([][]sample, len(together))
		var visiting errgroup.Group
		for i, visit := range together {
			visiting.Go(func() (err error) {
				found[i], err = visit()
				return IgnoreBadFile(err)
			})
		}
		if err := visiting.Wait(); err != nil {
			return err
		}
		for _, kept := range slices.Concat(found...) {
			yield(kept.file, kept.record)
		}
	}
	return nil
}

type sampler struct {
	*Input
	ctx      context.Context
	stride   int64
	perProbe int   // records
	perVisit int64 // probes
}

// A visit returns the records of some probes.
type visit func() ([]sample, error)

type sample struct {
	number int // among the records that were read
	file   *File
	record record.Record
}

func (s *sampler) visitsTo(file storage.Info, first, probes int64) (visits []visit) {
	cutting := sync.OnceValues(func() (record.Cutting, error) {
		if file.Size <= leastStride*probes {
			return record.Never, nil
		}
		return s.Cutting(s.ctx, file)
	})
	for done := int64(0); done < probes; done += s.perVisit {
		visits = append(visits, func() ([]sample, error) {
			switch cutting, err := cutting(); {
			case cutting == record.AtAnyByte:
				return s.sampleAt(file, first+done*s.stride, min(s.perVisit, probes-done))
			case err == nil && done == 0:
				return s.sampleHead(file, probes)
			default:
				return nil, err
			}
		})
	}
	return visits
}

// sampleAt returns the records of some probes, from an offset on.
func (s *sampler) sampleAt(file storage.Info, offset, probes int64) (found []sample, _ error) {
	length := min(probes*min(probeSpan, s.stride), file.Size-offset)
	reader := s.NewReader(s.ctx, s.Range(file, offset, length))
	defer reader.Close()
	for reader.NextFile(); len(found) < int(probes)*s.perProbe && reader.Next(); {
		next := *reader.Record()
		next.Data = bytes.Clone(next.Data)
		found = append(found, sample{len(found), reader.File(), next})
	}
	return found, reader.Err()
}

// sampleHead returns a file's share of records, drawn evenly from its start by
// reservoir sampling.
func (s *sampler) sampleHead(file storage.Info, probes int64) (reservoir []sample, _ error) {
	reader := s.NewReader(s.ctx, s.Range(file, 0, file.Size))
	defer reader.Close()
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
	return reservoir, reader.Err()
}

func divideUp(a, b int64) int64 { return (a + b - 1) / b }
