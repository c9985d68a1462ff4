package jobfiles

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const retryPause = 100 * time.Millisecond

// A Cache keeps downloaded files in a directory, each under its SHA-256. It
// trusts nothing there: a file is checked whenever it is used, and fetched again
// if it is gone or damaged.
type Cache struct {
	dir        string
	limit      int64
	jobTracker pb.JobTrackerClient
	locks      sync.Map // see lockOf
}

// NewCache returns a cache in dir, which is created on first use. Beyond limit
// bytes, the files used longest ago are removed.
func NewCache(dir string, limit int64, jobTracker pb.JobTrackerClient) *Cache {
	return &Cache{dir: dir, limit: limit, jobTracker: jobTracker}
}

// open returns a file's content, which stays readable if it is evicted.
func (c *Cache) open(ctx context.Context, file *pb.ShippedFile) (*os.File, error) {
	if !isSHA256(file.Sha256) {
		return nil, badFile(file, fmt.Errorf("%.80q is not a SHA-256", file.Sha256))
	}
	lock := c.lockOf(file.Sha256)
	if err := lock.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer lock.Release(1)
	path := filepath.Join(c.dir, file.Sha256)
	if content, err := openChecked(path, file); err == nil {
		return content, nil
	}
	if err := c.download(ctx, path, file); err != nil {
		_ = os.Remove(path) // A remnant would fail its check anyway.
		return nil, fmt.Errorf("fetch shipped file %q: %s", file.Name, rpc.Message(err))
	}
	defer c.evict()
	return openChecked(path, file)
}

func isSHA256(name string) bool {
	sum, err := hex.DecodeString(name)
	return err == nil && len(sum) == sha256.Size
}

// lockOf returns the lock by which attempts that need the same file wait for one download.
// It goes by the first digits, which bounds the number of locks.
func (c *Cache) lockOf(sha string) *semaphore.Weighted {
	lock, _ := c.locks.LoadOrStore(sha[:3], semaphore.NewWeighted(1))
	return lock.(*semaphore.Weighted)
}

// openChecked also records the use, in the file's modification time.
func openChecked(path string, file *pb.ShippedFile) (*os.File, error) {
	content, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	sha, size, err := digest(content)
	if err == nil && (sha != file.Sha256 || size != file.Size) {
		err = fmt.Errorf("shipped file %q does not match its checksum", file.Name)
	}
	if err == nil {
		err = os.Chtimes(path, time.Time{}, time.Now())
	}
	if err != nil {
		return nil, errors.Join(err, content.Close())
	}
	return content, nil
}

// download waits for as long as ctx lasts, because attempts outlive a
// JobTracker's restart.
func (c *Cache) download(ctx context.Context, path string, file *pb.ShippedFile) error {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	for {
		if err := c.downloadOnce(ctx, path, file); status.Code(err) != codes.Unavailable {
			return err
		}
		if sleep.For(ctx, retryPause) != nil {
			return ctx.Err()
		}
	}
}

func (c *Cache) downloadOnce(ctx context.Context, path string, file *pb.ShippedFile) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.jobTracker.GetFile(ctx, &pb.FileRequest{Sha256: file.Sha256}, grpc.WaitForReady(true))
	if err != nil {
		return err
	}
	content, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, content.Close()) }()
	left := file.Size
	return rpc.Receive(stream, func(chunk *pb.Chunk) error {
		if left -= int64(len(chunk.Data)); left < 0 {
			return fmt.Errorf("it is longer than the %d bytes that were shipped", file.Size)
		}
		_, err := content.Write(chunk.Data)
		return err
	})
}

// evict keeps the most recently used files that fit, and those in use. What it
// cannot remove, it tries again after the next download.
func (c *Cache) evict() {
	entries, _ := os.ReadDir(c.dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && isSHA256(entry.Name()) {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, file := range files {
		if total += file.Size(); total > c.limit && c.lockOf(file.Name()).TryAcquire(1) {
			_ = os.Remove(filepath.Join(c.dir, file.Name()))
			c.lockOf(file.Name()).Release(1)
		}
	}
}
