package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/testutil/s3test"
)

// A historyStore holds the "in" and "out" of an eachHistory below its root, to which all names are relative.
type historyStore struct {
	*sandbox
	root   string
	view   func() fs.FS
	put    func(name, content string)
	remove func(name string)
	move   func(from, to string)
	// isAtomic says that one output takes the place of another in one step.
	isAtomic bool
	// killer prepares to kill the JobTracker of the next run.
	killer func() (kill func(run *background), restart func())
	// awaitPublishing prepares for the next run. hasCome is true from some step of its publishing on, which
	// chance picks. Once it is killed or has ended, wasMidway reports whether publishing was left unfinished.
	awaitPublishing func(chance uint32) (hasCome, wasMidway func() bool)
}

// identity tells one directory at "out" from the next.
func (h *historyStore) identity() string {
	info, err := fs.Stat(h.view(), "out")
	if err != nil {
		return ""
	}
	if local, isLocal := info.Sys().(*syscall.Stat_t); isLocal {
		return fmt.Sprint(local.Ino, info.ModTime())
	}
	return fmt.Sprint(hdfsmini.FileID(info))
}

// awaitResult is awaitPublishing for a store in which a job fills a directory, and then renames that.
func (h *historyStore) awaitResult(chance uint32) (hasCome, wasMidway func() bool) {
	find := func(pattern string) []string {
		names, _ := fs.Glob(h.view(), pattern) // The patterns are sound.
		return names
	}
	earlier := find(".mrmini-job_*")
	has := func(pattern string) bool {
		return slices.ContainsFunc(find(".mrmini-job_*"), func(job string) bool {
			return !slices.Contains(earlier, job) && len(find(path.Join(job, pattern))) > 0
		})
	}
	sign := []string{"winners-*", "result/[a-z]*", "result/.mrmini-manifest", "result/_SUCCESS"}[chance%4]
	return func() bool { return has(sign) }, func() bool { return has("winners-*") && has("result/_mrmini_job_*") }
}

func killEmbedded(run *background) {
	_ = run.cmd.Process.Kill() // It may have ended.
	run.wait()
}

func onLocalFiles(t *testing.T) *historyStore {
	s := newSandbox(t)
	h := &historyStore{
		sandbox: s, root: s.dir, isAtomic: true,
		view:   func() fs.FS { return os.DirFS(s.dir) },
		put:    func(name, content string) { s.write(name, content) },
		remove: func(name string) { check(t, os.Remove(s.path(name))) },
		move: func(from, to string) {
			check(t, os.MkdirAll(path.Dir(s.path(to)), 0o755))
			check(t, os.Rename(s.path(from), s.path(to)))
		},
		killer: func() (func(*background), func()) { return killEmbedded, func() {} },
	}
	h.awaitPublishing = h.awaitResult
	return h
}

// onHdfsmini has a cluster, whose client waits for the JobTracker to come back.
func onHdfsmini(t *testing.T) *historyStore {
	c, ctx := startCluster(t, "--trackers", "2", "--datanodes", "1"), t.Context()
	client, err := hdfsmini.Dial(hdfsmini.Config{NameNode: c.daemon("namenode").Address, KeyFile: c.keyFile()})
	check(t, err)
	t.Cleanup(func() { client.Close() })
	view, err := fs.Sub(client.FS(ctx), "home")
	check(t, err)
	h := &historyStore{
		sandbox: c.sandbox, root: "hdfs:///home", isAtomic: true,
		view: func() fs.FS { return view },
		put: func(name, content string) {
			check(t, client.RemoveAll(ctx, "/home/"+name))
			check(t, client.MkdirAll(ctx, path.Dir("/home/"+name)))
			c.run("fs", "put", c.write("upload", content), "/home/"+name)
		},
		remove: func(name string) { check(t, client.Remove(ctx, "/home/"+name)) },
		move: func(from, to string) {
			check(t, client.MkdirAll(ctx, path.Dir("/home/"+to)))
			check(t, client.Rename(ctx, "/home/"+from, "/home/"+to))
		},
		killer: func() (func(*background), func()) {
			pid := c.daemon("jobtracker").PID
			return func(*background) {
				check(t, syscall.Kill(pid, syscall.SIGKILL))
				waitUntil(t, "the JobTracker has ended", func() bool { return !c.daemon("jobtracker").Running })
			}, func() { c.restart("jobtracker") }
		},
	}
	h.awaitPublishing = h.awaitResult
	return h
}

func onS3(t *testing.T) *historyStore {
	s, server := newSandbox(t), s3test.Start(t)
	bucket := server.NewBucket(t)
	gate := &s3Gate{onward: httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host, _ = strings.Cut(server.URL(), "://")
	}}}
	front := httptest.NewServer(gate)
	t.Cleanup(front.Close)
	s.env = append(s.env, s3test.Environment(front.URL)...)
	return &historyStore{
		sandbox: s, root: "s3://" + bucket.Name, put: bucket.Put, remove: bucket.Remove,
		view: func() fs.FS {
			files := fstest.MapFS{}
			for name, content := range bucket.Contents("out/") {
				files["out/"+name] = &fstest.MapFile{Data: []byte(content)}
			}
			return files
		},
		move: func(from, to string) {
			bucket.Put(to, bucket.Get(from))
			bucket.Remove(from)
		},
		killer: func() (func(*background), func()) {
			return func(run *background) {
				gate.set(0, true)
				killEmbedded(run)
				s.checkNoProcesses()
				front.CloseClientConnections()
			}, func() { gate.set(0, false) }
		},
		awaitPublishing: func(chance uint32) (hasCome, wasMidway func() bool) {
			gate.set(1+int(chance%12), false)
			return gate.isShut, func() bool {
				defer gate.set(0, gate.isShut())
				return gate.isShut() && len(bucket.Keys("out/_SUCCESS")) == 0
			}
		},
	}
}

// An s3Gate lets requests through one at a time, so that none is half done when its sender is killed. MinIO
// may lose an upload then.
type s3Gate struct {
	onward httputil.ReverseProxy

	mu sync.Mutex
	// writesLeft, if positive, counts down to the gate's shutting, from when a job begins to publish.
	writesLeft         int
	isPublishing, shut bool
}

func (g *s3Gate) set(writesLeft int, shut bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.writesLeft, g.isPublishing, g.shut = writesLeft, false, shut
}

func (g *s3Gate) isShut() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.shut
}

func (g *s3Gate) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	g.mu.Lock()
	defer g.mu.Unlock()
	if err != nil || g.shut {
		panic(http.ErrAbortHandler)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(request.Context()))
	defer cancel()
	request.Body = io.NopCloser(bytes.NewReader(body))
	g.onward.ServeHTTP(w, request.WithContext(ctx))
	if request.Method == http.MethodGet || request.Method == http.MethodHead {
		return
	}
	if g.isPublishing = g.isPublishing || strings.HasSuffix(request.URL.Path, storage.IncompleteMarker); g.isPublishing {
		g.writesLeft--
		g.shut = g.writesLeft == 0
	}
}
