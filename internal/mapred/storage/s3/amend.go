package s3

import (
	"context"
	"net/http"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/signer"
)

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

// unusedHeaders describe an object, and minio-go fails on a value that it cannot parse.
var unusedHeaders = []string{"Expires", "X-Amz-Restore", "X-Amz-Tagging", "X-Amz-Tagging-Count"}

// An amendingTransport deals with the headers for which minio-go has no option.
type amendingTransport struct {
	conn *connection
	next http.RoundTripper
}

func (t amendingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	send := t.next.RoundTrip
	if request.Method == http.MethodHead || request.Header.Get("Range") != "" {
		send = t.readAsStored
	}
	response, err := send(t.amend(request))
	if err != nil {
		return nil, err
	}
	for _, name := range unusedHeaders {
		response.Header.Del(name)
	}
	return response, nil
}

// amend signs a request again if it adds to it.
func (t amendingTransport) amend(request *http.Request) *http.Request {
	seen, isConditional := request.Context().Value(seenKey{}).(Object)
	if !isConditional && !t.conn.options.RequesterPays {
		return request
	}
	request = request.Clone(request.Context())
	switch {
	case isConditional && seen.Key == "":
		request.Header.Set("If-None-Match", "*")
	case seen.ETag != "":
		request.Header.Set("If-Match", `"`+seen.ETag+`"`)
	}
	if t.conn.options.RequesterPays {
		request.Header.Set("X-Amz-Request-Payer", "requester")
	}
	keys := t.conn.keys.latest()
	request.Header.Del("X-Amz-Security-Token") // It may belong to earlier keys.
	return signer.SignV4(*request, keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, t.conn.config.region)
}

// readAsStored accepts gzip, since Google's store otherwise unpacks an object that has
// Content-Encoding: gzip. If that makes a server pack its answer, it asks again without.
func (t amendingTransport) readAsStored(request *http.Request) (*http.Response, error) {
	accepting := request.Clone(request.Context())
	accepting.Header.Set("Accept-Encoding", "gzip")
	response, err := t.next.RoundTrip(accepting)
	if err != nil || response.Header.Get("Content-Encoding") == "" {
		return response, err
	}
	hasItsLength := response.Header.Get("Content-Length") != "" || response.Header.Get("Content-Range") != ""
	if response.StatusCode/100 == 2 && hasItsLength && !strings.HasPrefix(response.Header.Get("ETag"), "W/") {
		return response, nil
	}
	_ = response.Body.Close() // It was not read.
	return t.next.RoundTrip(request)
}
