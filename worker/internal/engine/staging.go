package engine

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const partBuffer = 256 << 10

// filesAtOnce is how many side files are staged at a time. Each waits for a disk or a store.
const filesAtOnce = 8

// A stage hands an attempt's files to the job's committer.
type stage struct {
	runner *runner
	files  []*pb.StagedFile
	header []byte // of each part, with its line end

	// These serve one file after another, since a task may write thousands.
	buffer     *bufio.Writer
	compressor interface {
		io.WriteCloser
		Reset(io.Writer)
	}
}

// addPart stages the lines that a task writes, under their header.
func (s *stage) addPart(task *Task, write func(*Output) error) error {
	s.header = []byte(task.OutputHeader)
	writeLines := func(w io.Writer) error {
		out := lineOutput(task, w)
		switch {
		case task.OutputHeader != "":
			out.keepHeader = func([]byte) {}
		case task.PartitionColumn != "": // Like every line, it loses its first field.
			out.keepHeader = func(line []byte) { s.header = line[bytes.IndexByte(line, '\t')+1:] }
		case task.HeaderApart:
			out.keepHeader = func(line []byte) { s.header = line }
		}
		return write(out)
	}
	if task.PartitionColumn != "" {
		return s.addPartitions(task, writeLines)
	}
	if err := s.addPartFile(task.ctx, "", writeLines); err != nil || !task.HeaderApart || len(s.header) == 0 {
		return err
	}
	headerFile := &newFile{stage: s, ctx: task.ctx, name: s.nameOf("_header"), codec: task.Codec}
	return headerFile.fill(func(w io.Writer) error {
		_, err := w.Write(s.header)
		return err
	})
}

// addPartFile stages a part file, compressed as the job asks. dir is empty, or
// ends in a slash.
func (s *stage) addPartFile(ctx context.Context, dir string, write func(io.Writer) error) error {
	r := s.runner
	name := dir + s.nameOf("part")
	return (&newFile{stage: s, ctx: ctx, name: name, codec: r.Codec, lazy: r.LazyOutput, needsHeader: true}).fill(write)
}

func (s *stage) nameOf(kind string) string {
	return fmt.Sprintf("%s-%05d%s", kind, s.runner.attempt.Task.Index, config.CodecExtensions[s.runner.Codec])
}

// add stages what write writes, as it is.
func (s *stage) add(ctx context.Context, name string, write func(io.Writer) error) error {
	return (&newFile{stage: s, ctx: ctx, name: name}).fill(write)
}

// addSideFiles stages the files that the program published. Those of "mrmini each" take the
// place of parts, and so are compressed as they would be.
func (s *stage) addSideFiles(ctx context.Context, files []sideFile) error {
	var codec string
	if s.runner.Each {
		codec = s.runner.Codec
	}
	first := len(s.files)
	s.files = append(s.files, make([]*pb.StagedFile, len(files))...)
	var taken atomic.Int64
	var lanes errgroup.Group
	for range min(filesAtOnce, len(files)) {
		lanes.Go(func() error {
			lane := &stage{runner: s.runner, buffer: bufio.NewWriterSize(nil, partBuffer/filesAtOnce)}
			for i := int(taken.Add(1) - 1); i < len(files); i = int(taken.Add(1) - 1) {
				lane.files = s.files[:first+i] // Its next file then has this number, and this place.
				if err := (&newFile{stage: lane, ctx: ctx, name: files[i].name, codec: codec}).fill(files[i].copyTo); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return lanes.Wait()
}

func (f sideFile) copyTo(w io.Writer) error {
	local, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer local.Close()
	_, err = io.Copy(w, local)
	return err
}

// A newFile is the attempt's next file.
type newFile struct {
	*stage
	ctx         context.Context
	name, codec string
	needsHeader bool
	lazy        bool // it is created by the first Write, if there is one

	file    commit.File // nil until it is created
	content io.Writer   // file, or the compressor that writes to it
}

// fill gives write a buffer in front of the file, and then finishes the file.
func (f *newFile) fill(write func(io.Writer) error) (err error) {
	if f.buffer == nil {
		f.buffer = bufio.NewWriterSize(nil, partBuffer)
	}
	f.buffer.Reset(f)
	if !f.lazy {
		err = f.create()
	}
	if err == nil {
		err = write(f.buffer)
	}
	if err == nil {
		err = f.buffer.Flush()
	}
	if f.file == nil {
		return err
	}
	defer f.file.Abort()
	if err == nil {
		err = f.writeHeader(nil)
	}
	if err == nil && config.CodecExtensions[f.codec] != "" {
		err = f.compressor.Close()
	}
	if err != nil {
		return err
	}
	defer f.meter().begin()()
	staged, err := f.file.Finish()
	if err == nil {
		f.files = append(f.files, staged)
	}
	return err
}

func (f *newFile) Write(p []byte) (int, error) {
	if f.file == nil {
		if err := f.create(); err != nil {
			return 0, err
		}
	}
	if err := f.writeHeader(p); err != nil {
		return 0, err
	}
	return f.content.Write(p)
}

// writeHeader ends the header as the first of some lines ends, since readers refuse a mixture.
func (f *newFile) writeHeader(lines []byte) (err error) {
	if !f.needsHeader || len(f.header) == 0 {
		return nil
	}
	f.needsHeader = false
	if firstRowEndsInCRLF(lines) {
		f.header = append(bytes.TrimRight(f.header, "\r\n"), "\r\n"...)
	}
	if !f.runner.HeaderApart {
		_, err = f.content.Write(f.header)
	}
	return err
}

func firstRowEndsInCRLF(lines []byte) bool {
	quotes := 0
	for line := range bytes.Lines(lines) {
		if quotes += bytes.Count(line, []byte(`"`)); quotes%2 == 0 {
			return bytes.HasSuffix(line, []byte("\r\n"))
		}
	}
	return false
}

func (f *newFile) create() error {
	r := f.runner
	defer f.meter().begin()()
	file, err := r.committer.Create(f.ctx, r.launch.Attempt, len(f.files), f.name)
	if errors.Is(err, commit.ErrNotShared) {
		return fmt.Errorf("%s %w", r.assignment.Tracker, err)
	}
	if err != nil {
		return err
	}
	f.file = file
	f.content, err = f.compress(meteredWriter{file, f.meter()}, f.codec)
	return err
}

func (s *stage) meter() *meter { return s.runner.fs.meterOf(string(s.runner.launch.Job.Spec.Output)) }

func (s *stage) compress(w io.Writer, codec string) (_ io.Writer, err error) {
	switch {
	case config.CodecExtensions[codec] == "":
		return w, nil
	case s.compressor != nil:
		s.compressor.Reset(w)
	case codec == "gzip":
		s.compressor = gzip.NewWriter(w)
	case codec == "deflate":
		s.compressor = zlib.NewWriter(w)
	default:
		s.compressor, err = zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
	}
	return s.compressor, err
}
