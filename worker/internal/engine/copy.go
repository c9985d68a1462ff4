package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"slices"

	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/input/record"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/badrecord"
	"github.com/mrmini/mrmini/worker/internal/badrecord/inputcopy"
)

// An inputCopy holds an attempt's input on local disk, as far as a search has asked
// for it, so that any stretch can be run again. A group is copied as its pairs. A record
// is a pair whose key is its place; the first of each file follows a pair with no key,
// which holds the input.File.
type inputCopy struct {
	*inputcopy.Copy
	runner *runner

	own      int64                // items of the task's input; any after them are foreign
	copyItem func() (bool, error) // adds one more of those; it is nil after the last
	notes    [][]byte             // of a reduce

	file *input.File // the last that was added
	last place
	key  []byte
}

// A place is where a record stands in the input.
type place struct {
	FileStart, FileEnd int64 // of the pair that holds its file
	FirstItem          int64 // of that file
	Offset, Line       int64
	Unended            int64 // 1 or 0
}

func (p *place) numbers() [6]*int64 {
	return [...]*int64{&p.FileStart, &p.FileEnd, &p.FirstItem, &p.Offset, &p.Line, &p.Unended}
}

func (p place) append(key []byte) []byte {
	for _, number := range p.numbers() {
		key = binary.AppendVarint(key, *number)
	}
	return key
}

func parsePlace(key []byte) (p place) {
	for _, number := range p.numbers() {
		var size int
		*number, size = binary.Varint(key)
		key = key[size:]
	}
	return p
}

// count copies up to most items, and returns how many of them there are.
func (c *inputCopy) count(ctx context.Context, most int64) (int64, error) {
	for c.copyItem != nil && c.own < most {
		switch more, err := c.copyItem(); {
		case err != nil:
			return 0, err
		case !more:
			c.copyItem = nil
		case worthMeasuring(c.own) && ctx.Err() != nil:
			return 0, ctx.Err()
		default:
			c.EndItem()
			c.own++
		}
	}
	return min(most, c.own), c.Flush()
}

// copyRecords makes count copy a map's input.
func (c *inputCopy) copyRecords(in *Records) {
	c.copyItem = func() (bool, error) {
		for in.file == nil || !in.advance() {
			if !in.NextFile() {
				return false, in.split.Err()
			}
		}
		return true, c.addRecord(in.file, in.record)
	}
}

func (c *inputCopy) addRecord(file *input.File, added *record.Record) error {
	if file != c.file {
		encoded, err := file.Marshal()
		if err != nil {
			return err
		}
		start := c.Size
		c.Add(nil, encoded)
		c.file, c.last = file, place{FileStart: start, FileEnd: c.Size, FirstItem: c.Items}
	}
	c.last.Offset, c.last.Line, c.last.Unended = added.Offset, added.Line, 0
	if added.Unended {
		c.last.Unended = 1
	}
	c.key = c.last.append(c.key[:0])
	c.Add(c.key, added.Data)
	return nil
}

// copyGroups makes count copy a reducer's input.
func (c *inputCopy) copyGroups(groups *Groups, failure func() error) {
	c.notes = groups.Notes
	c.copyItem = func() (bool, error) {
		more := groups.Next()
		for groups.NextValue() {
			c.Add(groups.ValueKey(), groups.Value())
		}
		return more, failure()
	}
}

// addSample adds about n records of some files, less the task's own.
func (c *inputCopy) addSample(ctx context.Context, files []storage.Info, n int) (err error) {
	r := c.runner
	sampleErr := r.input.Sample(ctx, files, n, func(file *input.File, sampled record.Record) {
		isOwn := slices.ContainsFunc(r.launch.GetSplit().GetRanges(), func(own *pb.FileRange) bool {
			inRange := !own.IsPart() || own.Offset <= sampled.Offset && sampled.Offset < own.Offset+own.Length
			return inRange && bytes.Equal(own.Path, file.Range.Path)
		})
		if err == nil && !isOwn {
			err = c.addRecord(file, &sampled)
			c.EndItem()
		}
	})
	return cmp.Or(sampleErr, err, c.Flush())
}

// addControls adds the first record of each of some files. Trouble with them is for their own tasks to report.
func (c *inputCopy) addControls(ctx context.Context, files []*pb.FileRange) {
	for _, file := range files {
		reader := c.runner.input.NewReader(ctx, file)
		if reader.NextFile() && reader.Next() && c.addRecord(reader.File(), reader.Record()) == nil {
			c.EndItem()
		}
		reader.Close()
	}
}

// input returns some items as a pass takes them.
func (c *inputCopy) input(items badrecord.Items) (*pb.CopiedInput, error) {
	in := &pb.CopiedInput{Path: []byte(c.Data.Name()), Notes: c.notes}
	for _, r := range items {
		span, err := c.Span(r.From, r.To)
		if err != nil {
			return nil, err
		}
		in.Items = append(in.Items, span)
	}
	return in, nil
}

// read returns the pairs of an item, standing on the first. A record has just that one.
func (c *inputCopy) read(item int64) (*inputcopy.Reader, error) {
	span, err := c.Span(item, item+1)
	if err != nil {
		return nil, err
	}
	pairs := inputcopy.NewReader(c.Data, span)
	if pairs.Next() && c.runner.isMap() && len(pairs.Key()) == 0 {
		pairs.Next()
	}
	return pairs, pairs.Err()
}

// A copiedRecord is one that has been read back.
type copiedRecord struct {
	place
	file *input.File
	data []byte
}

func (c *inputCopy) record(item int64) (copied copiedRecord, err error) {
	pairs, err := c.read(item)
	if err == nil {
		copied.place, copied.data = parsePlace(pairs.Key()), pairs.Value()
		copied.file, err = c.runner.fileAt(c.Data, copied.place)
	}
	return copied, err
}

// fileAt returns the file of a place in a copy. It is the same pointer as the last, if the same file.
func (r *runner) fileAt(data io.ReaderAt, at place) (_ *input.File, err error) {
	if r.copiedFile == nil || r.copiedFileStart != at.FileStart {
		pairs := inputcopy.NewReader(data, &inputcopy.Span{Start: at.FileStart, End: at.FileEnd})
		if !pairs.Next() {
			return nil, pairs.Err()
		}
		r.copiedFileStart = at.FileStart
		r.copiedFile, err = r.input.UnmarshalFile(pairs.Value())
	}
	return r.copiedFile, err
}

// copiedRecords returns the source of a map's copied input. An error ends it early.
func (r *runner) copiedRecords(data io.ReaderAt, pairs *inputcopy.Reader, standIn []byte, err *error) *listSource {
	source := &listSource{next: func() (file *input.File, _ record.Record) {
		for *err == nil && pairs.Next() {
			key := pairs.Key()
			if len(key) == 0 {
				continue
			}
			if standIn != nil && !r.WholeFiles { // A whole file is opened by its place.
				key = standIn
			}
			at := parsePlace(key)
			file, *err = r.fileAt(data, at)
			return file, record.Record{Data: pairs.Value(), Offset: at.Offset, Line: at.Line, Unended: at.Unended == 1}
		}
		return nil, record.Record{}
	}}
	if standIn != nil && !source.peek() && *err == nil {
		source.emptyFile, *err = r.fileAt(data, parsePlace(standIn))
	}
	return source
}
