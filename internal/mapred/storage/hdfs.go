package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

var errNoHDFS = errors.New("there is no hdfsmini here; use a local path, or run on a cluster with datanodes (`mrmini cluster start`)")

// hdfs is the FS of hdfs:/// paths.
type hdfs struct {
	access   *pb.Access
	settings config.Settings

	mu     sync.Mutex
	client *hdfsmini.Client
	closed bool
}

func (h *hdfs) connect() (_ *hdfsmini.Client, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.closed:
		return nil, fs.ErrClosed
	case h.access.GetNamenode() == "":
		return nil, errNoHDFS
	case h.client == nil:
		h.client, err = hdfsmini.Dial(hdfsmini.Config{
			NameNode: h.access.GetNamenode(), KeyFile: string(h.access.GetKeyFile()), Host: h.access.GetHost(), Settings: h.settings,
		})
	}
	return h.client, err
}

func (h *hdfs) close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	client := h.client
	h.client, h.closed = nil, true
	if client == nil {
		return nil
	}
	return client.Close()
}

// call runs one of the client's methods on a path.
func call[T any](ctx context.Context, h *hdfs, path string, method func(*hdfsmini.Client, context.Context, string) (T, error)) (result T, err error) {
	err = h.do(ctx, path, func(client *hdfsmini.Client, ctx context.Context, name string) error {
		result, err = method(client, ctx, name)
		return err
	})
	return result, err
}

// do is call for a method with no result.
func (h *hdfs) do(ctx context.Context, path string, method func(*hdfsmini.Client, context.Context, string) error) error {
	client, err := h.connect()
	if err != nil {
		return &fs.PathError{Op: "reach", Path: path, Err: err}
	}
	return withScheme(method(client, ctx, nameInStore(path)))
}

func nameInStore(path string) string { return strings.TrimPrefix(path, hdfsPrefix) }

// withScheme keeps the path in a client's error from passing for a local one.
func withScheme(err error) error {
	if bare, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: bare.Op, Path: hdfsPrefix + bare.Path, Err: bare.Err}
	}
	return err
}

func hdfsInfo(path string, stat fs.FileInfo) Info {
	return Info{Path: path, Size: stat.Size(), Modified: stat.ModTime(), Dir: stat.IsDir()}
}

func (h *hdfs) Stat(ctx context.Context, path string) (Info, error) {
	stat, err := call(ctx, h, path, (*hdfsmini.Client).Stat)
	if err != nil {
		return Info{}, err
	}
	return hdfsInfo(path, stat), nil
}

func (h *hdfs) ReadDir(ctx context.Context, path string) (infos []Info, err error) {
	entries, err := call(ctx, h, path, (*hdfsmini.Client).ReadDir)
	for _, entry := range entries {
		infos = append(infos, hdfsInfo(Join(path, entry.Name()), entry))
	}
	return infos, err
}

func (h *hdfs) Open(ctx context.Context, path string) (io.ReadSeekCloser, error) {
	file, err := call(ctx, h, path, (*hdfsmini.Client).Open)
	if err != nil {
		return nil, err
	}
	return hdfsReader{file}, nil
}

func (h *hdfs) Create(ctx context.Context, path string) (Writer, error) {
	writer, err := call(ctx, h, path, (*hdfsmini.Client).Create)
	if err != nil {
		return nil, err
	}
	return hdfsWriter{writer}, nil
}

func (h *hdfs) MkdirAll(ctx context.Context, path string) error {
	return h.do(ctx, path, (*hdfsmini.Client).MkdirAll)
}

func (h *hdfs) Rename(ctx context.Context, from, to string) error {
	return h.do(ctx, from, func(client *hdfsmini.Client, ctx context.Context, name string) error {
		return client.Rename(ctx, name, nameInStore(to))
	})
}

func (h *hdfs) RemoveAll(ctx context.Context, path string) error {
	return h.do(ctx, path, (*hdfsmini.Client).RemoveAll)
}

// SyncDir has nothing to do: the NameNode syncs each change before it replies.
func (*hdfs) SyncDir(context.Context, string) error { return nil }

func (h *hdfs) Blocks(ctx context.Context, path string) (blocks []Block, err error) {
	located, err := call(ctx, h, path, (*hdfsmini.Client).Blocks)
	for _, block := range located {
		blocks = append(blocks, Block(block))
	}
	return blocks, err
}

type hdfsReader struct{ io.ReadSeekCloser }

func (r hdfsReader) Read(p []byte) (int, error) {
	n, err := r.ReadSeekCloser.Read(p)
	return n, withScheme(err)
}

type hdfsWriter struct{ Writer }

func (w hdfsWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	return n, withScheme(err)
}

func (w hdfsWriter) Close() error { return withScheme(w.Writer.Close()) }
