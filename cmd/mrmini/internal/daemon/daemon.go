// Package daemon is what every daemon has around its server: a log, Prometheus
// metrics, and the wait until it is told to stop.
package daemon

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/mrmini/mrmini/internal/base/rungroup"
	"github.com/mrmini/mrmini/internal/config"
)

// A StartFunc starts a JobTracker, TaskTracker, NameNode or DataNode.
type StartFunc func() (*rungroup.Group, error)

// A Daemon is one process.
type Daemon struct {
	Name          string
	Settings      config.Settings
	LogFile       string // empty for stderr
	MetricsListen string // empty for no metrics

	// Run sets these, for the server.
	Log     hclog.Logger
	Metrics *prometheus.Registry
}

// Run starts a server, and stops it when ctx ends. It returns early, with the
// cause, if the server fails.
func (d *Daemon) Run(ctx context.Context, start StartFunc) error {
	var output io.Writer = os.Stderr
	if d.LogFile != "" {
		file := &logFile{path: d.LogFile, limit: config.DaemonLogLimit.Get(d.Settings)}
		if err := file.open(); err != nil {
			return err
		}
		output = file
	}
	d.Log = hclog.New(&hclog.LoggerOptions{
		Name: d.Name, Output: output,
		Level: hclog.LevelFromString(config.LogLevel.Get(d.Settings)), JSONFormat: config.LogJSON.Get(d.Settings),
	})
	d.Metrics = prometheus.NewRegistry()
	d.Metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if d.MetricsListen != "" {
		metrics, err := d.serveMetrics()
		if err != nil {
			return err
		}
		defer metrics.Close()
	}

	server, err := start()
	if err != nil {
		return err
	}
	d.Log.Info("started", "address", server.Addr(), "pid", os.Getpid())
	select {
	case <-ctx.Done():
		d.Log.Info("stopping", "cause", context.Cause(ctx))
	case <-server.Done():
	}
	if err := server.Stop(); err != nil {
		return err
	}
	d.Log.Info("stopped")
	return nil
}

func (d *Daemon) serveMetrics() (*http.Server, error) {
	const requestTimeout = 30 * time.Second
	listener, err := net.Listen("tcp", d.warnOfLoopback("--metrics-listen", d.MetricsListen))
	if err != nil {
		return nil, fmt.Errorf("serve metrics: %w", err)
	}
	routes := http.NewServeMux()
	// Without compression an idle daemon holds no compressor's buffers.
	routes.Handle("GET /metrics", promhttp.HandlerFor(d.Metrics, promhttp.HandlerOpts{DisableCompression: true}))
	server := &http.Server{
		Handler:      routes,
		ReadTimeout:  requestTimeout,
		WriteTimeout: requestTimeout,
		ErrorLog:     d.Log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn}),
	}
	go func() { _ = server.Serve(listener) }() // until Close
	d.Log.Info("serving metrics", "url", "http://"+listener.Addr().String()+"/metrics")
	return server, nil
}
