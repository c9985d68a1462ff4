package engine

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/commit"
)

const partBuffer = 256 << 10

// A stage writes an attempt's files, one after another.
type stage struct {
	fileQueue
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
	file := &newFile{stage: s, ctx: ctx, name: dir + s.nameOf("part"), codec: r.Codec, lazy: r.LazyOutput, needsHeader: true}
	return file.fill(write)
}

func (s *stage) nameOf(kind string) string {
	return fmt.Sprintf("%s-%05d%s", kind, s.runner.attempt.Task.Index, config.CodecExtensions[s.runner.Codec])
}

// add stages what write writes, as it is, and waits until it is among the files.
func (s *stage) add(ctx context.Context, name string, write func(io.Writer) error) error {
	return cmp.Or((&newFile{stage: s, ctx: ctx, name: name}).fill(write), s.wait())
}

// addSideFiles stages the files that the program published. Those of "mrmini each" take the
// place of parts, and so are compressed as they would be.
func (s *stage) addSideFiles(ctx context.Context, files []sideFile) error {
	var codec string
	if s.runner.Each {
		codec = s.runner.Codec
	}
	for _, file := range files {
		s.expected = append(s.expected, file.name)
	}
	for _, file := range files {
		if err := (&newFile{stage: s, ctx: ctx, name: file.name, codec: codec}).fill(file.copyTo); err != nil {
			return err
		}
	}
	return nil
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
	size    int         // of what has gone to content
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
	if err == nil {
		err = f.writeHeader(nil)
	}
	if err == nil && config.CodecExtensions[f.codec] != "" {
		err = f.compressor.Close()
	}
	if err != nil {
		f.file.Abort()
		return err
	}
	return f.finish(f.file, f.size)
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
	f.size += len(p)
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

func (f *newFile) create() (err error) {
	if f.file, err = f.next(f.ctx, f.name); err == nil {
		f.content, err = f.compress(meteredWriter{f.file, f.meter()}, f.codec)
	}
	return err
}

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
