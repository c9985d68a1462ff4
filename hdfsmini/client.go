// Package hdfsmini is the client of a small replicated block store.
//
// Paths are absolute, like "/dir/file", and may hold any bytes. A file is
// written once, appears whole when it is closed, and never changes. Errors are
// *fs.PathError, and match fs.ErrNotExist, fs.ErrExist, fs.ErrInvalid,
// [ErrCorrupt] or [ErrUnavailable] where those apply.
//
// Calls wait for a NameNode that is restarting, for as long as the setting
// mrmini.namenode.wait allows. A change is made once, however often it is sent.
package hdfsmini

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/hdfsmini/internal/transfer"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

var (
	// ErrCorrupt means that every replica of a block fails its checksum, or that none is left.
	ErrCorrupt = errors.New("every replica is corrupt")
	// ErrUnavailable means that the NameNode or the datanodes could not be
	// reached in time. A change that fails so may still have been made.
	ErrUnavailable = errors.New("hdfsmini is unavailable")
)

const (
	retryPause = 25 * time.Millisecond
	quietWait  = time.Second     // a longer wait for the NameNode is announced
	reasonWait = 3 * time.Second // and after this long, explained
)

// Config tells a client where its store is.
type Config struct {
	NameNode string // host:port, or "A,B,C" for three
	KeyFile  string // the cluster's key
	// Host is the label of this machine. Replicas there are preferred.
	Host     string
	Settings map[string]string
	// Notify, if set, is told of waits and warnings, a line at a time. It may be
	// called from any goroutine.
	Notify func(line string)
}

// A Client is a connection to a store. It is safe for concurrent use.
type Client struct {
	config     Config
	settings   config.Settings
	conn       *grpc.ClientConn
	namenode   hdfspb.NameNodeClient
	peers      *transfer.Peers
	capWarning sync.Once
}

// Dial returns a client, which connects on first use.
func Dial(cfg Config) (*Client, error) {
	settings, err := config.Check(cfg.Settings)
	if err != nil {
		return nil, err
	}
	key, err := rpc.LoadKey(cfg.KeyFile)
	if err != nil {
		return nil, err
	}
	conn, err := key.Dial(cfg.NameNode)
	if err != nil {
		return nil, err
	}
	if cfg.Notify == nil {
		cfg.Notify = func(string) {}
	}
	return &Client{
		config: cfg, settings: settings,
		conn: conn, namenode: hdfspb.NewNameNodeClient(conn),
		peers: transfer.NewPeers(key, cfg.Host, settings),
	}, nil
}

// Close ends the client's connections. Close its files and writers first.
func (c *Client) Close() error { return errors.Join(c.conn.Close(), c.peers.Close()) }

// call makes a call to the NameNode, again and again while it is unavailable.
func call[Request, Reply any](
	ctx context.Context, c *Client,
	method func(context.Context, Request, ...grpc.CallOption) (Reply, error), request Request,
) (reply Reply, err error) {
	err = c.retry(ctx, func(ctx context.Context) error {
		reply, err = method(ctx, request)
		return err
	})
	return reply, err
}

func (c *Client) retry(ctx context.Context, try func(context.Context) error) error {
	patience := config.NameNodeWait.Get(c.settings)
	notice := time.AfterFunc(quietWait, func() {
		c.config.Notify(fmt.Sprintf(
			"waiting up to %v for the NameNode at %s, which is down, busy or waiting for datanodes",
			patience, c.config.NameNode))
	})
	defer notice.Stop()
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reason, explained := "it does not answer", false
	for began := time.Now(); ; {
		switch err := try(limited); status.Code(err) {
		case codes.OK:
			return nil
		case codes.Unavailable:
			reason = rpc.Message(err)
			if !explained && time.Since(began) >= reasonWait {
				c.config.Notify(fmt.Sprintf("still waiting for the NameNode at %s: %s", c.config.NameNode, reason))
				explained = true
			}
		case codes.DeadlineExceeded, codes.Canceled:
			if c.conn.GetState() == connectivity.Shutdown {
				return fs.ErrClosed
			}
		default:
			return fromStatus(err)
		}
		if sleep.For(limited, retryPause) != nil {
			return cmp.Or(context.Cause(ctx), fmt.Errorf(
				"%w: gave up on the NameNode at %s after %v: %s; see `mrmini cluster status`",
				ErrUnavailable, c.config.NameNode, patience, reason))
		}
	}
}

var errorKinds = map[codes.Code]error{
	codes.NotFound:        fs.ErrNotExist,
	codes.AlreadyExists:   fs.ErrExist,
	codes.InvalidArgument: fs.ErrInvalid,
	codes.Aborted:         ErrUnavailable,
}

// fromStatus returns the NameNode's refusal in its own words.
func fromStatus(err error) error {
	refusal := errors.New(rpc.Message(err))
	if kind := errorKinds[status.Code(err)]; kind != nil {
		return errkind.Mark(kind, refusal)
	}
	return refusal
}

func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

// clean returns a path in the form that the NameNode takes.
func clean(name string) []byte { return []byte(path.Clean(name)) }

// newRequest returns the number by which the NameNode knows a repeated request.
func newRequest() uint64 { return rand.Uint64() | 1 }

func (c *Client) warnIfCapped(replication, datanodes uint32) {
	if 0 < datanodes && datanodes < replication {
		c.capWarning.Do(func() {
			c.config.Notify(fmt.Sprintf("warning: replication %d is capped at %d, the number of datanodes",
				replication, datanodes))
		})
	}
}
