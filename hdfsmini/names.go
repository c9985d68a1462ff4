package hdfsmini

import (
	"context"
	"io/fs"
	"time"

	"github.com/mrmini/mrmini/proto/hdfspb"
)

// Layout is what the Sys method of an fs.FileInfo from this package returns.
// A directory's is zero.
type Layout struct {
	BlockSize   int64
	Replication int // capped by the number of datanodes
}

type fileInfo struct{ entry *hdfspb.Entry }

func (i fileInfo) Name() string       { return string(i.entry.GetName()) }
func (i fileInfo) Size() int64        { return i.entry.GetSize() }
func (i fileInfo) IsDir() bool        { return i.entry.GetDirectory() }
func (i fileInfo) ModTime() time.Time { return time.Unix(0, i.entry.GetModifiedUnixNanos()) }
func (i fileInfo) Sys() any           { return Layout{i.entry.GetBlockSize(), int(i.entry.GetReplication())} }

// Mode is fixed, since the store has no permissions.
func (i fileInfo) Mode() fs.FileMode {
	if i.IsDir() {
		return fs.ModeDir | 0o755
	}
	return 0o644
}

// FileID returns the id of the file that an fs.FileInfo from this package
// describes, and 0 for any other. A file keeps its id when it is renamed, and its
// content never changes, so one id means one content.
func FileID(info fs.FileInfo) uint64 {
	own, _ := info.(fileInfo)
	return own.entry.GetId()
}

// Stat describes a file or directory.
func (c *Client) Stat(ctx context.Context, path string) (fs.FileInfo, error) {
	entry, err := c.stat(ctx, path)
	if err != nil {
		return nil, pathError("stat", path, err)
	}
	return fileInfo{entry}, nil
}

func (c *Client) stat(ctx context.Context, path string) (*hdfspb.Entry, error) {
	return call(ctx, c, c.namenode.Stat, &hdfspb.PathRequest{Path: clean(path)})
}

// ReadDir returns the entries of a directory in name order.
func (c *Client) ReadDir(ctx context.Context, path string) ([]fs.FileInfo, error) {
	var infos []fs.FileInfo
	for request := (&hdfspb.ListRequest{Path: clean(path)}); ; {
		page, err := call(ctx, c, c.namenode.ReadDir, request)
		if err != nil {
			return nil, pathError("list", path, err)
		}
		for _, entry := range page.GetEntries() {
			infos = append(infos, fileInfo{entry})
			request.After = entry.GetName()
		}
		if !page.GetMore() {
			return infos, nil
		}
	}
}

// MkdirAll makes a directory and those of its parents that are missing.
func (c *Client) MkdirAll(ctx context.Context, path string) error {
	_, err := call(ctx, c, c.namenode.MkdirAll, &hdfspb.MkdirRequest{Request: newRequest(), Path: clean(path)})
	return pathError("mkdir", path, err)
}

// Rename moves a file or directory in one step. It never replaces one.
func (c *Client) Rename(ctx context.Context, from, to string) error {
	request := &hdfspb.RenameRequest{Request: newRequest(), From: clean(from), To: clean(to)}
	_, err := call(ctx, c, c.namenode.Rename, request)
	return pathError("rename", from, err)
}

// RenameOver moves what is at to to aside, and from to to: both in one step, or neither.
func (c *Client) RenameOver(ctx context.Context, from, to, aside string) error {
	return c.RenameOverKeeping(ctx, from, to, aside, nil)
}

// RenameOverKeeping is RenameOver for directories. In the same step, the files with
// the relative paths of keep move from the old directory into the new.
func (c *Client) RenameOverKeeping(ctx context.Context, from, to, aside string, keep []string) error {
	request := &hdfspb.RenameRequest{Request: newRequest(), From: clean(from), To: clean(to), Aside: clean(aside)}
	for _, name := range keep {
		request.Keep = append(request.Keep, []byte(name))
	}
	_, err := call(ctx, c, c.namenode.Rename, request)
	return pathError("rename", from, err)
}

// Remove removes a file or an empty directory.
func (c *Client) Remove(ctx context.Context, path string) error {
	_, err := call(ctx, c, c.namenode.Remove, &hdfspb.RemoveRequest{Request: newRequest(), Path: clean(path)})
	return pathError("remove", path, err)
}

// RemoveAll removes, in one step, a path and all that is under it. It succeeds
// if there is nothing at path.
func (c *Client) RemoveAll(ctx context.Context, path string) error {
	request := &hdfspb.RemoveRequest{Request: newRequest(), Path: clean(path), Recursive: true}
	_, err := call(ctx, c, c.namenode.Remove, request)
	return pathError("remove", path, err)
}

// SetReplication sets how many replicas a file, or each file under a directory,
// should have. They are copied or trimmed in the background.
func (c *Client) SetReplication(ctx context.Context, path string, replication int) error {
	request := &hdfspb.SetReplicationRequest{Request: newRequest(), Path: clean(path), Replication: int64(replication)}
	reply, err := call(ctx, c, c.namenode.SetReplication, request)
	c.warnIfCapped(uint32(replication), reply.GetDatanodes())
	return pathError("setrep", path, err)
}
