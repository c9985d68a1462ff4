package engine

import (
	"bytes"
	"cmp"
	"io"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/shuffle"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Run runs the whole job as one map and its reducers, and returns what the part
// files would hold.
func (d *Direct) Run(records []Record) (parts [][]byte, err error) {
	reducers := int(d.task.Job.Reduces)
	if reducers == 0 {
		var part bytes.Buffer
		err := d.Map(listed(records), nil, &part)
		return [][]byte{part.Bytes()}, err
	}
	if d.program.Traits().TotalOrder && reducers > 1 {
		sampling := newDirectTask(d.task.Settings, reducers, io.Discard, d.task.gauge)
		boundaries, err := sampleBoundaries(d.program, sampling, d.records(listed(records), pb.Pass_SAMPLE))
		if err != nil {
			return nil, err
		}
		d.task.Job.Spec.TotalOrder = &pb.TotalOrder{Boundaries: boundaries}
	}
	sorter := d.task.NewSorter(reducers, config.SortMemory.Get(d.task.Settings))
	defer sorter.Close()
	if err := d.Map(listed(records), sorter, nil); err != nil {
		return nil, err
	}
	sorted, err := sorter.Sorted()
	if err != nil {
		return nil, err
	}
	for partition := (&partitionPairs{Stream: sorted}); partition.index < reducers; partition.index++ {
		var part bytes.Buffer
		if err := d.Reduce(partition, &part); err != nil {
			return nil, cmp.Or(sorted.Err(), err)
		}
		for partition.Next() {
			continue
		}
		parts = append(parts, part.Bytes())
	}
	return parts, sorted.Err()
}

// partitionPairs are the records of a Stream that are in one partition.
type partitionPairs struct {
	shuffle.Stream
	index   int
	pending bool // the Stream stands on a record that Next has not given
}

func (p *partitionPairs) Next() bool {
	p.pending = p.pending || p.Stream.Next()
	if !p.pending || p.Partition() != p.index {
		return false
	}
	p.pending = false
	return true
}
