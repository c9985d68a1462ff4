package attempt

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/mrmini/mrmini/internal/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// meteredFS counts the bytes that an attempt reads and writes, and shows on the
// gauge when it waits for hdfsmini. Those waits have deadlines of their own. A
// local disk has none, so waiting for one can time the attempt out.
type meteredFS struct {
	storage.FS
	local, hdfs meter
}

type meter struct {
	gauge         *gauge
	remote        bool
	read, written atomic.Int64
}

func newMeteredFS(fs storage.FS, g *gauge) *meteredFS {
	return &meteredFS{FS: fs, local: meter{gauge: g}, hdfs: meter{gauge: g, remote: true}}
}

// collect moves the counts so far to a task's counters.
func (m *meteredFS) collect(t *Task) {
	t.Add(pb.StandardCounter_FILE_BYTES_READ, m.local.read.Swap(0))
	t.Add(pb.StandardCounter_FILE_BYTES_WRITTEN, m.local.written.Swap(0))
	t.Add(pb.StandardCounter_HDFS_BYTES_READ, m.hdfs.read.Swap(0))
	t.Add(pb.StandardCounter_HDFS_BYTES_WRITTEN, m.hdfs.written.Swap(0))
}

func (m *meteredFS) meterOf(path string) *meter {
	if storage.IsHDFS(path) {
		return &m.hdfs
	}
	return &m.local
}

func (m *meter) begin() *meter {
	if m.remote {
		m.gauge.waiting.Add(1)
	}
	return m
}

func (m *meter) end() {
	m.gauge.ticks++
	if m.remote {
		m.gauge.waiting.Add(-1)
	}
}

func (m *meteredFS) Stat(ctx context.Context, path string) (storage.Info, error) {
	defer m.meterOf(path).begin().end()
	return m.FS.Stat(ctx, path)
}

func (m *meteredFS) Open(ctx context.Context, path string) (io.ReadSeekCloser, error) {
	defer m.meterOf(path).begin().end()
	file, err := m.FS.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	return meteredReader{file, m.meterOf(path)}, nil
}

func (m *meteredFS) Create(ctx context.Context, path string) (storage.Writer, error) {
	defer m.meterOf(path).begin().end()
	file, err := m.FS.Create(ctx, path)
	if err != nil {
		return nil, err
	}
	return meteredWriter{file, m.meterOf(path)}, nil
}

type meteredReader struct {
	io.ReadSeekCloser
	meter *meter
}

func (r meteredReader) Read(p []byte) (int, error) {
	defer r.meter.begin().end()
	n, err := r.ReadSeekCloser.Read(p)
	r.meter.read.Add(int64(n))
	return n, err
}

type meteredWriter struct {
	storage.Writer
	meter *meter
}

func (w meteredWriter) Write(p []byte) (int, error) {
	defer w.meter.begin().end()
	n, err := w.Writer.Write(p)
	w.meter.written.Add(int64(n))
	return n, err
}

func (w meteredWriter) Close() error {
	defer w.meter.begin().end()
	return w.Writer.Close()
}
