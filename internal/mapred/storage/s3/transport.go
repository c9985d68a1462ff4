package s3

import (
	"context"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/signer"
)

// A transport lies between minio-go and the network. It asks the Client's guard, and
// deals with the headers for which minio-go has no option.
type transport struct{ client *Client }

// A vetoError hides a guard's error from retry, which might wait for it to pass.
type vetoError struct{ error }

// unusedHeaders describe an object, and minio-go fails on a value that it cannot parse.
var unusedHeaders = []string{"Expires", "X-Amz-Restore", "X-Amz-Tagging", "X-Amz-Tagging-Count"}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	// The guard goes by the method, so that no way to write can be left out.
	if t.client.guard != nil && request.Method != http.MethodGet && request.Method != http.MethodHead {
		if err := t.client.guard(request.Context()); err != nil {
			if request.Body != nil {
				_ = request.Body.Close() // It was not read.
			}
			return nil, vetoError{err}
		}
	}
	response, err := readAsStored(t.client.options.Transport, t.amend(request))
	if err != nil {
		return nil, err
	}
	for _, name := range unusedHeaders {
		response.Header.Del(name)
	}
	return response, nil
}

// seenKey is that of a request's condition. Only its context gets past minio-go.
type seenKey struct{}

// ifStill makes a request conditional on what was seen at its key. If the store says
// that it lacks the condition, the request is made without.
func ifStill(ctx context.Context, seen Object, request func(context.Context) error) error {
	err := request(context.WithValue(ctx, seenKey{}, seen))
	if answer := minio.ToErrorResponse(err); answer.StatusCode == http.StatusNotImplemented ||
		answer.Code == "NotImplemented" {
		return request(ctx)
	}
	return err
}

// amend signs a request again if it adds to it.
func (t transport) amend(request *http.Request) *http.Request {
	seen, isConditional := request.Context().Value(seenKey{}).(Object)
	if !isConditional && !t.client.options.RequesterPays {
		return request
	}
	request = request.Clone(request.Context())
	switch {
	case isConditional && !seen.Exists():
		request.Header.Set("If-None-Match", "*")
	case seen.ETag != "":
		request.Header.Set("If-Match", `"`+seen.ETag+`"`)
	}
	if t.client.options.RequesterPays {
		request.Header.Set("X-Amz-Request-Payer", "requester")
	}
	keys := t.client.keys.latest.Load()
	request.Header.Del("X-Amz-Security-Token") // It may belong to earlier keys.
	return signer.SignV4(*request, keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, t.client.config.region)
}

// readAsStored has a read accept gzip, since Google's store otherwise unpacks an object that
// has Content-Encoding: gzip. If that makes a server pack its answer, it asks again without.
func readAsStored(network http.RoundTripper, request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodHead && request.Header.Get("Range") == "" {
		return network.RoundTrip(request)
	}
	accepting := request.Clone(request.Context())
	accepting.Header.Set("Accept-Encoding", "gzip")
	response, err := network.RoundTrip(accepting)
	if err != nil || response.Header.Get("Content-Encoding") == "" {
		return response, err
	}
	hasItsLength := response.Header.Get("Content-Length") != "" || response.Header.Get("Content-Range") != ""
	if response.StatusCode/100 == 2 && hasItsLength && !strings.HasPrefix(response.Header.Get("ETag"), "W/") {
		return response, nil
	}
	_ = response.Body.Close() // It was not read.
	return network.RoundTrip(request)
}

func newNetwork(stall time.Duration) *http.Transport {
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
		MaxIdleConnsPerHost: RequestsAtOnce,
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
