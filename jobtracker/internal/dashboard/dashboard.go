// Package dashboard serves the web pages that show a cluster and its jobs.
//
// It is a read-only client of the JobTracker's gRPC service and of hdfsmini,
// and keeps no state: the pages, in static/, poll for JSON. So it costs nothing
// while nobody looks, and a page carries on through a restart. masters.go tells how
// a page moves from one of several JobTrackers to another.
package dashboard

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

//go:embed static
var static embed.FS

const (
	answerTimeout  = 30 * time.Second // for the daemons' answers to one request
	visitorTimeout = time.Minute      // for a visitor to send or take anything
)

// Config says where a dashboard listens, and which cluster it shows.
type Config struct {
	Listen, Token string
	// JobTracker and NameNode are addresses. NameNode is empty if there is none.
	JobTracker, NameNode string
	// With several JobTrackers, Dashboards may list the address of each one's, in the same
	// order. Instance is that of this one, as in masterpb.Status.
	Dashboards, Instance string

	KeyFile  string
	Settings config.Settings
	Logger   hclog.Logger
}

// A Server is a dashboard that listens.
type Server struct {
	config     Config
	listener   net.Listener
	key        *rpc.Key
	guard      guard
	conns      []*grpc.ClientConn // to the JobTracker, and then to any NameNode
	jobTracker pb.JobTrackerClient
	dfs        *hdfsmini.Client // nil without a NameNode
}

// Listen opens the dashboard's port. The caller must go on to call Serve.
func Listen(cfg Config) (_ *Server, err error) {
	cfg.Token = strings.TrimSpace(cfg.Token) // as is what a visitor gives
	if cfg.Token == "" {
		return nil, fmt.Errorf("the dashboard on %s has no token, so anyone could read its jobs and logs; give it one",
			cfg.Listen)
	}
	key, err := rpc.LoadKey(cfg.KeyFile)
	if err != nil {
		return nil, err
	}
	s := &Server{config: cfg, key: key, guard: guard{token: cfg.Token}}
	if s.dashboards() != nil {
		s.guard.instance = cfg.Instance
	}
	err = s.dial()
	if err == nil {
		s.listener, err = net.Listen("tcp", cfg.Listen)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the dashboard: %w", err), s.close())
	}
	return s, nil
}

func (s *Server) dial() error {
	cfg := s.config
	conn, err := s.key.Dial(cfg.JobTracker)
	if err != nil {
		return err
	}
	s.conns, s.jobTracker = append(s.conns, conn), pb.NewJobTrackerClient(conn)
	if cfg.NameNode == "" {
		return nil
	}
	if conn, err = s.key.Dial(cfg.NameNode); err != nil {
		return err
	}
	s.conns = append(s.conns, conn)
	s.dfs, err = hdfsmini.Dial(hdfsmini.Config{NameNode: cfg.NameNode, KeyFile: cfg.KeyFile, Settings: cfg.Settings})
	return err
}

// Addr returns the address on which the dashboard listens.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// Serve answers visitors until ctx ends, and then releases all that it holds.
func (s *Server) Serve(ctx context.Context) error {
	var visitors sync.WaitGroup
	server := &http.Server{
		Handler:      s.routes(),
		ReadTimeout:  visitorTimeout,
		WriteTimeout: answerTimeout + visitorTimeout,
		ErrorLog:     s.config.Logger.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn}),
		BaseContext:  func(net.Listener) context.Context { return ctx },
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				visitors.Add(1)
			case http.StateClosed:
				visitors.Done()
			}
		},
	}
	// Shutdown would wait for the spare connections that browsers open.
	defer context.AfterFunc(ctx, func() { server.Close() })()
	err := server.Serve(s.listener)
	if errors.Is(err, http.ErrServerClosed) {
		err = nil
	}
	server.Close()
	visitors.Wait()
	return errors.Join(err, s.close())
}

func (s *Server) close() (err error) {
	for _, conn := range s.conns {
		err = errors.Join(err, conn.Close())
	}
	if s.dfs != nil {
		err = errors.Join(err, s.dfs.Close())
	}
	return err
}

func (s *Server) routes() http.Handler {
	guard, mux := s.guard, http.NewServeMux()
	for _, method := range []string{"GET", "POST"} {
		mux.Handle(method+" /{$}", guard.entrance(page("static/overview.html")))
		mux.Handle(method+" /jobs/{job}", guard.entrance(page("static/job.html")))
	}
	mux.HandleFunc("GET /api/proof", guard.prove)
	// The page that asks for the token needs these two.
	mux.Handle("GET /static/style.css", page("static/style.css"))
	mux.Handle("GET /static/icon.svg", page("static/icon.svg"))
	mux.Handle("GET /static/{file}", guard.inside(http.FileServerFS(static)))
	mux.Handle("GET /api/overview", guard.inside(answer(s.overview)))
	mux.Handle("GET /api/masters", guard.inside(answer(s.masters)))
	mux.Handle("GET /api/hosts", guard.inside(answer(s.hosts)))
	mux.Handle("GET /api/jobs/{job}", guard.inside(answer(s.jobUpdate)))
	mux.Handle("GET /api/attempts/{attempt}", guard.inside(answer(s.attempt)))
	mux.Handle("GET /api/attempts/{attempt}/log", guard.inside(answer(s.log)))
	return withPolicy(s.dashboards(), mux)
}

func page(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, static, name) }
}

// answer serves what ask returns as JSON, or its error as a line of text.
func answer[T any](ask func(context.Context, *http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), answerTimeout)
		defer cancel()
		value, err := ask(ctx, r)
		if err != nil {
			http.Error(w, printable.Line(rpc.Message(err)), httpStatus(err))
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(value) // it fails only if the visitor has left
	}
}

// httpStatus tells a page whether to ask again: it does after a 5xx.
func httpStatus(err error) int {
	switch status.Code(err) {
	case codes.InvalidArgument:
		return http.StatusBadRequest
	case codes.NotFound:
		return http.StatusNotFound
	}
	return http.StatusServiceUnavailable
}

// receive hands each message of a stream to use.
func receive[T any](stream grpc.ServerStreamingClient[T], use func(*T)) error {
	return rpc.Receive(stream, func(message *T) error {
		use(message)
		return nil
	})
}
