package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	hdfsPrefix = "hdfs://" // what goes before a name of hdfsmini's own, such as /dir/file
	hdfsRoot   = hdfsPrefix + "/"
)

// hdfsURI matches "hdfs:///path" and "hdfs:/path".
var hdfsURI = regexp.MustCompile(`^hdfs:(///|/[^/]|/$)`)

var (
	errNoHDFS = errkind.Mark(ErrNotConfigured, errors.New(
		"there is no hdfsmini here; use a local path, or run on a cluster with datanodes (`mrmini cluster start`)"))
	errJobNeedsHDFS = errkind.Mark(ErrNotConfigured, errors.New(
		"hdfs:/// paths need a cluster with datanodes: 'mrmini cluster start' starts one"))
)

func resolveHDFS(userPath string) (string, bool, error) {
	if !hdfsURI.MatchString(userPath) {
		return "", false, nil
	}
	return hdfsPrefix + path.Clean(strings.TrimPrefix(userPath, "hdfs:")), true, nil
}

// hdfs is the RenameFS of hdfs:/// paths.
type hdfs struct {
	access   *pb.Access
	settings config.Settings

	mu     sync.Mutex
	client *hdfsmini.Client
	closed bool
}

func newHDFS(access *pb.Access, settings config.Settings) remoteFS {
	return &hdfs{access: access, settings: settings}
}

func (h *hdfs) Probe(ctx context.Context, _ string) error {
	if h.access.GetNamenode() == "" {
		return errJobNeedsHDFS
	}
	key, err := rpc.LoadKey(string(h.access.KeyFile))
	if err == nil {
		err = key.Probe(ctx, h.access.Namenode)
	}
	if err != nil {
		return fmt.Errorf("the job has hdfs:/// paths, and the NameNode is down "+
			"('mrmini cluster status' shows the daemons): %w", err)
	}
	return nil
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
			NameNode: h.access.GetNamenode(), KeyFile: string(h.access.GetKeyFile()),
			Host: h.access.GetHost(), Settings: h.settings,
		})
	}
	return h.client, err
}

func (h *hdfs) Close() error {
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
func call[T any](
	ctx context.Context, h *hdfs, path string, method func(*hdfsmini.Client, context.Context, string) (T, error),
) (result T, err error) {
	err = h.do(ctx, path, func(client *hdfsmini.Client, ctx context.Context, name string) error {
		result, err = method(client, ctx, name)
		return err
	})
	return result, err
}

// do is call for a method with no result.
func (h *hdfs) do(
	ctx context.Context, path string, method func(*hdfsmini.Client, context.Context, string) error,
) error {
	client, err := h.connect()
	if err != nil {
		return &fs.PathError{Op: "reach", Path: path, Err: err}
	}
	return fromHDFS(method(client, ctx, nameInStore(path)))
}

func nameInStore(path string) string { return strings.TrimPrefix(path, hdfsPrefix) }

// fromHDFS makes an error of hdfsmini's client one of this package. Its path
// gets the scheme, so as not to pass for a local one.
func fromHDFS(err error) error {
	if bare, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: bare.Op, Path: hdfsPrefix + bare.Path, Err: classifyHDFS(bare.Err)}
	}
	return classifyHDFS(err)
}

func classifyHDFS(err error) error {
	switch {
	case errors.Is(err, hdfsmini.ErrCorrupt):
		return errkind.Mark(ErrCorrupt, err)
	case errors.Is(err, hdfsmini.ErrUnavailable):
		return errkind.Mark(ErrUnavailable, err)
	}
	return err
}

func hdfsInfo(path string, stat fs.FileInfo) Info {
	info := Info{Path: path, Size: stat.Size(), Modified: stat.ModTime(), Dir: stat.IsDir()}
	if !info.Dir {
		info.Version.Tag = strconv.FormatUint(hdfsmini.FileID(stat), 16)
	}
	return info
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

func (h *hdfs) Open(ctx context.Context, path string) (File, error) {
	file, err := call(ctx, h, path, (*hdfsmini.Client).Open)
	if err != nil {
		return nil, err
	}
	stat, err := file.Stat()
	if err != nil {
		return nil, errors.Join(fromHDFS(err), file.Close())
	}
	return openFile{hdfsReader{file}, hdfsInfo(path, stat)}, nil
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

func (h *hdfs) Replace(ctx context.Context, from, to, aside string) error {
	return h.Merge(ctx, from, to, aside, nil)
}

func (h *hdfs) Merge(ctx context.Context, from, to, aside string, keep []string) error {
	return h.do(ctx, from, func(client *hdfsmini.Client, ctx context.Context, name string) error {
		return client.RenameOverKeeping(ctx, name, nameInStore(to), nameInStore(aside), keep)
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
	return n, fromHDFS(err)
}

type hdfsWriter struct{ Writer }

func (w hdfsWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	return n, fromHDFS(err)
}

func (w hdfsWriter) Close() error { return fromHDFS(w.Writer.Close()) }
