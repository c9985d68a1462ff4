package engine

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// A meter counts the bytes that an attempt reads from and writes to one kind of
// storage. While a call to remote storage lasts, it shows on the gauge that the
// attempt is waiting and not hung: those calls have deadlines of their own. A
// local disk has none, so waiting for one can time the attempt out.
type meter struct {
	gauge         *gauge
	remote        bool
	read, written atomic.Int64
}

// begin precedes each call to the storage, and end follows it.
func (m *meter) begin() (end func()) {
	var waits int64
	if m.remote {
		waits = 1
	}
	m.gauge.waiting.Add(waits)
	return func() {
		m.gauge.ticks++
		m.gauge.waiting.Add(-waits)
	}
}

// meteredFS is the file system from which an attempt reads. It holds the
// attempt's meters.
type meteredFS struct {
	storage.FS
	isLent func(path string) bool
	meters map[*storage.Scheme]*meter
	lent   *meter // for local paths that are another host's
}

func newMeteredFS(fs storage.FS, isLent func(path string) bool, g *gauge) *meteredFS {
	m := &meteredFS{FS: fs, isLent: isLent, meters: map[*storage.Scheme]*meter{}, lent: &meter{gauge: g, remote: true}}
	for _, scheme := range storage.Schemes() {
		m.meters[scheme] = &meter{gauge: g, remote: scheme != storage.Local}
	}
	return m
}

// collect moves the counts so far to a task's counters.
func (m *meteredFS) collect(t *Task) {
	for scheme, meter := range m.meters {
		meter.collect(t, scheme)
	}
	m.lent.collect(t, storage.Local)
}

func (m *meter) collect(t *Task, scheme *storage.Scheme) {
	t.Add(scheme.BytesRead, m.read.Swap(0))
	t.Add(scheme.BytesWritten, m.written.Swap(0))
}

func (m *meteredFS) meterOf(path string) *meter {
	if m.isLent(path) {
		return m.lent
	}
	return m.meters[storage.SchemeOf(path)]
}

func (m *meteredFS) Stat(ctx context.Context, path string) (storage.Info, error) {
	defer m.meterOf(path).begin()()
	return m.FS.Stat(ctx, path)
}

func (m *meteredFS) Open(ctx context.Context, path string) (storage.File, error) {
	return m.meterOf(path).open(func() (storage.File, error) { return m.FS.Open(ctx, path) })
}

func (m *meteredFS) OpenRange(ctx context.Context, file storage.Info, offset, length int64) (storage.File, error) {
	return m.meterOf(file.Path).open(func() (storage.File, error) {
		return storage.OpenRange(ctx, m.FS, file, offset, length)
	})
}

func (m *meter) open(open func() (storage.File, error)) (storage.File, error) {
	defer m.begin()()
	file, err := open()
	if err != nil {
		return nil, err
	}
	return meteredReader{File: file, meter: m}, nil
}

type meteredReader struct {
	storage.File
	meter *meter
}

func (r meteredReader) Read(p []byte) (int, error) {
	defer r.meter.begin()()
	n, err := r.File.Read(p)
	r.meter.read.Add(int64(n))
	return n, err
}

// A meteredWriter writes a file of the attempt's output.
type meteredWriter struct {
	file  io.Writer
	meter *meter
}

func (w meteredWriter) Write(p []byte) (int, error) {
	defer w.meter.begin()()
	n, err := w.file.Write(p)
	w.meter.written.Add(int64(n))
	return n, err
}
