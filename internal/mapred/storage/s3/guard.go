package s3

import (
	"context"
	"net/http"
)

type guardKey struct{}

// Guarded returns a context whose calls ask guard before each request that changes
// something, also one that is made again. If guard returns an error, so does the call.
func Guarded(ctx context.Context, guard func(context.Context) error) context.Context {
	return context.WithValue(ctx, guardKey{}, guard)
}

// A guardedTransport goes by the method, so that no way to write can be left out.
type guardedTransport struct{ http.RoundTripper }

type vetoError struct{ cause error }

func (e vetoError) Error() string { return e.cause.Error() }

func (t guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	guard, isGuarded := request.Context().Value(guardKey{}).(func(context.Context) error)
	if isGuarded && request.Method != http.MethodGet && request.Method != http.MethodHead {
		if err := guard(request.Context()); err != nil {
			if request.Body != nil {
				_ = request.Body.Close() // It was not read.
			}
			return nil, vetoError{err}
		}
	}
	return t.RoundTripper.RoundTrip(request)
}
