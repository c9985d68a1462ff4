package engine

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const partBuffer = 256 << 10

var extensions = map[string]string{"gzip": ".gz", "zstd": ".zst", "deflate": ".deflate"}

// A stage hands an attempt's files to the job's committer, one at a time.
type stage struct {
	runner *runner
	files  []*pb.StagedFile

	// These serve one part file after another, since a task may write thousands.
	buffer     *bufio.Writer
	compressor compressor
}

// add stages what write writes. If lazy, it makes no file for no bytes.
func (s *stage) add(ctx context.Context, name string, lazy bool, write func(io.Writer) error) error {
	out := &lazyFile{create: func() (commit.File, error) { return s.create(ctx, name) }}
	if !lazy {
		if err := out.open(); err != nil {
			return err
		}
	}
	err := write(out)
	if out.file == nil {
		return err
	}
	defer out.file.Abort()
	if err != nil {
		return err
	}
	staged, err := out.file.Finish()
	if err != nil {
		return err
	}
	s.files = append(s.files, staged)
	return nil
}

// create begins the attempt's next file.
func (s *stage) create(ctx context.Context, name string) (commit.File, error) {
	meter := s.runner.fs.meterOf(string(s.runner.launch.Job.Spec.Output))
	meter.begin()
	defer meter.end()
	file, err := s.runner.committer.Create(ctx, s.runner.launch.Attempt, len(s.files), name)
	if errors.Is(err, commit.ErrNotShared) {
		return nil, fmt.Errorf("%s %w", s.runner.assignment.Tracker, err)
	}
	if err != nil {
		return nil, err
	}
	return meteredFile{File: file, meter: meter}, nil
}

// addPart stages the lines that a task writes.
func (s *stage) addPart(task *Task, write func(io.Writer) error) error {
	if config.PartitionOutput.IsSet(task.Settings) {
		return s.addPartitions(task, write)
	}
	return s.addPartFile(task.ctx, "", write)
}

// addPartFile stages a part file, compressed as the job asks. dir is empty, or
// ends in a slash.
func (s *stage) addPartFile(ctx context.Context, dir string, write func(io.Writer) error) error {
	codec, lazy := config.PartCodec(s.runner.Settings), config.LazyOutput.Get(s.runner.Settings)
	name := fmt.Sprintf("%spart-%05d%s", dir, s.runner.attempt.Task.Index, extensions[codec])
	return s.add(ctx, name, lazy, func(file io.Writer) error {
		compressor, err := s.compress(file, codec)
		if err != nil {
			return err
		}
		if s.buffer == nil {
			s.buffer = bufio.NewWriterSize(nil, partBuffer)
		}
		s.buffer.Reset(compressor)
		lines := &lineWriter{gauge: s.runner.gauge, buffer: s.buffer}
		if err := write(lines); err != nil {
			return err
		}
		if lazy && !lines.used {
			return nil // Closing the compressor would write its header.
		}
		if err := lines.buffer.Flush(); err != nil {
			return err
		}
		return compressor.Close()
	})
}

// addBuffered stages a file that is written in small pieces.
func (s *stage) addBuffered(ctx context.Context, name string, write func(*bufio.Writer) error) error {
	return s.add(ctx, name, false, func(file io.Writer) error {
		buffer := bufio.NewWriterSize(file, partBuffer)
		if err := write(buffer); err != nil {
			return err
		}
		return buffer.Flush()
	})
}

// addSideFiles stages the files that the program published.
func (s *stage) addSideFiles(ctx context.Context, files []sideFile) error {
	for _, side := range files {
		err := s.add(ctx, side.name, false, func(staged io.Writer) error {
			local, err := os.Open(side.path)
			if err != nil {
				return err
			}
			defer local.Close()
			_, err = io.Copy(staged, local)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

func (s *stage) compress(w io.Writer, codec string) (_ io.WriteCloser, err error) {
	switch {
	case s.compressor != nil:
		s.compressor.Reset(w)
	case codec == "gzip":
		s.compressor = gzip.NewWriter(w)
	case codec == "deflate":
		s.compressor = zlib.NewWriter(w)
	case codec == "zstd":
		s.compressor, err = zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
	default:
		return uncompressed{w}, nil
	}
	return s.compressor, err
}

type uncompressed struct{ io.Writer }

func (uncompressed) Close() error { return nil }

// A lazyFile is created by open, or else by the first Write.
type lazyFile struct {
	create func() (commit.File, error)
	file   commit.File // nil until then
}

func (f *lazyFile) open() (err error) {
	f.file, err = f.create()
	return err
}

func (f *lazyFile) Write(p []byte) (int, error) {
	if f.file == nil {
		if err := f.open(); err != nil {
			return 0, err
		}
	}
	return f.file.Write(p)
}

// A lineWriter is a buffer whose every write is progress.
type lineWriter struct {
	gauge  *gauge
	buffer *bufio.Writer
	used   bool
}

func (w *lineWriter) Write(p []byte) (int, error) {
	w.gauge.ticks++
	w.used = w.used || len(p) > 0
	return w.buffer.Write(p)
}
