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
type StartFunc func(hclog.Logger, prometheus.Registerer) (*rungroup.Group, error)

// Config describes a daemon.
type Config struct {
	Name          string
	Settings      config.Settings
	LogFile       string // empty for stderr
	MetricsListen string // empty for no metrics
	// Listens has the addresses on which the server listens, by the flags that set them.
	Listens map[string]string
}

// Run starts a server, and stops it when ctx ends. It returns early, with the
// cause, if the server fails.
func Run(ctx context.Context, cfg Config, start StartFunc) error {
	log, err := newLogger(cfg)
	if err != nil {
		return err
	}
	warnOfLoopback(log, "--metrics-listen", cfg.MetricsListen)
	for flag, address := range cfg.Listens {
		warnOfLoopback(log, flag, address)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if cfg.MetricsListen != "" {
		metrics, err := serveMetrics(cfg.MetricsListen, registry, log)
		if err != nil {
			return err
		}
		defer metrics.Close()
	}

	server, err := start(log, registry)
	if err != nil {
		return err
	}
	log.Info("started", "address", server.Addr(), "pid", os.Getpid())
	select {
	case <-ctx.Done():
		log.Info("stopping", "cause", context.Cause(ctx))
	case <-server.Done():
	}
	if err := server.Stop(); err != nil {
		return err
	}
	log.Info("stopped")
	return nil
}

func newLogger(cfg Config) (hclog.Logger, error) {
	var output io.Writer = os.Stderr
	if cfg.LogFile != "" {
		file := &logFile{path: cfg.LogFile, limit: config.DaemonLogLimit.Get(cfg.Settings)}
		if err := file.open(); err != nil {
			return nil, err
		}
		output = file
	}
	return hclog.New(&hclog.LoggerOptions{
		Name:       cfg.Name,
		Output:     output,
		Level:      hclog.LevelFromString(config.LogLevel.Get(cfg.Settings)),
		JSONFormat: config.LogJSON.Get(cfg.Settings),
	}), nil
}

func serveMetrics(address string, metrics prometheus.Gatherer, log hclog.Logger) (*http.Server, error) {
	const requestTimeout = 30 * time.Second
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("serve metrics: %w", err)
	}
	routes := http.NewServeMux()
	// Without compression an idle daemon holds no compressor's buffers.
	routes.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{DisableCompression: true}))
	server := &http.Server{
		Handler:      routes,
		ReadTimeout:  requestTimeout,
		WriteTimeout: requestTimeout,
		ErrorLog:     log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn}),
	}
	go func() { _ = server.Serve(listener) }() // until Close
	log.Info("serving metrics", "url", "http://"+listener.Addr().String()+"/metrics")
	return server, nil
}
