// Package s3 is a client of S3 and the stores that speak its API. It adds to
// minio-go what a job needs: it waits out passing faults, resumes broken reads,
// and explains a refusal. Its paths are s3://BUCKET/KEY, and it knows nothing of
// directories. Its errors name the path.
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
	"github.com/mrmini/mrmini/internal/mapred/storage/fault"
)

// RequestsAtOnce is how many small requests a process should have in flight.
const RequestsAtOnce = 64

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
	// Patience is how long a call may fail before it gives up with fault.ErrUnavailable.
	Patience time.Duration
	// Transport, if set, carries every request, also those for credentials.
	Transport http.RoundTripper
}

// A Client is safe for concurrent use.
type Client struct {
	options Options
	keys    *keyring
	guard   func(context.Context) error // see Guarded

	setUp    sync.Once // at the first call; it sets the rest
	config   hostConfig
	api      *minio.Core
	unusable error
}

// New returns a Client. It does not look at the environment before its first call.
func New(options Options) *Client {
	if options.Transport == nil {
		options.Transport = newNetwork(options.Stall)
	}
	return &Client{options: options, keys: newKeyring(options)}
}

// Guarded returns a Client that asks guard before each request that changes something,
// also one that is made again. If guard returns an error, so does the call, at once.
// It shares c's connections.
func (c *Client) Guarded(guard func(context.Context) error) *Client {
	return &Client{options: c.options, keys: c.keys, guard: guard}
}

// Close ends the Client's idle connections.
func (c *Client) Close() error {
	c.keys.client.CloseIdleConnections()
	return nil
}

func (c *Client) readEnvironment() (err error) {
	if c.config, err = readHostConfig(); err != nil {
		return err
	}
	c.api, err = minio.NewCore(c.config.endpoint.Host, &minio.Options{
		Creds:      c.keys.credentials,
		Secure:     c.config.endpoint.Scheme == "https",
		Region:     c.config.region,
		Transport:  transport{c},
		MaxRetries: 1, // Repeating a request is the job of retry.

		BucketLookupViaURL: bucketLookup,
	})
	if err != nil {
		return refusal("AWS_ENDPOINT_URL is not usable: %v", err)
	}
	c.api.SetS3EnableDualstack(false) // A VPC's gateway may not carry it.
	return nil
}

// bucketLookup keeps a name with capitals out of the host's name, where it would be a
// second spelling of the bucket without them.
func bucketLookup(_ url.URL, bucket string) minio.BucketLookupType {
	if bucket != strings.ToLower(bucket) {
		return minio.BucketLookupPath
	}
	return minio.BucketLookupAuto
}

// call retries a request about a path. op says in an error what it was for.
func (c *Client) call(ctx context.Context, op, path string, try func(bucket, key string) error) error {
	bucket, key := Split(path)
	if !isValidKey(key) {
		return pathError(op, path, errBadKey)
	}
	return pathError(op, path, c.retry(ctx, c.options.Patience, func() error { return try(bucket, key) }))
}

// retry is fault.WaitOut for a try that returns minio-go's errors.
func (c *Client) retry(ctx context.Context, patience time.Duration, try func() error) error {
	c.setUp.Do(func() { c.unusable = c.readEnvironment() })
	if c.unusable != nil {
		return c.unusable
	}
	err := fault.WaitOut(ctx, patience, func() error {
		err := c.classify(try())
		if errors.Is(err, errStaleKeys) {
			c.keys.credentials.Expire()
		}
		return err
	})
	if veto, ok := errors.AsType[vetoError](err); ok {
		return veto.error
	}
	return err
}

// Probe fails within seconds if this host cannot get valid credentials, and at once if
// it cannot connect to the store. Other calls take either for an outage, and wait.
func (c *Client) Probe(ctx context.Context, path string) error {
	bucket, key := Split(path + ".mrmini-probe")
	err := c.retry(ctx, fault.QuietWait, func() error {
		_, err := c.stat(ctx, bucket, key)
		network, ok := errors.AsType[*net.OpError](err)
		switch {
		case errors.Is(err, fault.ErrRefused), errors.Is(c.classify(err), errStaleKeys):
			return err
		case ok && (network.Op == "dial" || network.Op == "proxyconnect"):
			return refusal("S3 at %s cannot be reached: %v; check AWS_ENDPOINT_URL", c.config.endpoint.Host, network)
		}
		return nil
	})
	if errors.Is(err, errStaleKeys) {
		return errkind.Errorf(fault.ErrRefused, "%v", err)
	}
	return err
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
