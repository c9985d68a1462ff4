package main

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/testutil/s3test"
)

// A distant store is MinIO behind a proxy, which delays each request and slows each answer.
const (
	requestDelay   = 30 * time.Millisecond
	bytesPerSecond = 20 * mebibyte // of one connection
)

// startStore serves a copy of $in as s3://bench/in, which is far:bench/in to rclone, and
// near:bench/in without the proxy. It returns the variables that lead to it.
func startStore(ctx context.Context, tmp string, env []string) (_ []string, stop func(), err error) {
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	near := probe.Addr().String()
	probe.Close()
	ctx, cancel := context.WithCancel(ctx)
	minio := s3test.MinIOCommand(ctx, tmp+"/store", "--address", near)
	far := httptest.NewServer(newSlowProxy(near))
	stop = func() {
		far.Close()
		cancel()
		_ = minio.Wait() // It ends by being killed.
	}
	env = append(slices.Concat(env, s3test.Environment(far.URL)), "RCLONE_CONFIG="+tmp+"/rclone.conf", "near=http://"+near)
	if err = minio.Start(); err == nil {
		_, err = bash(ctx, `remote() { printf '%s\n' "[$1]" type=s3 provider=Minio env_auth=true "endpoint=$2"; }
			{ remote near "$near"; remote far "$AWS_ENDPOINT_URL"; } >"$RCLONE_CONFIG"
			rclone mkdir --retries 30 --retries-sleep 1s near:bench; rclone copy "$in" near:bench/in; sync -f "$tmp"`, env...)
	}
	if err != nil {
		stop()
	}
	return env, stop, err
}

func newSlowProxy(target string) http.Handler {
	onward := &httputil.ReverseProxy{
		// The request keeps its Host, which is signed.
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", target },
		Transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 256},
		ErrorLog:  log.New(io.Discard, "", 0), // A client may hang up.
	}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		time.Sleep(requestDelay)
		onward.ServeHTTP(&slowAnswer{w, time.Now()}, request)
	})
}

type slowAnswer struct {
	http.ResponseWriter
	due time.Time // when the bytes so far would have arrived
}

func (a *slowAnswer) Write(p []byte) (int, error) {
	a.due = a.due.Add(time.Duration(len(p)) * time.Second / bytesPerSecond)
	time.Sleep(time.Until(a.due))
	return a.ResponseWriter.Write(p)
}
