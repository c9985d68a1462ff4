// Package s3 is a client of S3 and the stores that speak its API. It adds to
// minio-go what a job needs: it waits out passing faults, resumes broken reads,
// and explains a refusal. It knows nothing of directories or of jobs.
package s3

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/mrmini/mrmini/internal/base/errkind"
)

// Options are what a job chooses. The rest comes from the host's environment.
type Options struct {
	// Anonymous leaves requests unsigned.
	Anonymous bool
	// InstanceRole allows asking the machine's metadata service for credentials.
	InstanceRole bool
	// RequesterPays agrees to be billed by a bucket whose owner does not pay.
	RequesterPays bool
	// SoleWriter allows a store that ignores If-None-Match.
	SoleWriter bool
	// PartSize is that of each part of an upload but the last.
	PartSize int
	// Stall is the silence after which a request is made again.
	Stall time.Duration
	// Patience is how long a call may fail before it gives up with ErrUnavailable.
	Patience time.Duration
	// Transport, if set, carries every request, also those for credentials.
	Transport http.RoundTripper
}

// A Location names an object or, as a prefix, many.
type Location struct{ Bucket, Key string }

func (l Location) String() string { return "s3://" + l.Bucket + "/" + l.Key }

// A Client is safe for concurrent use.
type Client struct {
	options Options
	connect func() (*connection, error)

	mu        sync.Mutex
	transport *http.Transport // nil until the first call, and with Options.Transport
}

// A connection is a store, and the way in which this host signs in to it.
type connection struct {
	api     *minio.Core
	options Options
	config  hostConfig
	keys    *keyring
}

// New returns a Client. It does not look at the environment before its first call.
func New(options Options) *Client {
	c := &Client{options: options}
	c.connect = sync.OnceValues(c.newConnection)
	return c
}

// Close ends the Client's idle connections.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.transport != nil {
		c.transport.CloseIdleConnections()
	}
}

func (c *Client) newConnection() (*connection, error) {
	config, err := readHostConfig()
	if err != nil {
		return nil, err
	}
	transport := c.options.Transport
	if transport == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.transport = newTransport(c.options.Stall)
		transport = c.transport
	}
	conn := &connection{options: c.options, config: config, keys: newKeyring(c.options, transport)}
	conn.api, err = minio.NewCore(config.endpoint.Host, &minio.Options{
		Creds:      conn.keys.credentials,
		Secure:     config.endpoint.Scheme == "https",
		Region:     config.region,
		Transport:  amendingTransport{conn, guardedTransport{transport}},
		MaxRetries: 1, // Repeating a request is the job of retry.

		BucketLookupViaURL: bucketLookup,
	})
	if err != nil {
		return nil, refusal("AWS_ENDPOINT_URL is not usable: %v", err)
	}
	conn.api.SetS3EnableDualstack(false) // A VPC's gateway may not carry it.
	return conn, nil
}

// bucketLookup keeps a name with capitals out of the host's name, where it would be a
// second spelling of the bucket without them.
func bucketLookup(_ url.URL, bucket string) minio.BucketLookupType {
	if bucket != strings.ToLower(bucket) {
		return minio.BucketLookupPath
	}
	return minio.BucketLookupAuto
}

// Probe fails within seconds if this host cannot get valid credentials, and at once if
// it cannot connect to the store. Other calls take either for an outage, and wait.
func (c *Client) Probe(ctx context.Context, at Location) error {
	at.Key += ".mrmini-probe"
	err := c.retryFor(ctx, quietWait, func(conn *connection) error {
		_, err := conn.stat(ctx, at)
		network, ok := errors.AsType[*net.OpError](err)
		switch {
		case err == nil, errors.Is(err, ErrRefused), errors.Is(conn.classify(err), errStaleKeys):
			return err
		case ok && (network.Op == "dial" || network.Op == "proxyconnect"):
			return refusal("S3 at %s cannot be reached: %v; check AWS_ENDPOINT_URL", conn.config.endpoint.Host, network)
		}
		return nil
	})
	if errors.Is(err, errStaleKeys) {
		return errkind.Errorf(ErrRefused, "%v", err)
	}
	return err
}

func pathError(op string, at Location, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: at.String(), Err: err}
}

func newTransport(stall time.Duration) *http.Transport {
	dialer := net.Dialer{Timeout: stall}
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return watchedConn{Conn: conn, stall: stall}, nil
		},
		MaxIdleConnsPerHost: 32,
		// An object that is stored with Content-Encoding: gzip must not be unpacked here.
		DisableCompression: true,
	}
}

// A watchedConn fails once no byte has moved, either way, for the stall time. So a
// large transfer has no deadline, and a reader that pauses does not time out.
type watchedConn struct {
	net.Conn
	stall time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall)) // If it is closed, Read says so.
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall)) // If it is closed, Write says so.
	return c.Conn.Write(p)
}
