package attempt

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const partBuffer = 256 << 10

var extensions = map[string]string{"gzip": ".gz", "zstd": ".zst", "deflate": ".deflate"}

// A stage writes an attempt's files into the job's staging directory, one at
// a time.
type stage struct {
	*runner
	files []*pb.StagedFile
}

func (r *runner) stagedPath(n int) string {
	return storage.Join(string(r.launch.Job.Staging), r.launch.Attempt+"."+strconv.Itoa(n))
}

// add stages what write writes. If lazy, it makes no file for no bytes.
func (s *stage) add(ctx context.Context, name string, lazy bool, write func(io.Writer) error) error {
	file := &stagedFile{create: func() (storage.Writer, error) { return s.create(ctx) }}
	if !lazy {
		if err := file.open(); err != nil {
			return err
		}
	}
	err := write(file)
	if file.writer == nil {
		return err
	}
	defer file.writer.Abort()
	if err != nil {
		return err
	}
	if err := file.writer.Close(); err != nil {
		return err
	}
	s.files = append(s.files, &pb.StagedFile{Name: []byte(name), Size: file.size})
	return nil
}

func (s *stage) create(ctx context.Context) (storage.Writer, error) {
	path := s.stagedPath(len(s.files))
	writer, err := s.fs.Create(ctx, path)
	if errors.Is(err, fs.ErrNotExist) && !storage.IsHDFS(path) {
		return nil, fmt.Errorf("%s does not see the job's staging directory %s, so its host does not share that path: "+
			"write the output to hdfs:///, or mount one file system there on every host", s.assignment.Tracker, s.launch.Job.Staging)
	}
	return writer, err
}

// addPart stages the task's part file, compressed as the job asks.
func (s *stage) addPart(ctx context.Context, write func(io.Writer) error) error {
	codec, lazy := config.PartCodec(s.settings), config.LazyOutput.Get(s.settings)
	name := fmt.Sprintf("part-%05d%s", s.attempt.Task.Index, extensions[codec])
	return s.add(ctx, name, lazy, func(file io.Writer) error {
		compressor, err := compress(file, codec)
		if err != nil {
			return err
		}
		lines := &lineWriter{gauge: s.gauge, buffer: bufio.NewWriterSize(compressor, partBuffer)}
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

func compress(w io.Writer, codec string) (io.WriteCloser, error) {
	switch codec {
	case "gzip":
		return gzip.NewWriter(w), nil
	case "deflate":
		return zlib.NewWriter(w), nil
	case "zstd":
		return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
	}
	return uncompressed{w}, nil
}

type uncompressed struct{ io.Writer }

func (uncompressed) Close() error { return nil }

// A stagedFile is created by open, or else by the first Write.
type stagedFile struct {
	create func() (storage.Writer, error)
	writer storage.Writer
	size   int64
}

func (f *stagedFile) open() (err error) {
	f.writer, err = f.create()
	return err
}

func (f *stagedFile) Write(p []byte) (int, error) {
	if f.writer == nil {
		if err := f.open(); err != nil {
			return 0, err
		}
	}
	n, err := f.writer.Write(p)
	f.size += int64(n)
	return n, err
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
